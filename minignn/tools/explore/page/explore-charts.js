// Small line charts, and a button that plays a slider.

// An axis says where a value lies, from 0 to 1, and lists its ticks as [value, label].
function linearAxis(title, high, step, unit = "") {
  const ticks = [];
  for (let i = 0; i * step <= high + 1e-9; i++) ticks.push([i * step, +(i * step).toFixed(2) + unit]);
  return { title, ticks, place: (value) => value / high };
}

// An axis with round ticks that takes in all the values.
function fittedAxis(title, values) {
  const least = Math.min(...values), most = Math.max(...values), span = most - least || 1;
  const power = 10 ** Math.floor(Math.log10(span / 4));
  const step = power * [1, 2, 5, 10].find((times) => span / (times * power) <= 4);
  const low = step * Math.floor(least / step), high = step * Math.ceil((least + span) / step);
  const ticks = [];
  for (let value = low; value < high + step / 2; value += step) ticks.push([value, String(+value.toFixed(8)).replace("-", "−")]);
  return { title, ticks, place: (value) => (value - low) / (high - low) };
}

// Powers of ten that take in all the positive values.
function logAxis(title, values) {
  const powers = values.filter((value) => value > 0 && value < Infinity).map(Math.log10);
  const high = Math.ceil(Math.max(0, ...powers));
  const step = Math.ceil((high - Math.min(high - 1, ...powers)) / 4);
  const raised = (power) => [...String(power)].map((c) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[c] ?? "⁻").join("");
  const ticks = [0, 1, 2, 3, 4].map((i) => high - i * step).map((p) => [10 ** p, p ? `10${raised(p)}` : "1"]);
  return { title, ticks, place: (value) => 1 + (Math.log10(value) - high) / (4 * step) };
}

// Each curve is {xs, ys, side, kind}. Its kind is "line", "dotted", "dots" or "marked", which is
// a line with dots. `at` puts a band behind one value of x.
function drawChart(target, xAxis, yAxis, curves, at) {
  const left = 44, right = 288, top = 8, bottom = 152;
  const x = (value) => left + 6 + (right - left - 6) * xAxis.place(value);
  const y = (value) => bottom + (top - bottom) * yAxis.place(value);

  const drawCurve = ({ xs, ys, side, kind }) => {
    const points = xs.map((value, i) => [x(value), y(ys[i] ?? NaN)]);
    const shown = (point) => point && Number.isFinite(point[1]) && point[0] <= right + 1;
    const path = points.map((point, i) => (shown(point) ? (shown(points[i - 1]) ? "L" : "M") + point : ""));
    const dots = kind === "dots" || kind === "marked" ? points.filter(shown) : [];
    return svg("g", { class: `side-${side} ${kind}` },
      kind !== "dots" && svg("path", { d: path.join("") }),
      dots.map(([cx, cy]) => svg("circle", { cx, cy, r: dots.length > 8 ? 2.4 : 3 })));
  };
  target.setAttribute("viewBox", "0 0 300 186");
  target.replaceChildren(svg("g", {},
    at !== undefined && svg("rect", { class: "now", x: x(at) - 6, y: top - 6, width: 12, height: bottom - top + 6, rx: 4 }),
    yAxis.ticks.map(([value, label]) => [
      svg("line", { class: "rule", x1: left, x2: right, y1: y(value), y2: y(value) }),
      svg("text", { x: left - 5, y: y(value) + 4, "text-anchor": "end" }, label),
    ]),
    xAxis.ticks.map(([value, label]) => svg("text", { x: x(value), y: bottom + 16, "text-anchor": "middle" }, label)),
    svg("text", { x: (left + right) / 2, y: bottom + 31, "text-anchor": "middle" }, xAxis.title),
    curves.map(drawCurve)));
}

// Make a button run a slider from its start to its end. Touching the slider stops it.
function playable(button, slider, milliseconds) {
  let timer = null;
  const stop = () => { clearInterval(timer); timer = null; button.textContent = "Play"; };
  const moveTo = (value) => { slider.value = value; slider.dispatchEvent(new Event("input")); };
  slider.addEventListener("input", (event) => event.isTrusted && stop());
  button.addEventListener("click", () => {
    if (timer) return stop();
    button.textContent = "Stop";
    moveTo(slider.min);
    timer = setInterval(() => {
      moveTo(+slider.value + 1);
      if (slider.value === slider.max) stop();
    }, milliseconds);
  });
  return stop;
}
