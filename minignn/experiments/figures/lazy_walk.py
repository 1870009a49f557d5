"""Theorem 1: how fast does the lazy walk forget its input?"""

import math

import numpy as np
from matplotlib.figure import Figure

from minignn import analysis, plots
from minignn.datasets import Dataset
from minignn.experiments.figures.subgraph import connected_part

POINTS, MAX_STRIDE = 40, 100


def draw(data: Dataset) -> Figure:
    nodes, A, name = connected_part(data)
    x, gap = np.random.default_rng(0).random(len(nodes)), analysis.spectral_gap(A)

    # Go on until the sharp bound has fallen by about e^8, well short of the rounding error.
    total = min(math.ceil(16 / gap), POINTS * MAX_STRIDE)
    stride = math.ceil(total / POINTS)
    steps = np.arange(0, total + 1, stride)
    h, limit, errors = x, analysis.stationary(x, A), []
    for _ in steps:
        errors.append(h - limit)
        h = analysis.lazy_walk(h, A, stride)[-1]
    norms = np.linalg.norm(errors, axis=1)
    # The rate over the last half of the walk, before the error is lost in rounding.
    last = max(int((norms > 1e-10).sum()) - 1, 1)
    rate = 1 - (norms[last] / norms[last // 2]) ** (1 / (steps[last] - steps[last // 2]))
    fig, (ax,) = plots.figure(
        title=f"In the end, each step of the lazy walk removes {100 * rate:.2g}% of its error",
        note=f"Measured on {name}, from a uniform random signal. "
        f"Half the spectral gap is {100 * gap / 2:.2g}%.",
        panel=(9.5, 4.4),
    )
    blue, red = plots.PALETTE[:2]
    series = {
        "sharp bound, ‖·‖₂": analysis.sharp_bound(x, A, steps),
        "error, ‖·‖₂": norms,
        "error, worst node": np.abs(errors).max(axis=1),
    }
    if (A.data == 1).all():  # with weights it does not hold
        series["the paper's bound, worst node"] = analysis.paper_bound(x, A, steps)
    pairs = [(blue, "--"), (blue, "-"), (red, "-"), (red, "--")]
    looks = {n: {"color": c, "linestyle": s} for n, (c, s) in zip(series, pairs, strict=False)}
    plots.axes(ax, "steps K", "distance from the limit π")
    plots.lines(steps, series, ax=ax, looks=looks, log_y=True, marker="")
    low, high = ax.get_ylim()
    ax.set_ylim(low * (low / high) ** 0.3, high)  # room for the legend
    return fig
