// Moving through a pass: what the keys, the buttons and the links do.

const STEPS = [null, ...DATA.steps];  // steps are numbered from 1
const state = {
  step: null,
  chosen: null,  // {card, entry}: the entry whose causes are lit
  drawn: null,  // the card that colours the graph
  revealed: new Map(),  // in the quiz: for each result, the entries that were asked for
  isFolded: false,  // the outline is folded away, and the numbers are larger
};

const resultsOf = (step) => [...step.working, ...step.outputs];
const isOnGraph = (card) => ["node", "edge"].includes(kindOfRows(arrayOf(card)));
const isHidden = (card, entry) =>
  byId("quiz").checked && resultsOf(state.step).includes(card) && !state.revealed.get(card)?.has(entry);
const entriesOf = (cards) => cards.flatMap((card) => arrayOf(card).text.map((_, entry) => ({ card, entry })));
const hasHidden = () => entriesOf(resultsOf(state.step)).some(({ card, entry }) => isHidden(card, entry));

const picture = DATA.graph && makePicture(byId("graph"), (entry) => choose(state.drawn, entry));

// What a step shows when it is opened.
function firstView(step) {
  const card = step.outputs.find((card) => card.name === step.opening?.[0]), isQuiz = byId("quiz").checked;
  const isAhead = isQuiz || (step.hasParts && step.direction === "forward");
  return {
    step,
    chosen: card && !isQuiz ? { card, entry: step.opening[1] } : null,
    drawn: (isAhead ? cardsOf(step) : [...step.outputs, ...cardsOf(step)]).find(isOnGraph),
    revealed: new Map(),
  };
}

// The address holds the step, and all that differs from its first view. An entry is written as
// its card's place among the step's cards, and its own in the card: #step-24&entry=2.10&graph=0
function linkToView() {
  const cards = cardsOf(state.step), first = firstView(state.step), isQuiz = byId("quiz").checked;
  const place = (chosen) => (chosen ? `${cards.indexOf(chosen.card)}.${chosen.entry}` : "none");
  const shown = [...state.revealed].flatMap(([card, entries]) => [...entries].map((entry) => place({ card, entry })));
  return [
    `#step-${state.step.number}`,
    place(state.chosen) !== place(first.chosen) && `entry=${place(state.chosen)}`,
    state.drawn !== first.drawn && `graph=${cards.indexOf(state.drawn)}`,
    isQuiz && "quiz",
    isQuiz && shown.length > 0 && `shown=${shown}`,
    state.isFolded && "folded",
  ].filter(Boolean).join("&");
}

// Whatever in the link fits no step or entry is ignored.
function openLink() {
  const link = new URLSearchParams(location.hash.replace("#step-", "step="));
  const step = STEPS[Number(link.get("step"))] ?? STEPS[DATA.start], cards = cardsOf(step);
  function entryAt(place) {
    const [card, entry] = place.split(".").map(Number);
    return cards[card] && entry in arrayOf(cards[card]).text ? { card: cards[card], entry } : null;
  }
  byId("quiz").checked = link.has("quiz");
  Object.assign(state, firstView(step), { isFolded: link.has("folded") });
  if (link.has("entry")) state.chosen = entryAt(link.get("entry"));
  if (!step.outputs.includes(state.chosen?.card)) state.chosen = null;
  state.drawn = [cards[parseInt(link.get("graph"))]].find((card) => card && isOnGraph(card)) ?? state.drawn;
  (link.get("shown") ?? "").split(",").map(entryAt).filter(Boolean).forEach(uncover);
  drawStep();
}

// A notebook's frame has no address of its own.
function remember(how = "replaceState") {
  if (location.protocol !== "about:") history[how](null, "", linkToView());
}

function drawNumbers() {
  for (const draw of [drawFlow, drawTrace, drawPicture]) draw(state.step);
  remember();
}

function drawStep() {
  const { step } = state;
  document.body.dataset.direction = step.direction;
  document.body.classList.toggle("folded", state.isFolded);
  byId("fold").setAttribute("aria-expanded", !state.isFolded);
  byId("previous").disabled = step.number === 1;
  byId("next").disabled = step.number === DATA.steps.length;
  byId("over").disabled = !passingOver(1);
  for (const draw of [markOutline, drawHeading, drawBeside, drawSource]) draw(step);
  drawNumbers();
  fitFlow(step);
  scrollTo(0, 0);  // the step is at the top of the page
}

function go(number) {
  if (!STEPS[number]) return;
  Object.assign(state, firstView(STEPS[number]));
  drawStep();
}

// After a jump, unlike a move to the next step, the browser's Back returns.
function jump(number) {
  if (!STEPS[number] || number === state.step.number) return;
  remember("pushState");
  go(number);
}

function fold() {
  state.isFolded = !state.isFolded;
  drawStep();
}

// The nearest step in that direction that is not inside another at this depth.
function passingOver(way) {
  let number = state.step.number + way;
  while (STEPS[number]?.path.length > state.step.path.length) number += way;
  return STEPS[number]?.number;
}

function uncover({ card, entry }) {
  state.revealed.set(card, new Set(state.revealed.get(card)).add(entry));
}

function choose(card, entry) {
  uncover({ card, entry });
  if (state.step.outputs.includes(card)) state.chosen = { card, entry };
  if (isOnGraph(card)) state.drawn = card;
  drawNumbers();
}

function colourBy(card) {
  state.drawn = card;
  drawPicture(state.step);
  remember();
  byId("legend").querySelector('[aria-pressed="true"]').focus({ preventScroll: true });
}

function chooseNext(way) {
  const all = entriesOf(state.step.outputs);
  const now = all.findIndex(({ card, entry }) => card === state.chosen?.card && entry === state.chosen.entry);
  const next = all.at((now + way) % all.length);
  if (next) choose(next.card, next.entry);
}

function reveal() {
  entriesOf(resultsOf(state.step)).forEach(uncover);
  state.drawn = state.step.outputs.find(isOnGraph) ?? state.drawn;
  drawNumbers();
}

const KEYS = {
  arrowright: (shift) => go(shift ? passingOver(1) : state.step.number + 1),
  arrowleft: (shift) => go(shift ? passingOver(-1) : state.step.number - 1),
  home: () => jump(1),
  end: () => jump(DATA.steps.length),
  x: () => jump(state.step.partner),
  e: (shift) => chooseNext(shift ? -1 : 1),
  q: () => byId("quiz").click(),
  r: reveal,
  o: fold,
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
  jump(Number(link.dataset.step));
});
addEventListener("resize", () => fitFlow(state.step));
addEventListener("hashchange", openLink);
byId("previous").onclick = () => KEYS.arrowleft(false);
byId("next").onclick = () => KEYS.arrowright(false);
byId("over").onclick = () => KEYS.arrowright(true);
byId("fold").onclick = fold;
byId("quiz").onchange = () => go(state.step.number);

drawOutline();
history.scrollRestoration = "manual";
openLink();
