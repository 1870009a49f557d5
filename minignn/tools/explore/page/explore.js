// The explorer: the controls choose among the snapshots in DATA.results, and the panels show them.

const SIDES = [0, 1];
const CLASS_COLOURS = ["#009E73", "#7B3FA0", "#E6A700", "#CC79A7", "#56B4E9", "#8C510A", "#332288", "#999933"];
const MODEL_NAMES = [...new Set(DATA.models.map((model) => model.name))];
const GRAPH_NAMES = DATA.graphs.map((graph) => graph.name);
const STAGES = ["before training", "after training"];
const range = (length) => [...Array(length).keys()];

// What the controls may be set to, and what they are set to now. The last three are the ISTA panel's.
const OPTIONS = {
  question: ["", ...DATA.questions.map((one) => one.question)],
  graph: GRAPH_NAMES, first: MODEL_NAMES, second: MODEL_NAMES,
  depth: DATA.depths, stage: STAGES, alpha: DATA.alphas, lambda: DATA.lambdas,
  activation: DATA.ista.activations.map((one) => one.name),
  layer: range(DATA.ista.layers).map((l) => l + 1),
  node: range(Math.max(...DATA.graphs.map((graph) => graph.names.length))),
};
const COMPARISON = {
  graph: GRAPH_NAMES[0], first: MODEL_NAMES[0], second: MODEL_NAMES[1],
  depth: 32, stage: STAGES[1], alpha: 0.1, lambda: 0.5,
};
const START = { question: "", ...COMPARISON, activation: OPTIONS.activation[0], layer: 1, node: 0 };
const state = { ...START };

const graphNow = () => DATA.graphs[GRAPH_NAMES.indexOf(state.graph)];

function modelOn(side) {
  return DATA.models.find((model) => model.name === [state.first, state.second][side] &&
    (model.alpha ?? state.alpha) === state.alpha && (model.lam ?? state.lambda) === state.lambda);
}

// A model's snapshots on this graph: for each depth, at both stages or at this one. A failed one is null.
const stagesOn = (side) => DATA.results[GRAPH_NAMES.indexOf(state.graph)][DATA.models.indexOf(modelOn(side))];
const snapshotsOn = (side) => stagesOn(side).map((stages) => stages[STAGES.indexOf(state.stage)]);
const snapshotOn = (side) => snapshotsOn(side)[DATA.depths.indexOf(state.depth)];
const classColour = (label) => (label < 0 ? "#9aa3b0" : CLASS_COLOURS[label % CLASS_COLOURS.length]);

// ---- The two pictures of each model. They are built once for a graph, so that changes can glide.

let pictures = null;

function buildPictures(graph) {
  const { positions, edges } = graph;
  const radius = Math.min(8, 52 / Math.sqrt(graph.names.length));
  const names = graph.names.map((name, i) => `node ${name}, class ${graph.classes[graph.labels[i]] ?? "unknown"}`);
  document.body.classList.toggle("gliding", names.length <= 120);  // more would make the controls lag
  document.body.style.setProperty("--edge-width", Math.min(0.7, 12 / Math.sqrt(edges.length)));
  const sides = SIDES.map((side) => {
    const target = byId(`signal-${side}`);
    const drawn = drawGraph(target, { positions, edges, names, radius, width: 300, height: 230 });
    drawn.paint(graph.labels.map(classColour));
    drawn.nodes.forEach((node) => node.setAttribute("r", 0.55 * radius));
    const halos = drawn.x.map((cx, i) => svg("circle", { class: "halo", cx, cy: drawn.y[i] }));
    drawn.nodes[0].before(...halos);
    target.append(svg("circle", { class: "source", cx: drawn.x[graph.source], cy: drawn.y[graph.source], r: 0.55 * radius + 3 }));
    const points = names.map((name, i) =>
      svg("circle", { class: "point", r: 0.65 * radius, color: classColour(graph.labels[i]) }, svg("title", {}, name)));
    const spread = svg("text", { x: 292, y: 222, "text-anchor": "end", class: "spread" });
    byId(`points-${side}`).setAttribute("viewBox", "0 0 300 230");
    byId(`points-${side}`).replaceChildren(svg("rect", { class: "ground", width: 300, height: 230, rx: 8 }),
      ...points.filter((_, i) => graph.labels[i] < 0), ...points.filter((_, i) => graph.labels[i] >= 0), spread);
    return { nodes: drawn.nodes, halos, points, spread };
  });

  // Pointing at a node lights it up in all four pictures.
  names.forEach((_, i) => {
    const marks = sides.flatMap(({ nodes, points }) => [nodes[i], points[i]]);
    const light = (isOn) => () => marks.forEach((mark) => mark.classList.toggle("lit", isOn));
    marks.forEach((mark) => Object.assign(mark, { onpointerenter: light(true), onpointerleave: light(false) }));
  });
  const alike = !Number.isFinite(graph.homophily) ? "" : ` ${graph.homophily}% of edges join two nodes of one class.`;
  byId("about").textContent = graph.about + alike;
  const present = graph.classes.map((_, label) => label).filter((label) => graph.labels.includes(label));
  byId("classes").replaceChildren(html("span", {},
    present.slice(0, CLASS_COLOURS.length).map((label) =>
      html("span", {}, html("span", { class: "swatch", style: `background: ${classColour(label)}` }), `class ${graph.classes[label]}`)),
    present.length > CLASS_COLOURS.length && html("span", {}, `and ${present.length - CLASS_COLOURS.length} more, in the same colours`),
    graph.labels.includes(-1) && html("span", {}, html("span", { class: "swatch", style: `background: ${classColour(-1)}` }), "no label")));
  pictures = { graph, radius, sides };
  buildIsta(graph);
}

function showModel(side) {
  const model = modelOn(side), snapshot = snapshotOn(side), { graph, radius } = pictures;
  const [before, after] = stagesOn(side)[DATA.depths.indexOf(state.depth)].map((one) => one?.scores.train);
  const warnings = [
    model.unconfirmed && "Finite differences do not confirm this model's backward pass, so do not trust its " +
      "gradients or its training. “minignn explain” shows the step at fault.",
    !snapshot && "At this depth the model's numbers overflow, so there is nothing to draw.",
    state.stage === STAGES[1] && after <= before && after < 100 &&
      `Training did not improve it: ${before}% on the training nodes before, ${after}% after.`,
    model.layers[DATA.depths.indexOf(state.depth)] !== state.depth &&
      "This model's depth cannot be set, so the slider does not change it.",
    snapshot?.layers.length === 0 && "This model does not call watch, so it has no curves by layer.",
  ].filter(Boolean);
  byId(`warning-${side}`).textContent = warnings.join(" ");
  byId(`warning-${side}`).hidden = !warnings.length;
  byId(`warning-${side}`).classList.toggle("bad", model.unconfirmed);
  byId(`equation-${side}`).textContent = model.equations[DATA.depths.indexOf(state.depth)];
  byId(`about-${side}`).textContent = model.about;
  byId(`settings-${side}`).textContent = `${model.name}: ${model.settings}`;
  byId(`pictures-${side}`).style.visibility = snapshot ? "" : "hidden";
  const { train, test } = snapshot?.scores ?? {};
  byId(`score-${side}`).replaceChildren(...(test === undefined ? [] :
    [html("b", {}, `${test}%`), ` of ${graph.sizes[0][1]} test nodes right; ${train}% of ${graph.sizes[0][0]} in training`]));
  if (!snapshot) return;

  const { halos, points, spread } = pictures.sides[side];
  // The area of a halo, outside its node, shows the value.
  snapshot.signal.forEach((percent, i) => halos[i].setAttribute("r", radius * Math.sqrt(0.55 ** 2 + 2.6 * percent / 100)));
  snapshot.points.forEach(([x, y], i) => {
    points[i].style.transform = `translate(${150 + x}px, ${112 - y}px)`;
    points[i].classList.toggle("wrong", graph.trains && graph.labels[i] >= 0 && snapshot.predicted[i] !== graph.labels[i]);
  });
  spread.textContent = snapshot.spread < 0.001 ? "QMS below 0.001" : `QMS ${snapshot.spread}`;
}

// ---- The four charts, which both models share.

function showCharts() {
  const graph = graphNow(), { depths } = DATA, depthIndex = depths.indexOf(state.depth);
  const curves = (make) => SIDES.flatMap((side) => make(side, snapshotOn(side)).map((curve) => ({ ...curve, side })));

  for (const side of SIDES) {
    for (const key of document.querySelectorAll(`.key .side-${side}`)) key.textContent = modelOn(side).name;
  }
  const depthAxis = {
    title: "layers", ticks: depths.map((depth) => [depth, depth]),
    place: (depth) => depths.indexOf(depth) / (depths.length - 1),
  };
  if (graph.trains) drawChart(byId("accuracy"), depthAxis, linearAxis("", 100, 25, "%"), curves((side) => [
    { xs: depths, ys: snapshotsOn(side).map((snapshot) => snapshot?.scores.train), kind: "dotted" },
    { xs: depths, ys: snapshotsOn(side).map((snapshot) => snapshot?.scores.test), kind: "marked" },
  ]), state.depth);

  const frequencyAxis = linearAxis("frequency (eigenvalue of L = I − P)", Math.max(...graph.eigenvalues) + 0.02, 0.5);
  drawChart(byId("filter"), frequencyAxis, linearAxis("", 100, 25, "%"), curves((side, snapshot) => [
    { xs: DATA.eigenvalues, ys: modelOn(side).filters?.[depthIndex] ?? [], kind: "line" },
    { xs: graph.eigenvalues, ys: snapshot?.gains ?? [], kind: "dots" },
  ]));

  const lastLayer = Math.max(state.depth, ...SIDES.flatMap((side) => snapshotOn(side)?.layers ?? []));
  const layerAxis = linearAxis("layer", lastLayer, Math.ceil(lastLayer / 4));
  const byLayer = (name) => curves((_, snapshot) =>
    snapshot ? [{ xs: snapshot.layers, ys: snapshot[name], kind: state.depth > 8 ? "line" : "marked" }] : []);
  drawChart(byId("smoothness"), layerAxis, linearAxis("", 0.8, 0.2), byLayer("qms"));

  // One scale serves every depth, so that dragging the slider shows the gradient shrink.
  const gradients = SIDES.flatMap(snapshotsOn).flatMap((snapshot) => snapshot?.gradient ?? []);
  if (graph.trains) drawChart(byId("gradient"), layerAxis, logAxis("", gradients), byLayer("gradient"));
}

// ---- The controls

// A question's answer holds for its own view, so it closes when the view leaves that.
function openQuestion() {
  const asked = DATA.questions.find((one) => one.question === state.question);
  const view = { ...COMPARISON, ...asked?.view };
  return Object.keys(view).every((name) => asked?.free.includes(name) || view[name] === state[name]) ? asked : undefined;
}

function show(changes) {
  const before = { ...state };
  Object.assign(state, changes);
  const graph = graphNow(), models = SIDES.map(modelOn), asked = openQuestion();
  state.question = asked?.question ?? "";
  if (!graph.trains) state.stage = STAGES[0];
  if (state.node >= graph.names.length) state.node = 0;

  const isNew = pictures?.graph !== graph;
  if (isNew) buildPictures(graph);
  if (isNew || Object.keys(COMPARISON).some((name) => state[name] !== before[name])) {
    SIDES.forEach(showModel);
    showCharts();
  }
  if (isNew || ["activation", "layer", "node"].some((name) => state[name] !== before[name])) showIsta(graph, state);

  Object.assign(byId("look"), { textContent: asked?.answer ?? "", hidden: !asked });
  for (const button of byId("tour").children) button.setAttribute("aria-pressed", button.textContent === state.question);
  for (const [id, name] of Object.entries(MENUS)) byId(id).value = state[name];
  const inUse = {
    stage: graph.trains, activation: true,
    alpha: models.some((m) => m.alpha !== null), lambda: models.some((m) => m.lam !== null),
  };
  for (const name of Object.keys(inUse)) {
    byId(name).querySelectorAll("button").forEach((button, i) => {
      button.setAttribute("aria-pressed", OPTIONS[name][i] === state[name]);
      button.disabled = !inUse[name];
    });
  }
  const layers = `${state.depth} layer${state.depth > 1 ? "s" : ""}`;
  byId("depth").value = DATA.depths.indexOf(state.depth);
  byId("depth").setAttribute("aria-valuetext", layers);
  byId("layers").textContent = layers;

  // The address holds the whole view, so it can be bookmarked or sent to someone.
  if (location.protocol !== "about:") history.replaceState(null, "", `#${new URLSearchParams(state)}`);
}

function showAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  show(Object.fromEntries(Object.entries(OPTIONS).map(([name, options]) =>
    [name, options.find((option) => String(option) === asked.get(name)) ?? START[name]])));
}

const MENUS = { "graph-menu": "graph", "ista-graph": "graph", "model-0": "first", "model-1": "second" };
for (const [id, name] of Object.entries(MENUS)) {
  byId(id).append(...OPTIONS[name].map((option) => html("option", { value: option }, option)));
  byId(id).addEventListener("change", (event) => show({ [name]: event.target.value }));
}
for (const [name, symbol] of Object.entries({ stage: "", alpha: "α", lambda: "λ", activation: "σ" })) {
  byId(name).title = byId(name).getAttribute("aria-label");
  byId(name).append(html("span", { class: "equation" }, symbol),
    ...OPTIONS[name].map((option) => html("button", { onclick: () => show({ [name]: option }) }, option)));
}
byId("alpha").hidden = byId("lambda").hidden = DATA.models.every((model) => model.alpha === null);
byId("depth").addEventListener("input", (event) => show({ depth: DATA.depths[event.target.value] }));
byId("ista-layer").addEventListener("input", (event) => show({ layer: +event.target.value }));
byId("ista-node").addEventListener("change", (event) => show({ node: +event.target.value }));
const stopPlaying = playable(byId("play"), byId("depth"), 900);
playable(byId("play-layers"), byId("ista-layer"), 450);

for (const { question, view } of DATA.questions) {
  const ask = () => {
    stopPlaying();
    show(state.question === question ? { question: "" } : { ...COMPARISON, ...view, question });
  };
  byId("tour").append(html("button", { onclick: ask }, question));
}
window.addEventListener("hashchange", showAddress);
showAddress();
