"""The lessons' figures: their style, and a graph coloured by a signal."""

import io
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from scipy.sparse.csgraph import connected_components
from threadpoolctl import threadpool_limits

from minignn import graph, plots
from minignn.analysis.layout import layout
from minignn.arrays import Dense, Sparse
from minignn.course.compare import as_dense
from minignn.course.display import short
from minignn.errors import InputError

LARGEST_GRAPH = 500  # nodes


def start_lesson() -> None:
    """Print four decimals, draw in the course's colours, and let any terminal take Greek.

    Matrix products get one thread from here on. A lesson's are so small that more threads only
    wait for each other, and they wait longest when another program is using a core.
    """
    threadpool_limits(1, user_api="blas")
    np.set_printoptions(precision=4, suppress=True, linewidth=100)
    plt.rc("axes", prop_cycle=plt.cycler(color=plots.PALETTE), labelsize=13, titlesize=13)
    plt.rc("figure", titlesize=14)
    plt.rc("legend", fontsize=11, edgecolor="none")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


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
            over_edges = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
            panel.annotate(short(values[i], 3), points[i], ha="center", bbox=over_edges, **below)

    margin = (0.2 if n <= 12 else 0.04) * (np.ptp(points, axis=0).max() or 1.0)
    margin *= 0.4 if is_flat and n > 4 else 1  # a long path needs the width for its values
    panel.update_datalim([points.min(axis=0) - margin, points.max(axis=0) + margin])
    panel.set_aspect("equal", adjustable="datalim")
    panel.set_title(title)
    panel.set_axis_off()
    if ax is None:
        plt.show()


def _layout(A: Sparse) -> Dense:
    """(n, 2) points, with node 0 at the lower left. A path lies along a line."""
    points, neighbours = _apart(layout(A)), (A + A.T > 0).sum(axis=1)
    if neighbours.max() <= 2 and neighbours.sum() == 2 * (len(points) - 1):
        points[:, 1] *= connected_components(A, directed=False)[0] > 1
    return np.where(points[0] > points[-1], -1, 1) * points


def _apart(points: Dense, least: float = 0.55) -> Dense:
    """Push apart the points that are nearer than `least` hops, so that no node hides another."""
    for _ in range(20):
        offsets = points[:, None] - points  # (n, n, 2)
        distances = np.linalg.norm(offsets, axis=2, keepdims=True).clip(min=1e-9)
        overlaps = (least - distances).clip(min=0)
        points = points + np.sum(overlaps * offsets / distances, axis=1) / 4
    return points
