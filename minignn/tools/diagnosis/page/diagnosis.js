// The embeddings, under a slider over the layers.

const colourOf = (label) => (label < 0 ? "#BBBBBB" : PALETTE[label % PALETTE.length]);
const classOf = (label) => DATA.classes[label] ?? "unlabelled";

// Labelled nodes are drawn last, so that they lie on top.
const dots = DATA.labels.map((label, i) =>
  svg("circle", { r: DATA.ids.length < 200 ? 28 : 12, fill: colourOf(label), stroke: colourOf(label) },
    svg("title", {}, `${DATA.ids[i]}: ${classOf(label)}`)));
byId("cloud").append(...dots.filter((_, i) => DATA.labels[i] < 0), ...dots.filter((_, i) => DATA.labels[i] >= 0));

for (const label of [...new Set(DATA.labels)].sort((a, b) => a - b)) {
  const swatch = html("span", { class: "swatch", style: `background: ${colourOf(label)}` });
  byId("key").append(html("span", {}, swatch, classOf(label)));
}

function showLayer() {
  const { caption, points, far } = DATA.frames[byId("slider").value];
  byId("layer").textContent = caption;
  dots.forEach((dot, i) => fill(dot, { cx: points[i][0], cy: -points[i][1], class: "near" }, []));
  for (const i of far) dots[i].setAttribute("class", "far");
}

byId("slider").max = DATA.frames.length - 1;
byId("slider").addEventListener("input", showLayer);
showLayer();
