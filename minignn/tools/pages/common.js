// What the pages share: making elements, colouring values, and drawing a graph.

// The colours of the figures, which colour-blind readers can tell apart.
const PALETTE = ["#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#332288", "#999933"];

const byId = (id) => document.getElementById(id);

// html("td", {class: "number", onclick: f}, "text", child). Strings always become text, never tags.
function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

// Blue at -scale, white at 0 and orange at +scale.
function signedColour(value, scale) {
  const share = Math.min(Math.abs(value) / scale, 1) || 0;
  const full = value < 0 ? [0, 114, 178] : [213, 94, 0];
  return `rgb(${full.map((channel) => Math.round(255 + share * (channel - 255)))})`;
}

// Draw a graph in an <svg>, and return its elements, to be coloured with `paint`.
// positions: [x, y] for each node, in any units, with y upwards. edges: [i, j] for each edge.
// names: shown when the pointer rests on a node. labels: written on the nodes.
function drawGraph(target, { positions, edges, names, labels, radius = 7, width = 400, height = 300 }) {
  const margin = radius + 6;
  const stretch = (axis, from, to) => {
    const values = positions.map((position) => position[axis]);
    const low = Math.min(...values), span = Math.max(...values) - low;
    return values.map((value) => from + (to - from) * (span ? (value - low) / span : 0.5));
  };
  const x = stretch(0, margin, width - margin), y = stretch(1, height - margin, margin);
  const lines = edges.map(([i, j]) => svg("line", { class: "edge", x1: x[i], y1: y[i], x2: x[j], y2: y[j] }));
  const nodes = positions.map((_, i) =>
    svg("circle", { class: "node", cx: x[i], cy: y[i], r: radius }, names && svg("title", {}, names[i])));
  const texts = (labels ?? []).map((label, i) => svg("text", { class: "node-label", x: x[i], y: y[i] }, label));
  target.setAttribute("viewBox", `0 0 ${width} ${height}`);
  target.classList.add("graph");
  target.replaceChildren(...lines, ...nodes, ...texts);
  const paint = (colours) => nodes.forEach((node, i) => (node.style.fill = colours[i]));
  return { nodes, edges: lines, labels: texts, x, y, paint };
}

// In a notebook the page sits in a frame, which we keep as tall as the page.
if (window.frameElement) {
  document.documentElement.classList.add("framed");
  const fit = () => (window.frameElement.style.height = `${document.body.offsetHeight + 2}px`);
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(document.body);
}
