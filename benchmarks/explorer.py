"""Time the controls of a page that `minignn explore` wrote. Needs Playwright and Chromium.

python benchmarks/explorer.py explore.html
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

# Move each control to each of its positions, and wait until the next frame has been drawn.
TIME_CONTROLS = """async () => {
  const drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const slowest = {};
  async function time(name, act) {
    await drawn();
    const start = performance.now();
    act();
    await drawn();
    slowest[name] = Math.max(slowest[name] ?? 0, performance.now() - start);
  }
  const move = (control, value, event) => time(control.id, () => {
    control.value = value;
    control.dispatchEvent(new Event(event));
  });
  for (const slider of document.querySelectorAll("input")) {
    for (let i = +slider.min; i <= slider.max; i++) await move(slider, i, "input");
  }
  for (const button of document.querySelectorAll(".choices button, #tour button")) {
    await time(button.parentElement.id, () => button.click());
  }
  for (const menu of document.querySelectorAll("select")) {
    for (const option of menu.options) await move(menu, option.value, "change");
  }
  return slowest;
}"""

if __name__ == "__main__":
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for path in map(Path, sys.argv[1:]):
            tab = browser.new_page(viewport={"width": 1280, "height": 800})
            tab.goto(path.resolve().as_uri())
            print(f"{path.name}: {path.stat().st_size / 1e6:.1f} MB; the slowest answer of each")
            for name, milliseconds in tab.evaluate(TIME_CONTROLS).items():
                print(f"  {name:12}{milliseconds:5.0f} ms")
            tab.close()
