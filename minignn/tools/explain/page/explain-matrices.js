// Equations, matrices, and the formula that shows where an entry came from. Python made every number.
// A card is an array as one step sees it: {name, array, alias, maker, measured, differs}.

const GREEK = { alpha: "α", beta: "β", theta: "θ", lam: "λ", eps: "ε" };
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
    .replace(/(?<![A-Za-z])(d?)(alpha|beta|theta|lam|eps)(?![A-Za-z])/g, (_, d, name) => d + GREEK[name])
    .replace(/(^|[\s(^])-/g, "$1−")
    .replace(/\.T\b|ᵀ/g, "^(T)")
    .replace(/\b(d?H)_?0(?!\d)/g, "$1₀")
    .replace(/(?<![\w.])(d?[A-Za-zε])(\d+)/g, "$1_($2)")
    .split(/(`.*?`|[_^](?:\([^()]*\)|−?\d+\/\d|−?[\wα-ω]+))/);
  const tags = { "`": "code", _: "sub", "^": "sup" };
  const inside = (piece) => piece.slice(1).replace(/^\((.*)\)$|`$/, "$1").replaceAll("_", " ");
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

// What the rows stand for: "node", "edge", "labelled node", "head", or null.
const kindOfRows = (array) => (array.shape.length <= 2 ? array.kinds[0] : null);

// The labels of an entry along each axis, such as ["0←3", "head 1"].
const labelsOf = (array, entry) => indexOf(array, entry).map((i, axis) => DATA.labels[array.kinds[axis]]?.[i] ?? i);

function rowName(array, row) {
  const labels = labelsOf(array, row * array.columns);
  return (labels.length === 1 && kindOfRows(array) ? labels : labels.slice(0, -1)).join(",");
}

// Such as "[0←3, head 1]".
const shapeText = (shape) => shape.join("×") + (shape.length !== 1 ? "" : shape[0] === 1 ? " entry" : " entries");
const indexText = (array, entry) => (array.shape.length ? `[${labelsOf(array, entry).join(", ")}]` : "");

// look.cell(entry) gives an entry's extra attributes, and look.isHidden(entry) is for the quiz.
function matrix(card, look = {}) {
  const array = arrayOf(card), { columns } = array, rows = array.text.length / columns;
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
  const head = (label, colspan) => html("th", { scope: "col", colspan }, label), kind = array.kinds.at(-1);
  const heads = [
    kind === "column of a head" && DATA.labels.head.map((label) => head(label, columns / DATA.labels.head.length)),
    array.shape.length > 1 && upTo(columns, DATA.most.columns).map((column) => head(labelsOf(array, column).at(-1))),
  ].map((labels) => labels && html("tr", {}, html("th"), labels));
  return html("figure", { class: `matrix ${look.role ?? ""}`, "data-name": card.name },
    html("figcaption", {}, html("b", {}, typeset(card.name)), " ", html("span", {}, shapeText(array.shape))),
    html("div", { class: "scrolls" }, html("table", {}, heads, upTo(rows, DATA.most.rows).map(line))),
    html("div", { class: "more" }, "scroll for more columns →"),
    html("div", { class: "origin" },
      (rows > DATA.most.rows || columns > DATA.most.columns) && "(only its first entries) ",
      card.alias && typeset(`= ${card.alias} `),
      card.maker && ["from ", linkTo(card.maker, `step ${card.maker}`)]));
}

// Matrices, an arrow, and what they give.
function lane(given, results) {
  const arrow = html("span", { class: "sign" }, "→");
  const right = html("div", { class: "group" }, arrow, html("div", { class: "lane" }, results));
  return html("div", { class: "lane" }, given, right);
}

// The chosen entry, written out: its own line, and then one for each named part that it rests on.
// In a formula a piece is a sign, a number {text, name}, or an entry {text, name, index, card, ...}.
function writtenOut(step, chosen) {
  function piece(value) {
    if (typeof value === "string") return value;
    if (value.length === 2) return { text: value[0], name: value[1] };
    const [own, place, entry, isWeight] = value, array = DATA.arrays[place];
    const cards = cardsOf(step).filter((card) => card.array === place);
    const card = cards.find((card) => card.name === own) ?? cards[0], name = card?.name ?? step.names[place] ?? own;
    return { text: array.text[entry], name, index: indexText(array, entry), card, entry, isWeight };
  }
  return (step.worked[chosen?.card.name]?.[chosen.entry] ?? []).map(([number, name, entry]) => {
    const [formula, note] = STEPS[number].formulas[name][entry];
    const { array } = cardsOf(STEPS[number]).findLast((card) => card.name === name);
    return { head: piece([name, array, entry]), formula: formula.map(piece), note };
  });
}

const formulaFor = (step, chosen) => writtenOut(step, chosen)[0]?.formula ?? [];

// The entries that the chosen one came from, each with the number that multiplies it, if one does.
function causesOf(formula) {
  const weightAt = (i) => formula[i - 1] === "×" && formula[i - 2].text;
  return formula.flatMap((piece, i) => (piece.card && !piece.isWeight ? { ...piece, weight: weightAt(i) } : []));
}

// A number in a box, with its name beneath.
function boxed(role, { text, name, index }) {
  return html("span", { class: `factor ${role}` }, html("b", {}, minus(text)), html("small", {}, typeset(name), index));
}

function sumOf({ head, formula, note }, role, ...more) {
  const terms = [[]];  // a line may break before each + or -
  for (const piece of formula) {
    if (piece === "+" || piece === "-") terms.push([]);
    const role = piece.index != null && !piece.isWeight ? "cause" : "weight";
    terms.at(-1).push(piece.text ? boxed(role, piece) : html("span", {}, minus(piece)));
  }
  return html("div", { class: "sum" }, boxed(role, head), "=",
    terms.map((term) => term.length > 0 && html("span", { class: "term" }, term)), note && remark(note), more);
}

function formulaOf(step, chosen) {
  const [line] = writtenOut(step, chosen), measured = DATA.arrays[chosen.card.measured]?.text[chosen.entry];
  const verdict = measured === "nan" ? "cannot measure it" : `measure ${minus(measured ?? "")}`;
  const measurement = measured && html("span", { class: "caption measurement" }, `Finite differences ${verdict}.`);
  return [
    line ? sumOf(line, "chosen", measurement) : [remark("This step has no formula for one entry. "), measurement],
    line && step.weightsAreWrong && remark("These weights come from a backward pass that is wrong."),
  ];
}
