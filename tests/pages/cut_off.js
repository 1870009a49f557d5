// The formulas and lines of code that reach past the screen, or past a box that hides the rest.
// A formula may do so in a box that scrolls and says so. It may shrink, but only a little.
() => {
  const isCut = (part) => {
    const { left, right } = part.getBoundingClientRect();
    for (let box = part.parentElement; box; box = box.parentElement) {
      const overflow = getComputedStyle(box).overflowX, edge = box.getBoundingClientRect();
      if (overflow === "auto" && getComputedStyle(box, "::before").content.includes("Scroll")) {
        return left < edge.left - 1 || isCut(box);
      }
      if (overflow !== "visible" && (left < edge.left - 1 || right > edge.right + 1)) return true;
    }
    return left < -1 || right > innerWidth + 1;
  };
  const overflows = (part) => part.scrollWidth > part.clientWidth + 1;
  const isTiny = (svg) => svg.getBoundingClientRect().width < 0.7 * svg.width.baseVal.value;
  const shown = (selector) => [...document.querySelectorAll(selector)].filter((one) => one.checkVisibility());
  return [
    ...shown("article mjx-container > svg").filter((svg) => isCut(svg) || isTiny(svg)).map((svg) => svg.parentElement),
    ...shown(".equation, .equations > *").filter((equation) => isCut(equation) || overflows(equation)),
    ...shown(".cell_input pre").filter(overflows),
  ].map((part) => part.textContent.slice(0, 60));
}
