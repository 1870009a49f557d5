"""Show matrices and source code: richly in a notebook, and as plain text in a script."""

import inspect
import sys
from collections.abc import Mapping
from html import escape
from importlib import import_module
from textwrap import dedent
from typing import Any

import numpy as np

from minignn.arrays import Dense
from minignn.course.compare import as_dense
from minignn.errors import InputError

LARGEST_MATRIX = 40  # rows or columns


def present(text: str, **richer: str) -> None:
    """Print `text`. A notebook shows the `html` or the `markdown` in its place."""
    if "ipykernel" in sys.modules:
        forms = {f"text/{kind}": form for kind, form in {"plain": text, **richer}.items()}
        import_module("IPython.display").display(forms, raw=True)
    else:
        encoding = sys.stdout.encoding or "utf-8"
        print(text.encode(encoding, "replace").decode(encoding), flush=True)


def show(*functions: Any) -> None:
    """Display the source of functions or classes."""
    source = "\n\n".join(dedent(inspect.getsource(function)) for function in functions)
    present(source, markdown=f"```python\n{source}```")


def matrices(named: Mapping[str, Any] | None = None, /, *, digits: int = 3, **more: Any) -> None:
    """Display small matrices side by side: `matrices(P=P, H=H)` or `matrices({"P H": P @ H})`.

    A vector is shown as a column. Positive entries are shaded red, and negative ones blue.
    """
    texts, tables = [], []
    for name, value in {**(named or {}), **more}.items():
        if np.ndim(value) > 2 or max(np.shape(value), default=1) > LARGEST_MATRIX:
            raise InputError(f"{name} of shape {np.shape(value)} is too large to show; slice it")
        M = np.atleast_2d(as_dense(value).T).T.astype(float)
        entries = [[short(x, digits) for x in row] for row in M]
        width = max((len(entry) for row in entries for entry in row), default=0)
        texts.append([name, *("  ".join(x.rjust(width) for x in row) for row in entries)])
        tables.append(_table(name, M, entries))

    height = max(map(len, texts), default=0)
    padded = [[line.ljust(max(map(len, text))) for line in text + [""] * height] for text in texts]
    lines = ["   |   ".join(text[row] for text in padded).rstrip() for row in range(height)]
    side_by_side = "display:flex;flex-wrap:wrap;gap:.6em 2em;align-items:flex-start"
    html = f'<div class="matrices" style="{side_by_side}">{"".join(tables)}</div>'
    present("\n".join(lines) + "\n", html=html)


def short(x: float, digits: int) -> str:
    """Rounded to `digits` decimals. A small number keeps its size, unless it is only rounding."""
    if abs(x) < 1e-14:
        return "0"
    return f"{x:.1e}" if abs(x) < 10**-digits else f"{round(x, digits):.10g}"


def _table(name: str, M: Dense, entries: list[list[str]]) -> str:
    M = np.nan_to_num(M, posinf=0, neginf=0)
    strength = (110 * np.abs(M) / np.abs(M).max(initial=1e-12)).astype(int)  # opacity, out of 255
    rows = ""
    for i, row in enumerate(entries):
        shades = np.where(M[i] > 0, "#D55E00", "#0072B2")
        cells = zip(shades, strength[i], row, strict=True)
        rows += "<tr>" + "".join(f'<td style="background:{c}{a:02x}">{x}</td>' for c, a, x in cells)
        rows += "</tr>"
    return f'<div style="text-align:center"><b>{escape(name)}</b><table>{rows}</table></div>'
