// Nothing is cut off on a narrow screen. A formula that is too wide first shrinks a little.
// Whatever is still too wide scrolls sideways, and says so.

const SMALLEST = 0.75;  // of a formula's usual size

function fitWidths() {
  for (const drawing of document.querySelectorAll("article mjx-container > svg")) {
    drawing.style.minWidth = `calc(${SMALLEST} * ${drawing.getAttribute("width")})`;
  }
  const boxes = [...document.querySelectorAll("article :is(span.math, div.math, pre, .table-wrapper, .matrices > div)")];
  for (const box of boxes) box.classList.remove("scrolls");
  const isTooWide = (box) => box.matches("span")
    ? box.offsetWidth > box.closest("p, li, td, th, dd, h1, h2, h3, h4").clientWidth + 1
    : box.scrollWidth > box.clientWidth + 1;
  for (const box of boxes.filter(isTooWide)) box.classList.add("scrolls");
}

addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  fitWidths();
  addEventListener("resize", fitWidths);
  document.documentElement.classList.add("fitted");
});
