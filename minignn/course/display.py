"""Show matrices, graphs and source code: richly in a notebook, and as plain text in a script."""

import inspect
import io
import sys
from collections.abc import Mapping, Sequence
from html import escape
from importlib import import_module
from textwrap import dedent
from typing import Any

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from scipy.sparse.csgraph import shortest_path

from minignn import graph, plots
from minignn.arrays import Dense, Sparse
from minignn.course.compare import as_dense
from minignn.errors import InputError

LARGEST_MATRIX, LARGEST_GRAPH = 40, 500  # rows or columns, and nodes


def start_lesson() -> None:
    """Print four decimals, draw in the course's colours, and let any terminal take Greek."""
    np.set_printoptions(precision=4, suppress=True, linewidth=100)
    plt.rc("axes", prop_cycle=plt.cycler(color=plots.PALETTE), labelsize=13, titlesize=13)
    plt.rc("legend", fontsize=11, edgecolor="none")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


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
        entries = [[_short(x, digits) for x in row] for row in M]
        width = max((len(entry) for row in entries for entry in row), default=0)
        texts.append([name, *("  ".join(x.rjust(width) for x in row) for row in entries)])
        tables.append(_table(name, M, entries))

    height = max(map(len, texts), default=0)
    padded = [[line.ljust(max(map(len, text))) for line in text + [""] * height] for text in texts]
    lines = ["   |   ".join(text[row] for text in padded).rstrip() for row in range(height)]
    side_by_side = "display:flex;flex-wrap:wrap;gap:.6em 2em;align-items:flex-start"
    html = f'<div class="matrices" style="{side_by_side}">{"".join(tables)}</div>'
    present("\n".join(lines) + "\n", html=html)


def _short(x: float, digits: int) -> str:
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


def panels(columns: int, rows: int = 1, size: tuple[float, float] = (10, 3.9)) -> list[Axes]:
    """The axes of a new figure, row by row, in the library's style."""
    _, grid = plt.subplots(rows, columns, figsize=size, layout="constrained", squeeze=False)
    return [plots.axes(ax) for ax in grid.flat]


def draw(
    A: Any,
    signal: Any = None,
    *,
    ax: Axes | None = None,
    title: str = "",
    positions: Any = None,
    names: Sequence[str] | None = None,
    limit: float | None = None,
) -> None:
    """Draw a graph, with an arrow for each one-way edge, and colour its nodes by `signal`.

    Colours run from blue at -limit through grey to red at +limit. A small graph has each node's
    value written below it. With no `ax`, this makes a figure and shows it.
    """
    A = graph.as_adjacency(A)
    n = A.shape[0]
    if n > LARGEST_GRAPH:
        raise InputError(f"{n} nodes are too many to draw; take a part of {LARGEST_GRAPH} or fewer")
    values = np.zeros(n) if signal is None else as_dense(signal).astype(float).ravel()
    if len(values) != n:
        raise InputError(f"the signal needs one number for each of {n} nodes, not {len(values)}")
    points = _layout(A) if positions is None else np.asarray(positions, dtype=float)
    radius = 13 if n <= 12 else 8 if n <= 40 else 3.5  # in points
    is_flat = np.ptp(points[:, 1]) < 0.1 * np.ptp(points[:, 0])
    panel = ax or panels(1, size=(5, 1.5 if is_flat else 2.8 if n <= 12 else 4))[0]

    for i, j in zip(*A.nonzero(), strict=True):
        if not A[j, i]:
            arrow = {"arrowstyle": "-|>,head_length=0.7,head_width=0.3", "color": plots.GREY}
            gaps = {"shrinkA": radius, "shrinkB": radius}
            panel.annotate("", points[j], points[i], arrowprops=arrow | gaps)
        elif i < j:
            panel.plot(*points[[i, j]].T, color="#AAAAAA", linewidth=radius / 9, zorder=1)
    limit = limit or np.abs(values).max() or 1.0
    colours = plt.get_cmap("coolwarm")(0.5 + 0.5 * values / limit)
    x, y = points.T
    panel.scatter(x, y, s=(2 * radius) ** 2, c=colours, edgecolors=plots.GREY, zorder=2)
    for i in range(n if n <= 40 else 0):
        name, ink = names[i] if names else str(i), "white" if abs(values[i]) > 0.7 * limit else "k"
        panel.text(x[i], y[i], name, ha="center", va="center", size=min(radius, 11), color=ink)
        if signal is not None and n <= 12:
            below: Any = {"xytext": (0, -radius - 12), "textcoords": "offset points"}
            panel.annotate(_short(values[i], 3), points[i], ha="center", **below)

    margin = (0.2 if n <= 12 else 0.04) * (np.ptp(points, axis=0).max() or 1.0)
    panel.update_datalim([points.min(axis=0) - margin, points.max(axis=0) + margin])
    panel.set_aspect("equal", adjustable="datalim")
    panel.set_title(title)
    panel.set_axis_off()
    if ax is None:
        plt.show()


def _layout(A: Sparse) -> Dense:
    """(n, 2) points whose distances are near the numbers of hops between the nodes."""
    n = A.shape[0]
    hops = shortest_path(A, directed=False, unweighted=True)
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() + 1
    centre = np.eye(n) - 1 / n
    _, vectors = np.linalg.eigh(centre @ hops**2 @ centre)  # classical scaling gives the start
    points = vectors[:, [0, min(1, n - 1)]]
    if hops.max() == n - 1 and np.sum(hops == 1) == 2 * (n - 1):  # a path lies along a line
        points[:, 1] = 0
    points += 1e-6 * np.random.default_rng(0).standard_normal((n, 2))  # part nodes that coincide
    weights = (hops + np.eye(n)) ** -2.0  # near pairs matter most
    crowding = np.sum(hops == 1, axis=1) / 16  # a node with many neighbours needs more room
    lengths = hops + crowding + crowding[:, None] if n > 12 else hops
    for _ in range(100):  # each node moves to where the others would like it to be
        apart = points[:, None] - points  # (n, n, 2)
        direction = apart / (np.linalg.norm(apart, axis=2, keepdims=True) + 1e-12)
        wanted = points + lengths[..., None] * direction
        points = np.einsum("ij,ijk->ik", weights, wanted) / weights.sum(axis=1, keepdims=True)
    return np.where(points[0] > points[-1], [-1, -1], 1) * points  # node 0 at the lower left
