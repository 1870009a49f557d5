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
    .replace(/\b(d?)(alpha|beta|theta|lam|eps)\b/g, (_, d, name) => d + GREEK[name])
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

// What the rows stand for: "node", "edge", "labelled node", "head", or null.
const kindOfRows = (array) => (array.shape.length <= 2 ? array.kinds[0] : null);

// The labels of an entry along each axis, such as ["0←3", "head 1"].
const labelsOf = (array, entry) => indexOf(array, entry).map((i, axis) => DATA.labels[array.kinds[axis]]?.[i] ?? i);

function rowName(array, row) {
  const labels = labelsOf(array, row * array.columns);
  return (labels.length === 1 && kindOfRows(array) ? labels : labels.slice(0, -1)).join(",");
}

function entryName(card, entry) {
  const labels = labelsOf(arrayOf(card), entry);
  return labels.length ? `${card.name}[${labels.join(", ")}]` : card.name;
}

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
  const heads = array.shape.length > 1 && array.kinds.at(-1) === "head" &&
    html("tr", {}, html("th"), DATA.labels.head.map((head) => html("th", { scope: "col" }, head)));
  return html("figure", { class: `matrix ${look.role ?? ""}`, "data-name": card.name },
    html("figcaption", {}, html("b", {}, card.name), " ", html("span", {}, array.shape.join("×"))),
    html("div", { class: "scrolls" }, html("table", {}, heads, upTo(rows, DATA.most.rows).map(line))),
    html("div", { class: "more" }, "scroll for more columns →"),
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

// The chosen entry, written out. In its formula a piece is a sign, a number {text, name}, or an
// entry {text, name, card, entry, isWeight}. A slope is an entry too, with the slope as its text.
function writtenOut(step, chosen) {
  const [formula, slopes, note] = (chosen && step.worked[chosen.card.name]?.[chosen.entry]) ?? [[], [], ""];
  function piece(value) {
    if (typeof value === "string") return value;
    if (value.length === 2) return { text: value[0], name: value[1] };
    const [name, entry, isWeight] = value, card = cardsOf(step).find((card) => card.name === name);
    return { text: textOf(card, entry), name: entryName(card, entry), card, entry, isWeight };
  }
  return { formula: formula.map(piece), slopes: slopes.map(([of, text]) => ({ ...piece(of), text })), note };
}

// The entries that the chosen one came from, each with the number that multiplies it, if one does.
function causesOf({ formula, slopes }) {
  const weightAt = (i) => formula[i - 1] === "×" && formula[i - 2].text;
  const causes = formula.flatMap((piece, i) => (piece.card && !piece.isWeight ? { ...piece, weight: weightAt(i) } : []));
  return formula.length ? causes : slopes.map((slope) => ({ ...slope, weight: slope.text }));
}

// A number in a box, with its name beneath.
function boxed(role, { text, name, card }) {
  const label = html("small", {}, card ? name : typeset(name));
  return html("span", { class: `factor ${role}` }, html("b", {}, minus(text)), label);
}

function formulaOf(step, chosen) {
  const { card, entry } = chosen, { formula, slopes, note } = writtenOut(step, chosen);
  const terms = [[]];  // a line may break before each + or -
  for (const piece of formula) {
    if (piece === "+" || piece === "-") terms.push([]);
    const role = piece.card && !piece.isWeight ? "cause" : "weight";
    terms.at(-1).push(piece.text ? boxed(role, piece) : html("span", {}, minus(piece)));
  }
  const listed = slopes.length > 0 && [
    remark(formula.length ? "It also depends on these, with the slopes" : "depends on these, with the slopes"),
    slopes.map((slope) => boxed("weight", slope)),
  ];
  const measured = DATA.arrays[card.measured]?.text[entry];
  const verdict = measured === "nan" ? "cannot measure it" : `measure ${minus(measured ?? "")}`;
  return [
    html("div", { class: "sum" },
      boxed("chosen", { text: textOf(card, entry), name: entryName(card, entry), card }),
      formula.length ? ["=", terms.map((term) => term.length > 0 && html("span", { class: "term" }, term))] : listed,
      note && remark(note),
      !step.worked[card.name] && remark("This step has no formula for one entry."),
      measured && html("span", { class: "caption measurement" }, `Finite differences ${verdict}.`)),
    formula.length > 0 && listed && html("div", { class: "sum" }, listed),
    step.weightsAreWrong && step.worked[card.name] && remark("These weights come from a backward pass that is wrong."),
  ];
}
