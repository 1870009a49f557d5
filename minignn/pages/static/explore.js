// The explorer: the controls choose among the snapshots in DATA.results, and the panels show them.

const SIDES = [0, 1];
const CLASS_COLOURS = ["#009E73", "#7B3FA0", "#E6A700", "#CC79A7", "#56B4E9", "#8C510A", "#332288", "#999933"];
const MODEL_NAMES = [...new Set(DATA.models.map((model) => model.name))];
const GRAPH_NAMES = DATA.graphs.map((graph) => graph.name);
const STAGES = ["before training", "after training"];

// What the controls may be set to, and what they are set to now.
const OPTIONS = {
  graph: GRAPH_NAMES, first: MODEL_NAMES, second: MODEL_NAMES,
  depth: DATA.depths, stage: STAGES, alpha: DATA.alphas, lambda: DATA.lambdas,
};
const START = {
  graph: GRAPH_NAMES[0], first: MODEL_NAMES[0], second: MODEL_NAMES[1],
  depth: 32, stage: STAGES[1], alpha: 0.1, lambda: 0.5,
};
const state = { ...START };

// Each question sets the controls to where its answer can be seen, and says where to look.
const TOUR = [
  {
    question: "What is over-smoothing?",
    view: { graph: "homophilous blocks", first: "SGC", second: "APPNP", depth: 64 },
    look: "Press Play. In both models a layer only propagates. Watch SGC's signal spread until it forgets where it " +
      "began, and its embeddings run together. APPNP adds H₀ back at every step.",
  },
  {
    question: "Smoothing, or a bad start?",
    view: { graph: "barbell", first: "GCN", second: "GCN, identity start", depth: 64 },
    look: "These two have the same layers on the same graph, and differ only in their first weights. " +
      "Compare their accuracy, then their gradients before training.",
  },
  {
    question: "What does α do?",
    view: { graph: "grid", first: "SGC", second: "GCNII", depth: 64 },
    look: "Change α, the share of H₀ that each GCNII layer adds back. Watch how far the signal " +
      "travels, and how much of the rough frequencies passes.",
  },
  {
    question: "When does the graph hurt?",
    view: { graph: "heterophilous blocks", first: "GCN", second: "MLP", depth: 2 },
    look: "Here most of a node's neighbours are of another class, and the MLP ignores them. " +
      "Then choose the homophilous blocks, which have the same features.",
  },
];

const graphNow = () => DATA.graphs[GRAPH_NAMES.indexOf(state.graph)];

function modelOn(side) {
  return DATA.models.find((model) => model.name === [state.first, state.second][side] &&
    (model.alpha ?? state.alpha) === state.alpha && (model.lam ?? state.lambda) === state.lambda);
}

// A model's snapshots on this graph at this stage, one for each depth. A failed one is null.
function snapshotsOn(side) {
  const byDepth = DATA.results[GRAPH_NAMES.indexOf(state.graph)][DATA.models.indexOf(modelOn(side))];
  return byDepth.map((stages) => stages[STAGES.indexOf(state.stage)]);
}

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
    target.append(svg("circle", { class: "source", cx: drawn.x[graph.source], cy: drawn.y[graph.source], r: radius + 4 }));
    const points = names.map((name, i) =>
      svg("circle", { class: "point", r: 0.65 * radius, color: classColour(graph.labels[i]) }, svg("title", {}, name)));
    const spread = svg("text", { x: 292, y: 222, "text-anchor": "end", class: "spread" });
    byId(`points-${side}`).setAttribute("viewBox", "0 0 300 230");
    byId(`points-${side}`).replaceChildren(svg("rect", { class: "ground", width: 300, height: 230, rx: 8 }), ...points, spread);
    return { nodes: drawn.nodes, points, spread };
  });

  // Pointing at a node lights it up in all four pictures.
  names.forEach((_, i) => {
    const marks = sides.flatMap(({ nodes, points }) => [nodes[i], points[i]]);
    const light = (isOn) => () => marks.forEach((mark) => mark.classList.toggle("lit", isOn));
    marks.forEach((mark) => Object.assign(mark, { onpointerenter: light(true), onpointerleave: light(false) }));
  });
  const alike = Number.isNaN(graph.homophily) ? "" : ` ${graph.homophily}% of edges join a class to itself.`;
  byId("about").textContent = graph.about + alike;
  const present = graph.classes.map((_, label) => label).filter((label) => graph.labels.includes(label));
  byId("classes").replaceChildren(html("span", {},
    present.slice(0, CLASS_COLOURS.length).map((label) =>
      html("span", {}, html("span", { class: "swatch", style: `background: ${classColour(label)}` }), graph.classes[label])),
    present.length > CLASS_COLOURS.length && html("span", {}, `and ${present.length - CLASS_COLOURS.length} more, in the same colours`),
    graph.trains && html("span", {}, html("span", { class: "swatch hollow" }), "wrongly classed")));
  byId("split").textContent = graph.sizes.map(([train, val, test]) =>
    `This graph has ${train} training, ${val} validation and ${test} test nodes.`).join("");
  pictures = { graph, radius, sides };
}

function showModel(side) {
  const model = modelOn(side), snapshot = snapshotOn(side), { graph, radius } = pictures;
  const warnings = [
    model.unconfirmed && "Finite differences do not confirm this model's backward pass, so do not trust its " +
      "gradients or its training. “minignn explain” shows the step at fault.",
    !snapshot && "At this depth the model's numbers overflow, so there is nothing to draw.",
    snapshot?.layers.length === 0 && "This model does not call watch, so it has no curves by layer.",
  ].filter(Boolean);
  byId(`warning-${side}`).textContent = warnings.join(" ");
  byId(`warning-${side}`).hidden = !warnings.length;
  byId(`equation-${side}`).textContent = model.equation;
  byId(`settings-${side}`).textContent = `${model.name}: ${model.settings}`;
  byId(`pictures-${side}`).style.visibility = snapshot ? "" : "hidden";
  const { train, test } = snapshot?.scores ?? {};
  byId(`score-${side}`).replaceChildren(...(test === undefined ? [] :
    [html("b", {}, `${test}%`), ` right on test nodes, ${train}% on training`]));
  if (!snapshot) return;

  const { nodes, points, spread } = pictures.sides[side];
  snapshot.signal.forEach((percent, i) => {
    const strength = Math.sqrt(percent / 100);  // a disc's area shows the value
    nodes[i].style.fill = `color-mix(in srgb, var(--side) ${100 * strength}%, white)`;
    nodes[i].setAttribute("r", radius * (0.4 + 0.7 * strength));
  });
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

  const depthAxis = {
    title: "layers", ticks: depths.map((depth) => [depth, depth]),
    place: (depth) => depths.indexOf(depth) / (depths.length - 1),
  };
  drawChart(byId("accuracy"), depthAxis, linearAxis("", 100, 25, "%"), curves((side) => [
    { xs: depths, ys: snapshotsOn(side).map((snapshot) => snapshot?.scores.train), kind: "dotted" },
    { xs: depths, ys: snapshotsOn(side).map((snapshot) => snapshot?.scores.test), kind: "marked" },
  ]), state.depth);

  const frequencyAxis = linearAxis("eigenvalue of L, from smooth to rough", Math.max(...graph.eigenvalues) + 0.02, 0.5);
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
  drawChart(byId("gradient"), layerAxis, logAxis("", gradients), byLayer("gradient"));
}

// ---- The controls

function show(changes) {
  Object.assign(state, changes);
  const graph = graphNow(), models = SIDES.map(modelOn);
  if (!graph.trains) state.stage = STAGES[0];
  if (pictures?.graph !== graph) buildPictures(graph);
  SIDES.forEach(showModel);
  showCharts();

  for (const [id, name] of Object.entries(MENUS)) byId(id).value = state[name];
  const inUse = { stage: graph.trains, alpha: models.some((m) => m.alpha !== null), lambda: models.some((m) => m.lam !== null) };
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

  // The address holds the settings, so a view can be bookmarked or sent to someone.
  if (location.protocol !== "about:") history.replaceState(null, "", `#${new URLSearchParams(state)}`);
}

function showAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  show(Object.fromEntries(Object.entries(OPTIONS).map(([name, options]) =>
    [name, options.find((option) => String(option) === asked.get(name)) ?? START[name]])));
}

const MENUS = { "graph-menu": "graph", "model-0": "first", "model-1": "second" };
for (const [id, name] of Object.entries(MENUS)) {
  byId(id).append(...OPTIONS[name].map((option) => html("option", { value: option }, option)));
  byId(id).addEventListener("change", (event) => show({ [name]: event.target.value }));
}
for (const [name, symbol] of Object.entries({ stage: "", alpha: "α", lambda: "λ" })) {
  byId(name).hidden = name !== "stage" && DATA.models.every((model) => model.alpha === null);
  byId(name).title = byId(name).getAttribute("aria-label");
  byId(name).append(html("span", { class: "equation" }, symbol),
    ...OPTIONS[name].map((option) => html("button", { onclick: () => show({ [name]: option }) }, option)));
}
byId("depth").addEventListener("input", (event) => show({ depth: DATA.depths[event.target.value] }));
const stopPlaying = playable(byId("play"), byId("depth"), 900);

// A question stays open until it is pressed again, or another is.
function ask(button, { view, look }) {
  const opens = button.getAttribute("aria-pressed") === "false";
  for (const other of byId("tour").children) other.setAttribute("aria-pressed", opens && other === button);
  Object.assign(byId("look"), { textContent: look, hidden: !opens });
  stopPlaying();
  if (opens) show({ ...START, ...view });
}

for (const stop of TOUR) {
  if (Object.entries(stop.view).every(([name, value]) => OPTIONS[name].includes(value))) {
    byId("tour").append(html("button", { "aria-pressed": "false", onclick: (event) => ask(event.target, stop) }, stop.question));
  }
}
window.addEventListener("hashchange", showAddress);
showAddress();
