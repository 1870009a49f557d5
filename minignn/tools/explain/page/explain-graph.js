// The drawn graph. Each node shows its row of a matrix, and arrows show where an entry came from.

function makePicture(target, onChoose) {
  const { positions, edges, names, classes } = DATA.graph;
  const radius = names.length > 6 ? 14 : 20, margin = 30;
  const width = 290, height = names.length > 5 ? 240 : 170;
  const { x, y } = drawGraph(target, { positions, edges: [], radius, width, height });
  target.setAttribute("viewBox", [-margin, -margin, width + 2 * margin, height + 2 * margin]);

  const has = (i, j) => edges.some(([a, b]) => a === i && b === j);
  const areJoined = (i, j) => has(i, j) || has(j, i);
  const isDirected = edges.some(([i, j]) => !has(j, i));
  const bearing = (i, j) => Math.atan2(y[j] - y[i], x[j] - x[i]);
  const from = (i, angle, distance) => [x[i] + distance * Math.cos(angle), y[i] + distance * Math.sin(angle)];

  // The middle of the widest gap between a node's edges, where its loop and its class can go.
  function outwards(i) {
    const neighbours = [...names.keys()].filter((j) => areJoined(i, j));
    const angles = neighbours.map((j) => bearing(i, j)).sort((a, b) => a - b);
    const gaps = angles.map((angle, k) => [(angles[k + 1] ?? angles[0] + 2 * Math.PI) - angle, angle]);
    const [widest, start] = gaps.sort((a, b) => b[0] - a[0])[0] ?? [0, -Math.PI / 2];
    return start + widest / 2;
  }

  // A curve ends at its tip, which it reaches from the direction `back`.
  function loop(i) {
    const angle = outwards(i), tip = from(i, angle + 0.5, radius + 1);
    const pulls = [-0.65, 0.65].map((turn) => from(i, angle + turn, radius + 42));
    const path = `M${from(i, angle - 0.5, radius)} C${pulls.join(" ")} ${tip}`;
    return { path, tip, back: angle + 0.6, middle: from(i, angle, radius + 28) };
  }

  function curve(j, i, bend) {
    const angle = bearing(j, i), half = Math.hypot(x[i] - x[j], y[i] - y[j]) / 2;
    const back = angle + Math.PI + bend, tip = from(i, back, radius + 1);
    const path = `M${from(j, angle - bend, radius)} Q${from(j, angle - bend, half / Math.cos(bend))} ${tip}`;
    return { path, tip, back, middle: from(j, angle - 0.65 * bend, 0.85 * half) };
  }

  function arrow(j, i, { role, label, colour, bend = 0, head = true }) {
    const { path, tip, back, middle } = i === j ? loop(i) : curve(j, i, bend);
    const barb = (turn) => [tip[0] + 10 * Math.cos(back + turn), tip[1] + 10 * Math.sin(back + turn)];
    return svg("g", { class: role, style: colour && `color: ${colour}`, "data-edge": `${j}-${i}` },
      svg("path", { d: path }),
      head && svg("polygon", { points: `${tip} ${barb(0.42)} ${barb(-0.42)}` }),
      label && svg("text", { x: middle[0], y: middle[1] }, minus(label)));
  }

  // A disc in upright stripes, one for each entry of the node's row.
  function disc(i, array, isHidden, { role, hasLoop }) {
    const columns = array && kindOfRows(array) === "node" ? array.columns : 0, shown = upTo(columns, DATA.most.columns);
    const stripe = 2 * radius / shown.length, aside = outwards(i) + (hasLoop ? 1.25 : 0);
    const stripes = shown.map((column) => i * columns + column).map((entry, k) => svg("rect", {
      x: k * stripe - radius, y: -radius, width: stripe, height: 2 * radius,
      fill: isHidden(entry) ? "#fff" : signedColour(array.shades[entry], 1.1),
      onclick: () => onChoose(entry),
    }));
    const tag = { class: "class", x: (radius + 24) * Math.cos(aside), y: (radius + 11) * Math.sin(aside) };
    const brief = (text) => (text.length > 9 ? `${text.slice(0, 8)}…` : text);
    return svg("g", { class: `disc ${role}`, transform: `translate(${x[i]} ${y[i]})`, "data-node": i },
      svg("title", {}, names[i], i in classes && `, class ${classes[i]}`),
      svg("circle", { r: radius, fill: "#fff" }),
      svg("g", { "clip-path": "url(#disc)" }, stripes),
      svg("circle", { class: "rim", r: radius }),
      svg("text", { class: names[i].length > 3 && "long" }, brief(names[i])),
      i in classes && svg("text", tag, `class ${brief(classes[i])}`));
  }

  // Where an entry is in the graph: [i] at a node, [i, j] on an edge, or [] if it is in neither.
  function placeOf({ card, entry }) {
    const array = arrayOf(card), row = Math.floor(entry / array.columns);
    return { node: [row], edge: DATA.edges[row] }[kindOfRows(array)] ?? [];
  }

  // Arrows to the chosen node from those that it came from. None if it came from itself alone.
  function flows(at, terms) {
    const weights = names.map((_, j) => terms.filter((term) => placeOf(term).join() === `${j}`));
    const sources = [...names.keys()].filter((j) => weights[j].length);
    if (at == null || sources.every((j) => j === at)) return [];
    return sources.map((j) => arrow(j, at, {
      role: "flow",
      label: weights[j].length === 1 && weights[j][0].weight,
      bend: areJoined(at, j) ? 0 : 0.45,
    }));
  }

  // A matrix with a row for each edge, such as GAT's attention, colours the edges.
  function valuedEdges(card, isHidden, chosen, at) {
    const array = arrayOf(card), column = chosen?.card === card ? chosen.entry % array.columns : 0;
    return DATA.edges.map(([i, j], row) => {
      const entry = row * array.columns + column, isShown = !isHidden(entry);
      return arrow(j, i, {
        role: "valued",
        colour: isShown && signedColour(array.shades[entry], 1),
        label: isShown && (at == null || i === at) && array.text[entry],
        bend: has(j, i) ? 0.3 : 0,
      });
    });
  }

  function draw(card, isHidden, chosen, causes) {
    const array = card && arrayOf(card), [at] = chosen ? placeOf(chosen) : [];
    const isOnEdges = Boolean(array) && kindOfRows(array) === "edge";
    const traced = isOnEdges ? [] : flows(at, causes);
    const isTraced = (j, i) => traced.some((line) => line.dataset.edge === `${j}-${i}`);
    const wires = edges.filter(([i, j]) => !isTraced(i, j) && !isTraced(j, i))
      .map(([i, j]) => arrow(j, i, { role: "wire", head: isDirected }));
    const look = (i) => ({
      role: i === at ? "chosen" : causes.some((cause) => placeOf(cause).includes(i)) ? "cause" : "",
      hasLoop: isOnEdges || isTraced(i, i),
    });
    target.replaceChildren(
      svg("clipPath", { id: "disc" }, svg("circle", { r: radius })),
      ...(isOnEdges ? valuedEdges(card, isHidden, chosen, at) : wires),
      ...traced,
      ...names.map((_, i) => disc(i, array, isHidden, look(i))));
  }

  return { draw, isDirected };
}
