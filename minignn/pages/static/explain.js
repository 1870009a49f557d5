// Stepping through a pass: the outline, the current step, its source, and the keys.

const STEPS = [null, ...DATA.steps];  // steps are numbered from 1
const state = {
  step: null,
  chosen: null,  // {card, entry}: the entry whose causes are lit
  drawn: null,  // the card that colours the graph
  revealed: new Map(),  // in the quiz: for each result, the entries that were asked for
};

const linkTo = (number, ...text) => html("a", { href: `#step-${number}`, "data-step": number }, text);
const resultsOf = (step) => [...step.working, ...step.outputs];
const isOnGraph = (card) => arrayOf(card).byNode || arrayOf(card).edges;
const isHidden = (card, entry) =>
  byId("quiz").checked && resultsOf(state.step).includes(card) && !state.revealed.get(card)?.has(entry);
const hasHidden = () => resultsOf(state.step).some((card) => arrayOf(card).text.some((_, i) => isHidden(card, i)));
const show = (id, ...children) => byId(id).replaceChildren(...html("div", {}, children).childNodes);

const picture = DATA.graph && makePicture(byId("graph"), (entry) => choose(state.drawn, entry));

// The outline

function drawOutline() {
  const stop = (number, side) => {
    if (!number) return html("span", { class: `stop ${side}` });
    const { direction, title, verdict } = STEPS[number];
    const link = linkTo(number, verdict?.tone === "bad" ? "✗" : number);
    link.setAttribute("aria-label", `Step ${number}, ${direction}: ${title}`);
    link.className = verdict?.tone ?? "";
    link.tabIndex = -1;
    return html("span", { class: `stop ${side}` }, link);
  };
  show("outline", DATA.rows.map(([depth, down, up]) => {
    const { kind, title } = STEPS[down || up];
    const onclick = () => go(state.step.direction === "forward" ? down || up : up || down);
    return html("div", { class: `row ${kind}`, style: `--depth: ${depth}` },
      stop(down, "forward"), html("span", { class: "name", title, onclick }, title), stop(up, "backward"));
  }));
}

function markOutline() {
  const outline = byId("outline");
  for (const link of outline.querySelectorAll("a")) {
    link.classList.toggle("passed", link.dataset.step < state.step.number);
    link.setAttribute("aria-current", Number(link.dataset.step) === state.step.number && "step");
  }
  scrollWithin(outline, outline.querySelector('[aria-current="step"]').closest(".row"));
}

// Not scrollIntoView, which would also scroll a notebook around the page.
function scrollWithin(box, first, last = first) {
  const top = first.offsetTop - 40, bottom = last.offsetTop + last.offsetHeight + 40;
  box.scrollTop = Math.min(top, Math.max(box.scrollTop, bottom - box.clientHeight));
}

// The current step

function words(step) {
  const pieces = step.caption.replace(/(?<=[^.])$/, ".").split("`");
  const caption = pieces.map((piece, i) => (i % 2 ? html("code", {}, piece) : typeset(piece)));
  return (step.caption || step.settings) && html("p", { class: "caption" }, caption, " ", html("span", { class: "settings" }, typeset(step.settings)));
}

function drawHeading(step) {
  const { verdict } = step, mark = { good: "✓ ", bad: "✗ " }[verdict?.tone] ?? "";
  show("heading",
    html("div", { class: "path" },
      html("span", { class: "direction" }, `${step.direction} · ${step.number} of ${DATA.steps.length}`),
      html("span", {}, step.path.map((number) => [linkTo(number, STEPS[number].title), " › "]),
        html("b", {}, step.kind === "line" ? "a line of code" : step.title)),
      verdict && html("span", { id: "verdict", class: `badge ${verdict.tone}`, title: verdict.details.join("\n") },
        mark, verdict.see ? linkTo(verdict.see, verdict.text) : verdict.text)),
    equations(step), words(step),
    verdict?.tone !== "good" && verdict?.details.length > 0 &&
      html("div", { id: "hint", class: `callout ${verdict.tone}` }, verdict.details.map((line) => html("p", {}, line))));
}

function drawFlow(step) {
  const { chosen } = state, terms = termsOf(step, chosen);
  const draw = (role) => (card) => matrix(card, {
    role,
    isHidden: (entry) => isHidden(card, entry),
    cell(entry) {
      const term = terms.find((t) => t.card === card && t.entry === entry);
      const isWeight = terms.some((t) => t.holder === card && t.held === entry);
      const isChosen = chosen?.card === card && chosen.entry === entry;
      return {
        class: isChosen ? "chosen" : term ? "cause" : isWeight && "weight",
        title: entryName(card, entry) + (term ? `, with the weight ${minus(term.weight)}` : ""),
        onclick: () => choose(card, entry),
      };
    },
  });
  const withMeasured = (role) => (card) => {
    if (!card.differs || hasHidden()) return draw(role)(card);
    const measured = { name: "finite differences", array: card.measured, differs: card.differs };
    return html("div", { class: "group" }, draw(`${role} wrong`)(card), html("span", { class: "sign" }, "≠"), matrix(measured, { role: "measured" }));
  };
  const lane = (inputs, middle, outputs) => html("div", { class: "lane" }, inputs.map(withMeasured("input")), middle.map(draw("working")),
    html("div", { class: "group" }, html("span", { class: "sign" }, "→"), html("div", { class: "lane" }, outputs.map(withMeasured("output")))));

  // Adam has a lane for each parameter.
  show("flow", step.kind === "update"
    ? step.outputs.map((card, i) => lane(step.inputs.slice(2 * i, 2 * i + 2), [step.working[i]], [card]))
    : lane([...step.inputs, ...step.given], step.working, step.outputs));
}

function drawTrace(step) {
  const prompt = hasHidden()
    ? ["Work the result out, then click an entry to check it. ", html("button", { id: "reveal", onclick: reveal }, "Reveal all")]
    : !state.chosen && [step.hasParts && step.direction === "forward" && ["Press ", html("kbd", {}, "→"), " to step inside. "],
      Object.keys(step.traces).length > 0 && "Click an entry of a result to see where it came from."];
  show("trace", state.chosen && sumOf(step, state.chosen), prompt && html("p", { class: "caption" }, prompt));
}

function drawPicture(step) {
  const card = state.drawn;
  byId("picture").hidden = !picture || step.kind === "update";
  if (!picture) return;
  picture.draw(card, (entry) => isHidden(card, entry), state.chosen, termsOf(step, state.chosen));
  const key = (colour, text) => [html("span", { class: "swatch", style: `background: ${signedColour(colour, 1)}` }), text];
  show("legend",
    card && html("div", {}, arrayOf(card).edges ? "Each edge shows its entry of " : "Each node shows its row of ", html("b", {}, card.name), "."),
    card && html("div", {}, key(-1, "negative "), key(1, "positive")),
    picture.isDirected && html("div", {}, "A node gathers along its incoming grey arrows."));
}

function drawBeside(step) {
  const forward = step.direction === "backward" && STEPS[step.partner];
  byId("beside").hidden = !forward;
  if (!forward) return;
  show("beside",
    html("div", { class: "path" }, html("span", { class: "direction" }, "its forward step"), linkTo(forward.number, `step ${forward.number}`)),
    equations(forward),
    html("div", { class: "lane" }, forward.inputs.map((card) => matrix(card)),
      html("div", { class: "group" }, html("span", { class: "sign" }, "→"), forward.outputs.map((card) => matrix(card)))));
}

function drawSource(step) {
  const { file, first, lines } = DATA.sources[step.source];
  const colour = (line) => line.split(/(""".*|#.*|\b(?:def|return|for|in|if|else|lambda)\b)/).map((piece, i) =>
    i % 2 ? html("span", { class: /^\w/.test(piece) ? "keyword" : "comment" }, piece) : piece);
  const listing = html("pre", { tabindex: 0 }, lines.map((line, i) =>
    html(step.lines.includes(first + i) ? "mark" : "div", { "data-line": first + i }, colour(line))));
  show("source",
    html("div", { class: "path" }, html("code", {}, file),
      step.direction === "forward" && step.partner && linkTo(step.partner, `its backward step, ${step.partner}`)),
    lines.length ? listing : html("p", { class: "caption" }, "Python has no source for this function. Put it in a file or a notebook."),
    step.site && html("p", { class: "caption" }, "Called by ", html("code", {}, step.site)));
  const marks = [...listing.querySelectorAll("mark")];
  if (marks.length) scrollWithin(listing, marks[0], marks.at(-1));
}

function drawNumbers() {
  for (const draw of [drawFlow, drawTrace, drawPicture]) draw(state.step);
}

// Moving about

function go(number) {
  const step = STEPS[number];
  if (!step) return;
  const traced = step.outputs.find((card) => card.name === step.opening?.[0]);
  state.step = step;
  state.revealed.clear();
  state.chosen = traced && !byId("quiz").checked ? { card: traced, entry: step.opening[1] } : null;
  const candidates = byId("quiz").checked || (step.hasParts && step.direction === "forward") ? [...step.inputs, ...step.outputs] : [...step.outputs, ...step.inputs];
  state.drawn = candidates.find(isOnGraph);
  document.body.dataset.direction = step.direction;
  byId("previous").disabled = number === 1;
  byId("next").disabled = number === DATA.steps.length;
  byId("over").disabled = !passingOver(1);
  markOutline();
  for (const draw of [drawHeading, drawBeside, drawSource]) draw(step);
  drawNumbers();
  // A notebook's frame has no address of its own.
  if (location.protocol !== "about:") history.replaceState(null, "", `#step-${number}`);
}

// The nearest step in that direction that is not inside another at this depth.
function passingOver(way) {
  let number = state.step.number + way;
  while (STEPS[number]?.path.length > state.step.path.length) number += way;
  return STEPS[number]?.number;
}

function choose(card, entry) {
  if (resultsOf(state.step).includes(card)) state.revealed.set(card, (state.revealed.get(card) ?? new Set()).add(entry));
  if (state.step.outputs.includes(card)) state.chosen = { card, entry };
  if (isOnGraph(card)) state.drawn = card;
  drawNumbers();
}

function chooseNext(way) {
  const all = state.step.outputs.flatMap((card) => arrayOf(card).text.map((_, entry) => ({ card, entry })));
  const now = all.findIndex(({ card, entry }) => card === state.chosen?.card && entry === state.chosen.entry);
  const next = all.at((now + way) % all.length);
  if (next) choose(next.card, next.entry);
}

function reveal() {
  for (const card of resultsOf(state.step)) state.revealed.set(card, new Set(arrayOf(card).text.keys()));
  state.drawn = state.step.outputs.find(isOnGraph) ?? state.drawn;
  drawNumbers();
}

const KEYS = {
  arrowright: (shift) => go(shift ? passingOver(1) : state.step.number + 1),
  arrowleft: (shift) => go(shift ? passingOver(-1) : state.step.number - 1),
  home: () => go(1),
  end: () => go(DATA.steps.length),
  x: () => go(state.step.partner),
  e: (shift) => chooseNext(shift ? -1 : 1),
  q: () => byId("quiz").click(),
  r: reveal,
  escape() {
    state.chosen = null;
    drawNumbers();
  },
};

addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action(event.shiftKey);
});
addEventListener("click", (event) => {
  const link = event.target.closest("a[data-step]");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  go(Number(link.dataset.step));
});
const linkedStep = () => STEPS[location.hash.match(/^#step-(\d+)$/)?.[1]]?.number;
addEventListener("hashchange", () => go(linkedStep()));
byId("previous").onclick = () => KEYS.arrowleft(false);
byId("next").onclick = () => KEYS.arrowright(false);
byId("over").onclick = () => KEYS.arrowright(true);
byId("quiz").onchange = () => go(state.step.number);

drawOutline();
go(linkedStep() ?? DATA.start);
