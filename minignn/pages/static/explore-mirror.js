// The panel in which ISTA steps beside the GCNII layer that mirrors it.

const mirrorValues = [DATA.mirror.truth, DATA.mirror.steps.map((step) => [step.ista, step.gcnii])].flat(Infinity);
const mirrorScale = Math.max(...mirrorValues.map(Math.abs));

// A bar for each entry of a vector, with rings at the entries of `truth` that are not 0.
function drawBars(target, values, truth = []) {
  const x = (i) => (240 * (i + 0.5)) / values.length, y = (value) => 50 - (43 * value) / mirrorScale;
  target.setAttribute("viewBox", "0 0 240 100");
  target.replaceChildren(svg("g", {},
    svg("rect", { class: "ground", width: 240, height: 100, rx: 6 }),
    svg("line", { class: "rule", x1: 0, x2: 240, y1: 50, y2: 50 }),
    values.map((value, i) => svg("line", { class: "bar", x1: x(i), x2: x(i), y1: 50, y2: y(value) }, svg("title", {}, value))),
    truth.map((value, i) => value !== 0 && svg("circle", { class: "truth", cx: x(i), cy: y(value), r: 4 }))));
}

function showMirror() {
  const number = +byId("ista-step").value, step = DATA.mirror.steps[number - 1];
  for (const row of ["ista", "gcnii"]) {
    step[row].forEach((values, i) => drawBars(byId(`${row}-${i}`), values, i === 3 ? DATA.mirror.truth : []));
  }
  byId("step-number").textContent = `step ${number}`;
  const gap = step.difference ? `differ by at most ${step.difference.toExponential(0)}` : "are equal";
  byId("agreement").textContent = `After step ${number} the two results ${gap}. ` +
    `${step.nonzero} entries are not 0, and ISTA's objective has fallen to ${step.objective}.`;
}

byId("ista-step").addEventListener("input", showMirror);
playable(byId("play-steps"), byId("ista-step"), 120);
showMirror();
