// Equations, matrices, and the sum that shows where an entry came from. Python made every number.
// A card is an array as one step sees it: {name, array, alias, maker, measured, differs}.

const GREEK = { alpha: "α", beta: "β", theta: "θ", lam: "λ" };
const minus = (text) => text.replaceAll("-", "−");
const arrayOf = (card) => DATA.arrays[card.array];
const textOf = (card, entry) => arrayOf(card).text[entry];
const cardsOf = (step) => [...step.inputs, ...step.kept, ...step.working, ...step.outputs];
const upTo = (count, most) => [...Array(Math.min(count, most)).keys()];
const linkTo = (number, ...text) => html("a", { href: `#step-${number}`, "data-step": number }, text);
const remark = (...words) => html("span", { class: "caption" }, words);

// "beta S_i^K" as a reader expects it, with Greek letters, subscripts and powers.
function typeset(text) {
  const pieces = text
    .replace(/\b(d?)(alpha|beta|theta|lam)\b/g, (_, d, name) => d + GREEK[name])
    .replace(/(^|[\s(^])-/g, "$1−")
    .replace(/\.T\b|ᵀ/g, "^T")
    .replace(/\b(d?H)0\b/g, "$1_0")
    .split(/(`.*?`|[_^](?:\([^()]*\)|−?[A-Za-z0-9]+))/);
  const tags = { "`": "code", _: "sub", "^": "sup" };
  const inside = (piece) => piece.slice(1).replace(/^\((.*)\)$|`$/, "$1");
  return pieces.map((piece, i) => (i % 2 ? html(tags[piece[0]], {}, inside(piece)) : piece));
}

function equations(step) {
  const write = ([text, isCode]) => (isCode ? html("code", {}, text) : html("span", {}, typeset(text)));
  const isLong = step.equations.map(([text]) => text).join("").length > 64;
  return html("div", { class: isLong ? "equations long" : "equations" }, step.equations.map(write));
}

// The index of an array's entry, such as [2, 0], from its place in the list of all the entries.
function indexOf(array, entry) {
  const index = [];
  for (const size of [...array.shape].reverse()) {
    index.unshift(entry % size);
    entry = Math.floor(entry / size);
  }
  return index;
}

// A vector is a row, unless it has an entry for each node.
const columnsOf = (array) => (array.shape.length === 1 && array.byNode ? 1 : array.shape.at(-1) || 1);

function rowName(array, row) {
  if (array.byNode) return DATA.graph.names[row];
  if (array.edges) return array.edges[row].map((node) => DATA.graph.names[node]).join("←");
  return indexOf(array, row * columnsOf(array)).slice(0, -1).join(",");
}

function entryName(card, entry) {
  const array = arrayOf(card), index = indexOf(array, entry);
  if (array.byNode || array.edges) index[0] = rowName(array, index[0]);
  if (array.byPair) index[1] = DATA.graph.names[index[1]];
  return index.length ? `${card.name}[${index.join(", ")}]` : card.name;
}

// look.cell(entry) gives an entry's extra attributes, and look.isHidden(entry) is for the quiz.
function matrix(card, look = {}) {
  const array = arrayOf(card), columns = columnsOf(array), rows = array.text.length / columns;
  const widest = Math.max(...array.text.map((text) => text.length));
  function cell(entry) {
    const element = html("td", { "data-entry": entry, ...look.cell?.(entry) }, "?");
    if (look.isHidden?.(entry)) return fill(element, { style: `min-width: ${widest}ch` }, []);
    element.textContent = minus(array.text[entry]);
    element.classList.toggle("zero", array.text[entry] === "0");
    element.classList.toggle("differs", Boolean(card.differs?.includes(entry)));
    element.style.background = signedColour(array.shades[entry], 1.9);
    return element;
  }
  const line = (row) => html("tr", {},
    html("th", { scope: "row", title: rowName(array, row) }, rowName(array, row)),
    upTo(columns, DATA.most.columns).map((column) => cell(row * columns + column)));
  return html("figure", { class: `matrix ${look.role ?? ""}`, "data-name": card.name },
    html("figcaption", {}, html("b", {}, card.name), " ", html("span", {}, array.shape.join("×"))),
    html("table", {}, upTo(rows, DATA.most.rows).map(line)),
    html("div", { class: "origin" },
      (rows > DATA.most.rows || columns > DATA.most.columns) && "(only its first entries) ",
      card.alias && `= ${card.alias} `,
      card.maker && ["from ", linkTo(card.maker, `step ${card.maker}`)]));
}

// Matrices, an arrow, and what they give.
function lane(given, results) {
  const arrow = html("span", { class: "sign" }, "→");
  const right = html("div", { class: "group" }, arrow, html("div", { class: "lane" }, results));
  return html("div", { class: "lane" }, given, right);
}

// What the chosen entry came from: an entry of an input, and a weight that another card may hold.
function termsOf(step, chosen) {
  const trace = chosen && step.traces[chosen.card.name];
  return (trace?.terms[chosen.entry] ?? []).map(([name, entry, weight, held]) => ({
    card: step.inputs.find((card) => card.name === name),
    holder: cardsOf(step).find((card) => card.name === trace.origins[name]),
    isSummed: trace.summed.includes(name),
    entry, weight, held,
  }));
}

// A number in a box, with its name beneath.
function factor(role, text, name) {
  return html("span", { class: `factor ${role}` }, html("b", {}, minus(text)), html("small", {}, name));
}

function product({ card, entry, weight, holder, held }, i) {
  let name = holder ? entryName(holder, held) : "weight";
  if (holder && textOf(holder, held) !== weight) name = `∝ ${name}`;
  return html("span", { class: "term" }, i ? "+" : "=",
    factor("weight", weight, name), "×", factor("cause", textOf(card, entry), entryName(card, entry)));
}

function sumOf(step, chosen) {
  const { card, entry } = chosen, terms = termsOf(step, chosen);
  const summed = terms.filter((term) => term.isSummed);
  const written = summed.filter((term) => summed.length <= 4 || textOf(term.card, term.entry) !== "0");
  const others = terms.filter((term) => !term.isSummed);
  const slopes = others.length > 0 && [
    remark(summed.length ? "It also depends on these, with the slopes" : "depends on these, with the slopes"),
    others.map((term) => factor("weight", term.weight, entryName(term.card, term.entry))),
  ];
  const measured = DATA.arrays[card.measured]?.text[entry];
  const verdict = measured === "nan" ? "cannot measure it" : `measure ${minus(measured ?? "")}`;
  return [
    html("div", { class: "sum" },
      factor("chosen", textOf(card, entry), entryName(card, entry)),
      summed.length ? written.map(product) : slopes,
      written.length < summed.length && remark(written.length ? "+ terms that are 0" : "Every term is 0."),
      step.traces[card.name] && !terms.length && remark("No input reaches it: every weight is 0."),
      !step.traces[card.name] && remark("This step has no weights to show."),
      measured && html("span", { class: "caption measurement" }, `Finite differences ${verdict}.`)),
    summed.length > 0 && slopes && html("div", { class: "sum" }, slopes),
    step.weightsAreWrong && terms.length > 0 && remark("These weights come from a backward pass that is wrong."),
  ];
}
