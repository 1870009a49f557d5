"""Steps as text, for a terminal. The page writes its numbers in the same way."""

from itertools import zip_longest
from textwrap import wrap

import numpy as np

from minignn.arrays import Dense
from minignn.tools.explain import verdicts
from minignn.tools.explain.labels import Labels
from minignn.tools.explain.step import Step

WIDTH = 100
MOST_ROWS, MOST_COLUMNS = 24, 12  # that are shown of one array


def number(x: float) -> str:
    """Three significant digits below 1, and four above."""
    text = f"{x + 0.0:.{3 if abs(x) < 1 else 4}g}"
    return text.replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")


def numbers(A: Dense) -> list[str]:
    """The entries in order. One that is mere rounding error beside the largest is written as 0."""
    values = A.astype(float).ravel()
    noise = 1e-10 * np.abs(values[np.isfinite(values)]).max(initial=0)
    return [number(0 if abs(x) < noise else x) for x in values]


def table(A: Dense, labels: Labels) -> list[list[str]]:
    """The rows of numbers that are shown."""
    rows = np.array(numbers(A), object).reshape(-1, labels.columns(A))
    return rows[:MOST_ROWS, :MOST_COLUMNS].tolist()


def settings_of(step: Step) -> str:
    return ", ".join(f"{name} = {value:.4g}" for name, value in step.settings.items())


def of_step(step: Step, labels: Labels) -> str:
    def block(name: str, A: Dense, prefix: str = "") -> list[str]:
        alias = f" = {step.alias(name, A)}" if step.alias(name, A) else ""
        return _block(f"{prefix}{name}{alias}", A, labels)

    path = [outer.function for outer in step.ancestors] + [step.function] * (step.kind != "line")
    lines = [equation.text for equation in step.equations]
    for paragraph in (*step.caption.splitlines(), settings_of(step)):
        lines += wrap(paragraph, WIDTH - 4)
    if step.kind != "layer":  # its parts show the same numbers
        lines += _side_by_side([block(name, A) for name, A in step.given.items()])
        results = [block(name, A, "-> ") for name, A in step.outputs.items()]
        results += [block(f"{k} by finite differences", G) for k, G in step.disputed.items()]
        lines += _side_by_side(results)
    if verdict := verdicts.of_step(step):
        details = verdict.details if verdict.tone != "good" else ()
        lines += [f"[{verdict.text}]", *details, *verdicts.wiring_of(step)]
    heading = f"{step.number}. {step.direction}: {' > '.join(path)}"
    return "\n".join([heading, *(f"    {line}".rstrip() for line in lines)])


def _block(heading: str, A: Dense, labels: Labels) -> list[str]:
    """A heading, and under it the rows of numbers. Rows and columns are labelled on the edges."""
    rows, kinds, heads = table(A, labels), labels.kinds(A), labels.heads(A)
    widths = [max(map(len, column)) for column in zip(*rows, *[heads] * bool(heads), strict=False)]
    more = " ..." * (labels.columns(A) > MOST_COLUMNS)
    lines = [f"[ {'  '.join(map(str.rjust, row, widths))}{more} ]" for row in rows]
    names = labels.rows(A)[:MOST_ROWS]
    if heads:
        lines, names = [f"  {'  '.join(map(str.rjust, heads, widths))}", *lines], ["", *names]
    if kinds and kinds[0] not in (None, "node"):
        longest = max(map(len, names))
        lines = [f"{name:>{longest}} {line}" for name, line in zip(names, lines, strict=True)]
    shape = f" ({' x '.join(map(str, A.shape))})" if A.ndim else ""
    return [heading + shape, *lines, *["..."] * (A.size > MOST_ROWS * labels.columns(A))]


def _side_by_side(blocks: list[list[str]]) -> list[str]:
    lines: list[str] = []
    band: list[str] = []
    for block in blocks:
        start = max(map(len, band), default=-4) + 4
        if start + max(map(len, block)) > WIDTH - 4:
            lines, band, start = lines + band, [], 0
        band = [left.ljust(start) + right for left, right in zip_longest(band, block, fillvalue="")]
    return lines + band
