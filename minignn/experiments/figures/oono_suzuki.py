"""How much of its input can a bias-free GCN still tell apart after K layers?"""

import numpy as np
from matplotlib.figure import Figure

from minignn import analysis, plots
from minignn.datasets import Dataset
from minignn.experiments.figures.subgraph import connected_part
from minignn.models import GCN

LAYERS = 24
BOUND, DISTANCE, SIZE = "Oono and Suzuki's bound", "the distance d(H)", "the size ‖H‖"


def draw(data: Dataset) -> Figure:
    nodes, A, name = connected_part(data)
    part = Dataset(A, data.features[nodes], np.full(len(nodes), -1))
    model = GCN(layers=LAYERS, hidden=16)
    glorot = model.init(data.n_features, 16, np.random.default_rng(0), np.float64)
    scaled = {key: 0.9 * W / np.linalg.norm(W, 2) for key, W in glorot.items()}
    cases = {}
    for case, params in {"Glorot weights": glorot, "the same, scaled to norm 0.9": scaled}.items():
        trace = analysis.trace(model, part, params)
        later = [params[f"W{l}"] for l in trace.layers[1:]]
        bound = analysis.oono_suzuki_bound(trace.embeddings[1], A, later)
        size = np.array([np.linalg.norm(trace.embeddings[l]) for l in trace.layers])
        cases[case] = {BOUND: bound, DISTANCE: trace.measure("distance"), SIZE: size}
    holds = all((c[DISTANCE] <= c[BOUND] * (1 + 1e-9) + 1e-12).all() for c in cases.values())
    rate = analysis.smoothing_rate(A)
    fig, axes = plots.figure(
        1,
        2,
        title=f"An untrained GCN {'stays under' if holds else 'passes'} Oono and Suzuki's bound",
        note=f"Measured on {name}. d(H) is what H holds beyond the nodes' degrees.\nThe bound "
        f"falls when the weights' norms are below 1/μ, and here μ = {rate:.3f}.",
    )
    looks = {
        BOUND: {"color": plots.GREY, "linestyle": "--"},
        SIZE: {"color": plots.PALETTE[0], "linestyle": ":"},
    }
    for ax, (case, series) in zip(axes, cases.items(), strict=True):
        plots.axes(ax, "layer", "norm", case)
        plots.lines(trace.layers, series, ax=ax, looks=looks, log_y=True, legend=ax is axes[0])
    return fig
