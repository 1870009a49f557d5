// The panel in which GCNII's layer takes steps of ISTA on the chosen graph.

const ISTA_PICTURES = ["input", "start", "propagate", "residual", "map", "threshold"];
let istaPictures = null;

const signed = (value) => (value === 0 ? "0" : value.toFixed(3).replace("-", "−"));

function buildIsta({ positions, edges, names }) {
  const radius = Math.min(10, 62 / Math.sqrt(names.length));
  istaPictures = ISTA_PICTURES.map((name) => {
    const target = byId(`ista-${name}`);
    const drawn = drawGraph(target, { positions, edges, radius, width: 240, height: 200 });
    drawn.nodes.forEach((node, i) => node.addEventListener("click", () => show({ node: i })));
    const ring = target.appendChild(svg("circle", { class: "source", r: radius + 2 }));
    return { ...drawn, name, radius, ring };
  });
  byId("ista-node").replaceChildren(...names.map((name, i) => html("option", { value: i }, `node ${name}`)));
}

function showIsta(graph, { activation, layer, node }) {
  const chosen = DATA.ista.activations.findIndex((one) => one.name === activation);
  const { formula, problem, theta, non_negative } = DATA.ista.activations[chosen];
  const { signals, stages, energies, least, zeros, differences } = graph.ista.descents[chosen];
  const before = signals[layer - 1], after = signals[layer];
  const snapped = after.map((value, i) => value === 0 && before[i] !== 0);

  // One scale serves every picture and every layer.
  const scale = Math.max(...graph.ista.input.map(Math.abs));
  [graph.ista.input, before, ...stages[layer - 1], after].forEach((values, picture) => {
    const { name, nodes, x, y, radius, ring } = istaPictures[picture];
    values.forEach((value, i) => {
      const strength = Math.min(Math.sqrt(Math.abs(value) / scale), 1);
      nodes[i].style.fill = signedColour(Math.sign(value) * (0.25 + 0.75 * strength), 1);
      nodes[i].setAttribute("r", radius * (0.4 + 0.6 * strength));
      nodes[i].classList.toggle("zero", value === 0);
      nodes[i].classList.toggle("snapped", name === "threshold" && snapped[i]);
    });
    fill(ring, { cx: x[node], cy: y[node] }, []);
    byId(`value-${name}`).textContent = signed(values[node]);
  });

  const xs = range(energies.length), layerAxis = linearAxis("layer", DATA.ista.layers, 6);
  const soFar = (ys) => [
    { xs, ys, side: "later", kind: "line" },
    { xs: xs.slice(0, layer + 1), ys, side: "ista", kind: "marked" },
  ];
  const floor = { xs, ys: xs.map(() => least), side: "least", kind: "dotted" };
  drawChart(byId("energy"), layerAxis, fittedAxis("", [least, ...energies]), [floor, ...soFar(energies)], layer);
  drawChart(byId("zeros"), layerAxis, fittedAxis("", [0, 4, ...zeros]), soFar(zeros), layer);

  byId("ista-layer").value = layer;
  byId("ista-node").value = node;
  byId("layer-number").textContent = `layer ${layer}`;
  byId("sigma").textContent = `H ← ${formula}`;
  byId("problem").textContent = `With this σ the layers approach the solution of ${problem}, and θ = ${theta}. ` +
    `They start from H₀${non_negative ? ", with its negative entries set to 0" : ""}.`;
  const gap = differences[layer - 1], number = (value) => value.toFixed(4).replace("-", "−");
  byId("agreement").textContent =
    `Layer ${layer} takes the energy from ${number(energies[layer - 1])} to ${number(energies[layer])}; ` +
    `the minimum is ${number(least)}. Entries that are exactly 0: ${zeros[layer]} of ${after.length}, ` +
    `including ${snapped.filter(Boolean).length} that were not before. ISTA itself, run on B and y, ` +
    `has the same numbers at step ${layer}${gap ? `, to within ${gap.toExponential(0)}` : ""}.`;
}
