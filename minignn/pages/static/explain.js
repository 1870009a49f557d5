// Moving through a pass: what the keys, the buttons and the links do.

const STEPS = [null, ...DATA.steps];  // steps are numbered from 1
const state = {
  step: null,
  chosen: null,  // {card, entry}: the entry whose causes are lit
  drawn: null,  // the card that colours the graph
  revealed: new Map(),  // in the quiz: for each result, the entries that were asked for
};

const resultsOf = (step) => [...step.working, ...step.outputs];
const isOnGraph = (card) => arrayOf(card).byNode || arrayOf(card).edges;
const isHidden = (card, entry) =>
  byId("quiz").checked && resultsOf(state.step).includes(card) && !state.revealed.get(card)?.has(entry);
const entriesOf = (cards) => cards.flatMap((card) => arrayOf(card).text.map((_, entry) => ({ card, entry })));
const hasHidden = () => entriesOf(resultsOf(state.step)).some(({ card, entry }) => isHidden(card, entry));

const picture = DATA.graph && makePicture(byId("graph"), (entry) => choose(state.drawn, entry));

function drawNumbers() {
  for (const draw of [drawFlow, drawTrace, drawPicture]) draw(state.step);
}

function go(number) {
  const step = STEPS[number];
  if (!step) return;
  const traced = step.outputs.find((card) => card.name === step.opening?.[0]);
  state.step = step;
  state.revealed.clear();
  state.chosen = traced && !byId("quiz").checked ? { card: traced, entry: step.opening[1] } : null;
  const isAhead = byId("quiz").checked || (step.hasParts && step.direction === "forward");
  state.drawn = (isAhead ? cardsOf(step) : [...step.outputs, ...cardsOf(step)]).find(isOnGraph);
  document.body.dataset.direction = step.direction;
  byId("previous").disabled = number === 1;
  byId("next").disabled = number === DATA.steps.length;
  byId("over").disabled = !passingOver(1);
  for (const draw of [markOutline, drawHeading, drawBeside, drawSource]) draw(step);
  drawNumbers();
  fitFlow(step);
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
  state.revealed.set(card, new Set(state.revealed.get(card)).add(entry));
  if (state.step.outputs.includes(card)) state.chosen = { card, entry };
  if (isOnGraph(card)) state.drawn = card;
  drawNumbers();
}

function colourBy(card) {
  state.drawn = card;
  drawPicture(state.step);
  byId("legend").querySelector('[aria-pressed="true"]').focus({ preventScroll: true });
}

function chooseNext(way) {
  const all = entriesOf(state.step.outputs);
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
addEventListener("resize", () => fitFlow(state.step));
addEventListener("hashchange", () => go(linkedStep()));
byId("previous").onclick = () => KEYS.arrowleft(false);
byId("next").onclick = () => KEYS.arrowright(false);
byId("over").onclick = () => KEYS.arrowright(true);
byId("quiz").onchange = () => go(state.step.number);

drawOutline();
go(linkedStep() ?? DATA.start);
