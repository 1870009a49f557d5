"""Many values at once: embeddings as points, and eigenvalues as histograms."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from minignn.arrays import Dense, Indices, Sparse
from minignn.plots import style
from minignn.plots.curves import Series, lines


def embedding(
    points: Dense,
    labels: Indices,
    *,
    ax: Axes | None = None,
    class_names: Sequence[str] = (),
    A: Sparse | None = None,
    xlabel: str = "first coordinate",
    ylabel: str = "second coordinate",
    title: str = "",
    legend: bool = True,
) -> Axes:
    """(n, 2) points, with a colour and a marker for each class, and A's edges if it is given."""
    ax = style.axes(ax, xlabel, ylabel, title)
    if A is not None:
        segments = list(points[np.column_stack(A.nonzero())])
        ax.add_collection(LineCollection(segments, colors="#DDDDDD", linewidths=0.6, zorder=1))
    size = 45 if len(points) < 200 else 8
    for c in np.unique(labels):
        name = "unlabelled" if c < 0 else class_names[c] if len(class_names) else str(c)
        look = style.look("", c)
        look.update(label=name, color="#BBBBBB" if c < 0 else look["color"])
        x, y = points[labels == c].T
        ax.scatter(x, y, s=size, alpha=0.8, linewidths=0, gid="named", **look)
    ax.set_aspect("equal", adjustable="datalim")  # so that a line looks like a line
    ax.grid(False)
    ax.locator_params(nbins=4)
    if legend:
        style.legend(ax)
    return ax


def spectra(eigenvalues: Series, *, ax: Axes | None = None, title: str = "") -> Axes:
    """A histogram over [0, 2] of each named set of eigenvalues."""
    centres = np.linspace(0, 2, 41)  # 0, 1 and 2 are common, so each is in the middle of a bin
    counts = {
        name: np.histogram(values, len(centres), (-0.025, 2.025))[0]
        for name, values in eigenvalues.items()
    }
    xlabel, ylabel = "eigenvalue λ", "eigenvalues in the bin"
    return lines(
        centres, counts, ax=ax, xlabel=xlabel, ylabel=ylabel, title=title, drawstyle="steps-mid"
    )


def backdrop(eigenvalues: Dense, *, ax: Axes | None = None) -> Axes:
    """A grey histogram behind a filter, to show which eigenvalues the graph really has."""
    ax = style.axes(ax)
    counts, edges = np.histogram(eigenvalues, 30)
    heights = 0.5 * counts / counts.max()  # as a share of the axes
    ax.stairs(heights, edges, fill=True, color="#E2E2E2", transform=ax.get_xaxis_transform())
    return ax
