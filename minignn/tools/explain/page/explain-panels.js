// The panels of the page. Each function draws one of them from `state`, which explain.js changes.

const show = (id, ...children) => byId(id).replaceChildren(...html("div", {}, children).childNodes);

function drawOutline() {
  function stop(number, side) {
    const step = STEPS[number], tone = step?.verdict?.tone;
    const attributes = step && {
      href: `#step-${number}`, "data-step": number, class: tone, tabindex: -1,
      "aria-label": `Step ${number}, ${step.direction}: ${step.title}`,
    };
    return html("span", { class: `stop ${side}` }, step && html("a", attributes, tone === "bad" ? "✗" : number));
  }
  show("outline", DATA.rows.map(([depth, down, up]) => {
    const { kind, title, equations: [[text, isCode] = []] } = STEPS[down || up];
    const onclick = () => jump(state.step.direction === "forward" ? down || up : up || down);
    return html("div", { class: `row ${kind}`, style: `--depth: ${depth}` },
      stop(down, "forward"), html("span", { class: "name", title, onclick }, kind === "line" && text && !isCode ? typeset(text) : title),
      stop(up, "backward"));
  }));
}

function markOutline(step) {
  const outline = byId("outline");
  for (const link of outline.querySelectorAll("a")) {
    link.classList.toggle("passed", Number(link.dataset.step) < step.number);
    link.setAttribute("aria-current", Number(link.dataset.step) === step.number && "step");
  }
  scrollWithin(outline, outline.querySelector('[aria-current="step"]').closest(".row"));
}

// Not scrollIntoView, which would also scroll a notebook around the page.
function scrollWithin(box, first, last = first) {
  const margin = 2 * first.offsetHeight;
  const top = first.offsetTop - margin, bottom = last.offsetTop + last.offsetHeight + margin;
  box.scrollTop = Math.min(top, Math.max(box.scrollTop, bottom - box.clientHeight));
}

function drawHeading(step) {
  const { verdict, caption, settings } = step;
  const place = `${step.direction} · ${step.number} of ${DATA.steps.length}`;
  const badge = verdict && html("span",
    { id: "verdict", class: `badge ${verdict.tone}`, title: verdict.details.join("\n") },
    { good: "✓ ", bad: "✗ " }[verdict.tone],
    verdict.see ? linkTo(verdict.see, verdict.text) : verdict.text);
  const withCode = (line) => line.split("`").map((piece, i) => (i % 2 ? html("code", {}, piece) : piece));
  const hints = verdict?.tone === "good" ? [] : (verdict?.details ?? []).map((line) => html("p", {}, withCode(line)));
  show("heading",
    html("div", { class: "path" },
      html("span", { class: "direction" }, linkTo(step.number, place)),
      html("span", {},
        step.path.map((number) => [linkTo(number, STEPS[number].title), " › "]),
        html("b", {}, step.kind === "line" ? "a line of the source" : step.title)),
      badge),
    equations(step),
    (caption || settings) && html("p", { class: "caption" },
      typeset(caption), " ", html("span", { class: "settings" }, typeset(settings))),
    hints.length > 0 && html("div", { id: "hint", class: `callout ${verdict.tone}` }, hints));
}

function drawFlow(step) {
  const { chosen } = state, formula = formulaFor(step, chosen);
  function cell(card, entry) {
    const piece = formula.find((piece) => piece.card === card && piece.entry === entry);
    const isChosen = chosen?.card === card && chosen.entry === entry;
    return {
      class: isChosen ? "chosen" : piece && (piece.isWeight ? "weight" : "cause"),
      title: card.name + indexText(arrayOf(card), entry),
      onclick: () => choose(card, entry),
    };
  }
  function draw(card) {
    const role = step.outputs.includes(card) ? "output" : "input";
    const look = { role, isHidden: (entry) => isHidden(card, entry), cell: (entry) => cell(card, entry) };
    if (!card.differs || hasHidden()) return matrix(card, look);
    const measured = { name: "finite differences", array: card.measured, differs: card.differs };
    return html("div", { class: "group pair" }, matrix(card, { ...look, role: `${role} wrong` }),
      html("span", { class: "sign" }, "≠"), matrix(measured, { role: "measured" }));
  }
  // Adam has a lane for each parameter.
  const lanes = step.kind === "update"
    ? step.outputs.map((card, i) => [[...step.inputs.slice(2 * i, 2 * i + 2), step.working[i]], [card]])
    : [[[...step.inputs, ...step.kept, ...step.working], step.outputs]];
  show("flow", lanes.map(([given, results]) => lane(given.map(draw), results.map(draw))));
  markCutMatrices();
}

// The numbers are as large as they can be while the matrices stand in one row, on the screen.
// If the chosen entry's formula is still below the screen, it and the result move to the front.
function fitFlow(step) {
  const flow = byId("flow"), isWide = state.isFolded && innerWidth > 620;
  const tops = () => [...flow.querySelectorAll(".matrix")].map((figure) => figure.offsetTop);
  const room = window.frameElement ? 640 : innerHeight - document.querySelector(".masthead").offsetHeight;
  const ends = (element) => element.getBoundingClientRect().bottom - byId("step").getBoundingClientRect().top;
  const sizes = [...(isWide ? [2.2, 1.9, 1.6, 1.4, 1.2] : []), 1.05, 0.95, 0.85, 0.75];
  byId("step").classList.remove("result-first");
  const fits = step.kind !== "update" && sizes.some((size) => {
    byId("step").style.setProperty("--digits", `${size}rem`);
    return new Set(tops()).size === 1 && ends(byId("trace")) < room - 16;
  });
  if (!fits) byId("step").style.setProperty("--digits", isWide && step.kind === "update" ? "1.2rem" : ".78rem");
  const last = state.chosen ? byId("trace") : flow.querySelector(".output");
  byId("step").classList.toggle("result-first", Boolean(last) && new Set(tops()).size > 1 && ends(last) > room - 16);
  markCutMatrices();
}

function markCutMatrices() {
  document.querySelectorAll(".matrix .scrolls").forEach((box) => {
    box.parentNode.classList.toggle("cut", box.scrollWidth > box.clientWidth + 1);
  });
}

function drawTrace(step) {
  const quiz = [
    "Work the result out, then click an entry to check it. ",
    html("button", { id: "reveal", onclick: reveal }, "Reveal all"),
  ];
  const advice = !state.chosen && [
    step.hasParts && step.direction === "forward" && ["Press ", html("kbd", {}, "→"), " to step inside. "],
    Object.keys(step.worked).length > 0 && "Click an entry of a result to see where it came from.",
  ];
  show("trace", state.chosen && formulaOf(step, state.chosen), html("p", { class: "caption" }, hasHidden() ? quiz : advice));
  const parts = hasHidden() ? [] : writtenOut(step, state.chosen).slice(1);
  const aliases = cardsOf(step).some((card) => card.alias) && "Under a matrix, “=” gives its name outside this step.";
  show("notation", typeset([...step.notation, aliases || ""].join(" ")));
  show("parts", parts.length > 0 && remark("One entry of each part that it rests on:"), parts.map((line) => sumOf(line, "cause")));
}

function drawPicture(step) {
  const card = state.drawn;
  byId("picture").hidden = !picture || step.kind === "update";
  if (!picture) return;
  picture.draw(card, (entry) => isHidden(card, entry), state.chosen, causesOf(formulaFor(step, state.chosen)));
  const button = (other) =>
    html("button", { "aria-pressed": `${other === card}`, onclick: () => colourBy(other) }, typeset(other.name));
  const swatch = (value) => html("span", { class: "swatch", style: `background: ${signedColour(value, 1.1)}` });
  show("legend",
    card && html("div", {}, `Each ${kindOfRows(arrayOf(card))} shows its row of`,
      cardsOf(step).filter(isOnGraph).map(button)),
    card && html("div", {}, swatch(-1), "negative ", swatch(1), "positive"),
    picture.isDirected && html("div", {}, "Features flow along the grey arrows, and gradients against them."));
}

function drawBeside(step) {
  const forward = step.direction === "backward" && STEPS[step.partner];
  const plain = (cards) => cards.map((card) => matrix(card));
  byId("beside").hidden = !forward;
  show("beside", forward && [
    html("div", { class: "path" },
      html("span", { class: "direction" }, "its forward step"), linkTo(forward.number, `step ${forward.number}`)),
    equations(forward),
    lane(plain(forward.inputs), plain(forward.outputs)),
  ]);
}

function drawSource(step) {
  const { file, first, lines } = DATA.sources[step.source];
  const coloured = (line) => line.split(/(""".*|#.*|\b(?:def|return|for|in|if|else|lambda)\b)/)
    .map((piece, i) => (i % 2 ? html("span", { class: /^\w/.test(piece) ? "keyword" : "comment" }, piece) : piece));
  const listing = html("pre", { tabindex: 0 }, lines.map((line, i) => {
    const isWrong = step.stretch?.marked.includes(first + i);
    const attributes = { "data-line": first + i, class: isWrong && "bad", title: isWrong && "This line is wrong" };
    return html(isWrong || step.lines.includes(first + i) ? "mark" : "div", attributes, coloured(line));
  }));
  show("source",
    html("div", { class: "path" }, html("code", {}, file),
      step.direction === "forward" && step.partner && linkTo(step.partner, `its backward step, ${step.partner}`)),
    lines.length ? listing : remark("Python has no source for this function. Put it in a file or a notebook."),
    step.site && html("p", { class: "caption" }, "Called by ", html("code", {}, step.site)));
  const marks = [...listing.querySelectorAll(`mark, [data-line="${step.stretch?.from}"]`)];
  if (!marks.length) return;
  scrollWithin(listing, marks[0], marks.at(-1));
  listing.scrollTop = [...listing.children].find((line) => line.offsetTop >= listing.scrollTop).offsetTop;
}
