"""Which frequencies does each model keep as it deepens?"""

import numpy as np
from matplotlib.figure import Figure

from minignn import analysis, plots
from minignn.analysis.spectral import MAX_DENSE
from minignn.datasets import Dataset
from minignn.experiments.figures.subgraph import connected_part
from minignn.models import GCNII

DEPTHS = (2, 8, 64)
LOOKS = {
    "gcn": {"label": "GCN, SGC"},
    "resgcn": {"label": "lazy walk (ResGCN)"},
    "gcnii": {"label": "GCNII with W = 0", "linestyle": "--"},
}


def draw(data: Dataset) -> Figure:
    _, A, name = connected_part(data, MAX_DENSE)
    eigenvalues = analysis.spectrum(A)
    lam = np.linspace(0, eigenvalues[-1], 400)
    fig, axes = plots.figure(
        1,
        len(DEPTHS),
        title="Depth narrows a GCN's filter to λ = 0; an initial residual keeps the rest",
        note=f"Filters with α = 0.1 and no activation. Grey: the spectrum measured on {name}.",
        panel=(3.7, 4.0),
    )
    for ax, K in zip(axes, DEPTHS, strict=True):
        gains = [1 - GCNII().coefficients(l)[1] for l in range(1, K + 1)]
        responses = {
            "gcn": analysis.gcn_filter(lam, K),
            "resgcn": analysis.lazy_filter(lam, K),
            "appnp": analysis.appnp_filter(lam, K),
            "gcnii": analysis.gcnii_filter(lam, gains),
        }
        plots.backdrop(eigenvalues, ax=ax)
        plots.axes(ax, "eigenvalue λ", "response" if ax is axes[0] else "", f"{K} layers")
        plots.lines(lam, responses, ax=ax, looks=LOOKS, legend=ax is axes[-1])
        ax.set_ylim(-0.05, 1.05)
    return fig
