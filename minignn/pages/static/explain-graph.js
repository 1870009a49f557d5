// The drawn graph. Each node shows its row of a matrix, and arrows show where an entry came from.

function makePicture(target, onChoose) {
  const { positions, edges, names, classes } = DATA.graph;
  const radius = positions.length > 8 ? 15 : 20, margin = 30, width = 290, height = 170;
  const { x, y } = drawGraph(target, { positions, edges: [], radius, width, height });
  target.setAttribute("viewBox", `${-margin} ${-margin} ${width + 2 * margin} ${height + 2 * margin}`);
  const has = (i, j) => edges.some(([a, b]) => a === i && b === j);
  const isDirected = edges.some(([i, j]) => !has(j, i));

  // The middle of the widest gap between a node's edges, where its loop and its class can go.
  function outwards(i) {
    const neighbours = [...names.keys()].filter((j) => has(i, j) || has(j, i));
    const angles = neighbours.map((j) => Math.atan2(y[j] - y[i], x[j] - x[i])).sort((a, b) => a - b);
    const gaps = angles.map((angle, k) => [(angles[k + 1] ?? angles[0] + 2 * Math.PI) - angle, angle]);
    const [widest, start] = gaps.sort((a, b) => b[0] - a[0])[0] ?? [0, -Math.PI / 2];
    return start + widest / 2;
  }

  const from = (i, angle, distance) => [x[i] + distance * Math.cos(angle), y[i] + distance * Math.sin(angle)];

  // A line from node j to node i, with a head and a label. From a node to itself it is a loop.
  function arrow(j, i, { role, label, bend = 0, head = true, colour }) {
    const angle = i === j ? outwards(i) : Math.atan2(y[i] - y[j], x[i] - x[j]);
    let path, tip, back, middle;
    if (i === j) {
      tip = from(i, angle + 0.5, radius + 1);
      back = angle + 0.6;
      middle = from(i, angle, radius + 30);
      path = `M${from(i, angle - 0.5, radius)} C${from(i, angle - 0.65, radius + 42)} ${from(i, angle + 0.65, radius + 42)} ${tip}`;
    } else {
      const length = Math.hypot(x[i] - x[j], y[i] - y[j]);
      back = angle + Math.PI + bend;
      tip = from(i, back, radius + 1);
      middle = from(j, angle - bend * 0.65, length / 2);
      path = `M${from(j, angle - bend, radius)} Q${from(j, angle - bend, length / 2 / Math.cos(bend))} ${tip}`;
    }
    const barb = (turn) => [tip[0] + 10 * Math.cos(back + turn), tip[1] + 10 * Math.sin(back + turn)];
    return svg("g", { class: role, style: colour && `color: ${colour}`, "data-edge": `${j}-${i}` },
      svg("path", { d: path }),
      head && svg("polygon", { points: `${tip} ${barb(0.42)} ${barb(-0.42)}` }),
      label && svg("text", { x: middle[0], y: middle[1] }, label));
  }

  // A disc in upright stripes, one for each entry of the node's row.
  function node(i, array, isHidden, role, hasLoop) {
    const columns = array?.byNode ? columnsOf(array) : 0, count = Math.min(columns, DATA.most.columns);
    const stripes = [...Array(count).keys()].map((c) => svg("rect", {
      x: radius * (2 * c / count - 1), y: -radius, width: 2 * radius / count, height: 2 * radius,
      fill: isHidden(i * columns + c) ? "#fff" : signedColour(array.shades[i * columns + c], 1),
      onclick: () => onChoose(i * columns + c),
    }));
    const aside = outwards(i) + (hasLoop ? 1.25 : 0);
    return svg("g", { class: `disc ${role}`, transform: `translate(${x[i]} ${y[i]})`, "data-node": i },
      svg("title", {}, names[i]), svg("circle", { r: radius, fill: "#fff" }),
      svg("g", { "clip-path": "url(#disc)" }, stripes), svg("circle", { class: "rim", r: radius }),
      svg("text", { class: "name" }, names[i].length > 8 ? `${names[i].slice(0, 7)}…` : names[i]),
      i in classes && svg("text", { class: "class", x: (radius + 24) * Math.cos(aside), y: (radius + 11) * Math.sin(aside) }, `class ${classes[i]}`));
  }

  // Where an entry is in the graph: [i] at a node, [i, j] on an edge, or [] if it is in neither.
  function placeOf(card, entry) {
    const array = arrayOf(card), row = Math.floor(entry / columnsOf(array));
    return array.byNode ? [row] : array.edges?.[row] ?? [];
  }

  function draw(card, isHidden, chosen, terms) {
    const array = card && arrayOf(card);
    const [at, gatheredFrom] = chosen ? placeOf(chosen.card, chosen.entry) : [];
    const causes = new Set(), flows = new Map();
    const summed = terms.filter((term) => term.isSummed);
    for (const term of summed.length ? summed : terms) {
      const [i, j] = placeOf(term.card, term.entry);
      causes.add(i);
      const ends = j != null ? [j, i] : i != null && at != null && gatheredFrom == null && [i, at];
      if (ends) flows.set(`${ends}`, { ends, weights: [...(flows.get(`${ends}`)?.weights ?? []), term.weight] });
    }
    const staysHome = [...flows.values()].every(({ ends: [j, i] }) => i === j);

    const lines = array?.edges
      ? array.edges.map(([i, j], row) => {
        const entry = row * columnsOf(array) + (chosen?.card === card ? chosen.entry % columnsOf(array) : 0);
        const colour = isHidden(entry) ? "" : signedColour(array.shades[entry], 1);
        const label = !isHidden(entry) && (!chosen || i === at) && minus(array.text[entry]);
        return arrow(j, i, { role: "valued", colour, label, bend: has(j, i) ? 0.3 : 0 });
      })
      : edges.map(([i, j]) => arrow(j, i, { role: "wire", head: isDirected }));
    const traced = array?.edges || staysHome ? [] : [...flows.values()].map(({ ends: [j, i], weights }) =>
      arrow(j, i, { role: "flow", label: weights.length === 1 && minus(weights[0]), bend: has(i, j) || has(j, i) ? 0 : 0.45 }));
    const covered = new Set(traced.map((line) => line.dataset.edge.split("-").reverse().join("-")));
    target.replaceChildren(
      svg("clipPath", { id: "disc" }, svg("circle", { r: radius })),
      ...lines.filter((line) => !covered.has(line.dataset.edge)), ...traced,
      ...names.map((_, i) => node(i, array, isHidden, i === at ? "chosen" : causes.has(i) ? "cause" : "",
        Boolean(array?.edges) || covered.has(`${i}-${i}`))));
  }

  return { draw, isDirected };
}
