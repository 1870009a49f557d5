"""What does GCNII's layer do to a signal, when it is ISTA on a graph LASSO?"""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from minignn import plots
from minignn.analysis.layout import layout
from minignn.datasets import Dataset
from minignn.experiments.figures.subgraph import connected_part
from minignn.graph import propagation_matrix
from minignn.models.ista import graph_lasso_objective, graph_lasso_step

ALPHA, THETA, NOISE = 0.3, 0.08, 0.35
SHOWN = (0, 1, 2, 16)  # layers
CONTROL = "θ = 0, which is APPNP"


def draw(data: Dataset) -> Figure:
    _, A, name = connected_part(data, 150)
    points, P, M = layout(A), propagation_matrix(A), np.eye(1)
    # The signal is -1 at one side of the drawing, +1 at the other and 0 between, with noise.
    x = points[:, :1]
    clean = 1.0 * (x > np.quantile(x, 0.8)) - (x < np.quantile(x, 0.2))
    H0 = clean + NOISE * np.random.default_rng(0).standard_normal(x.shape)

    def layers(theta: float) -> np.ndarray:
        Hs = [H0]
        for _ in range(SHOWN[-1]):
            Hs.append(graph_lasso_step(Hs[-1], H0, M, P=P, alpha=ALPHA, theta=theta))
        return np.array(Hs)  # (layers + 1, n, 1)

    Hs, control = layers(THETA), layers(0.0)
    energy = [graph_lasso_objective(H, H0, M, P=P, alpha=ALPHA, theta=THETA) for H in Hs]
    zeros, control_zeros = ((each == 0).sum(axis=(1, 2)) for each in (Hs, control))
    descends = energy[-1] < energy[0] and np.diff(energy).max() < 1e-9
    fig, axes = plots.figure(
        2,
        3,
        title=f"GCNII's layer {'lowers' if descends else 'does not lower'} the energy of a "
        f"graph LASSO, and sets {zeros[-1]} of {len(H0)} entries to zero",
        note=f"Measured on {name}: H ← S((1 − α) P H + α H0), with α = {ALPHA}, from a noisy H0. "
        f"S is the soft threshold at θ = {THETA}.",
        panel=(4.3, 3.3),
    )
    for ax, l in zip([*axes[:2], *axes[3:5]], SHOWN, strict=True):
        title = f"layer {l}" if l else "the input, H0"
        plots.signal(points, Hs[l, :, 0], A=A, ax=ax, title=title, legend=False)
    plots.legend(axes[0], panel=fig)
    depths = np.arange(len(Hs))
    look: dict[str, Any] = {"xlabel": "layer", "color": "black"}  # the colours are for the signs
    plots.lines(depths, {"E": energy}, ax=axes[2], ylabel="energy E", legend=False, **look)
    counts = {f"θ = {THETA}": zeros, CONTROL: control_zeros}
    looks = {CONTROL: {"color": plots.GREY, "linestyle": "--", "marker": ""}}
    plots.lines(depths, counts, ax=axes[5], ylabel="entries that are 0", looks=looks, **look)
    return fig
