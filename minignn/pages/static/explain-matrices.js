// Equations, matrices, and the sum that shows where an entry came from. Python made every number.

const GREEK = { alpha: "α", beta: "β", theta: "θ", lam: "λ" };
const minus = (text) => text.replaceAll("-", "−");
const arrayOf = (card) => DATA.arrays[card.array];
const cardsOf = (step) => [...step.inputs, ...step.given, ...step.working, ...step.outputs];
const shadeOf = (array, entry) => signedColour(array.shades[entry], 1.9);

// "beta S_i^K" as a reader expects it, with Greek letters, subscripts and powers.
function typeset(text) {
  const plain = text.replace(/\b(d?)(alpha|beta|theta|lam)\b/g, (_, d, name) => d + GREEK[name])
    .replace(/(^|[\s(^])-/g, "$1−").replace(/\.T\b|ᵀ/g, "^T").replace(/\bH0\b/g, "H_0").replace(/\bdH0\b/g, "dH_0");
  return plain.split(/([_^](?:\([^()]*\)|−?[A-Za-z0-9]+))/).map((piece, i) =>
    i % 2 ? html(piece[0] === "^" ? "sup" : "sub", {}, piece.slice(1).replace(/^\((.*)\)$/, "$1")) : piece);
}

function equations(step) {
  return html("div", { class: step.equations.length > 3 ? "equations many" : "equations" },
    step.equations.map(([text, isCode]) => (isCode ? html("code", {}, text) : html("span", {}, typeset(text)))));
}

// The index of an array's entry, such as [2, 0], from its place in the list of all the entries.
function indexOf(array, entry) {
  const index = [];
  for (const size of array.shape.toReversed()) {
    index.unshift(entry % size);
    entry = Math.floor(entry / size);
  }
  return index;
}

function entryName(card, entry) {
  const index = indexOf(arrayOf(card), entry);
  return index.length ? `${card.name}[${index.join(", ")}]` : card.name;
}

// A vector is a row, unless it has an entry for each node.
const columnsOf = (array) => (array.shape.length === 1 && array.byNode ? 1 : array.shape.at(-1) || 1);

function rowName(array, row) {
  if (array.byNode) return DATA.graph.names[row];
  if (array.edges) return array.edges[row].map((node) => DATA.graph.names[node]).join("←");
  return indexOf(array, row * columnsOf(array)).slice(0, -1).join(",");
}

// look.cell(entry) gives an entry's extra attributes; look.isHidden(entry) is for the quiz.
function matrix(card, look = {}) {
  const array = arrayOf(card), columns = columnsOf(array), rows = array.text.length / columns;
  const upTo = (count, most) => [...Array(Math.min(count, most)).keys()];
  const cell = (entry) => {
    const isHidden = look.isHidden?.(entry), text = array.text[entry];
    const element = html("td", { "data-entry": entry, ...look.cell?.(entry) }, isHidden ? "?" : minus(text));
    element.classList.toggle("zero", text === "0" && !isHidden);
    element.classList.toggle("differs", !isHidden && Boolean(card.differs?.includes(entry)));
    if (!isHidden) element.style.background = shadeOf(array, entry);
    return element;
  };
  const isCut = rows > DATA.most.rows || columns > DATA.most.columns;
  return html("figure", { class: `matrix ${look.role ?? ""}`, "data-name": card.name },
    html("figcaption", {}, html("b", {}, card.name), " ", html("span", {}, array.shape.join("×"))),
    html("table", {}, upTo(rows, DATA.most.rows).map((row) =>
      html("tr", {}, html("th", { scope: "row", title: rowName(array, row) }, rowName(array, row)),
        upTo(columns, DATA.most.columns).map((column) => cell(row * columns + column))))),
    html("div", { class: "origin" }, isCut && "a corner of it ", card.alias && `= ${card.alias} `,
      card.maker && ["from ", linkTo(card.maker, `step ${card.maker}`)]));
}

// The terms that make up the chosen entry, each with the input that it came from.
function termsOf(step, chosen) {
  const trace = chosen && step.traces[chosen.card.name];
  return (trace?.terms[chosen.entry] ?? []).map(([name, entry, weight, held]) => ({
    card: step.inputs.find((card) => card.name === name),
    holder: cardsOf(step).find((card) => card.name === trace.origins[name]),
    isSummed: trace.summed.includes(name),
    entry, weight, held,
  }));
}

function sumOf(step, chosen) {
  const { card, entry } = chosen, terms = termsOf(step, chosen), trace = step.traces[card.name];
  const all = terms.filter((term) => term.isSummed);
  const summed = all.filter((term) => all.length <= 4 || arrayOf(term.card).text[term.entry] !== "0");
  const slopes = terms.filter((term) => !term.isSummed);
  const signed = (text) => (text.startsWith("-") ? `(${minus(text)})` : text);
  const stacked = (role, text, name) => html("span", { class: `factor ${role}` }, html("b", {}, text), html("small", {}, name));
  const weightName = ({ holder, held, weight }) => {
    if (!holder) return "weight";
    return (arrayOf(holder).text[held] === weight ? "" : "from ") + entryName(holder, held);
  };
  const product = (term, i) => html("span", { class: "term" }, i ? "+" : "=",
    stacked("weight", signed(term.weight), weightName(term)), "×",
    stacked("cause", signed(arrayOf(term.card).text[term.entry]), entryName(term.card, term.entry)));
  const slope = (term) => stacked("weight", minus(term.weight), entryName(term.card, term.entry));
  const measured = card.measured != null && DATA.arrays[card.measured].text[entry];

  return [
    html("div", { class: "sum" },
      stacked("chosen", minus(arrayOf(card).text[entry]), entryName(card, entry)), summed.map(product),
      summed.length < all.length && html("span", { class: "caption" }, summed.length ? "+ terms that are 0" : "Every term is 0."),
      trace && !terms.length && html("span", { class: "caption" }, "No input reaches this entry: every weight is 0."),
      !trace && html("span", { class: "caption" }, step.hasParts ? "Step inside to see where it came from." : ""),
      measured && html("span", { class: "caption measurement" }, measured === "nan"
        ? "Finite differences cannot measure it." : `Finite differences measure ${minus(measured)}.`)),
    slopes.length > 0 && html("div", { class: "sum" },
      html("span", { class: "caption" }, all.length ? "It also depends on these, with the slopes" : "It depends on these, with the slopes"),
      slopes.map(slope)),
    step.weightsAreWrong && terms.length > 0 && html("p", { class: "caption" }, "These weights come from a backward pass that is wrong."),
  ];
}
