"""At what depth does an untrained GCN separate the classes best? After ROPTV's figure 2."""

import numpy as np
from matplotlib.figure import Figure

from minignn import analysis, plots
from minignn.analysis.measures import rescaled
from minignn.arrays import Dense
from minignn.datasets import Dataset
from minignn.errors import InputError
from minignn.experiments.figures.subgraph import connected_part
from minignn.graph import propagation_matrix
from minignn.models import GCN

SHOWN = (1, 2, 4, 8, 16, 64)
DEPTHS = (1, 2, 3, 4, 6, 8, 16, 32, 64)
SEEDS = 100


def draw(data: Dataset) -> Figure:
    nodes, A, name = connected_part(data, 300)
    X, labels, P = data.features[nodes].astype(float), data.labels[nodes], propagation_matrix(A)
    if data.is_multilabel or len(np.unique(labels[labels >= 0])) < 2:
        raise InputError(f"this figure needs two classes or more, one to a node, in {name}")

    def embed(layers: int, seed: int) -> Dense:
        model = GCN(layers=layers, hidden=16)
        params = model.init(data.n_features, 2, np.random.default_rng(seed), np.float64)
        return model.forward(params, X, P)[0]

    scores = [[analysis.silhouette(embed(K, s), labels) for s in range(SEEDS)] for K in DEPTHS]
    low, median, high = np.percentile(scores, [25, 50, 75], axis=1)
    # A depth ties with the best if it is within two standard errors of a median.
    error = 1.25 * np.std(scores[median.argmax()]) / np.sqrt(SEEDS)
    first, last = np.array(DEPTHS)[median >= median.max() - 2 * error][[0, -1]]
    best = f"depth {first}" if first == last else f"depths {first} to {last}"
    fig, axes = plots.figure(
        2,
        4,
        title=f"An untrained GCN separates the classes best at {best}",
        note=f"Measured on {name}. The points are seed 0's, scaled to fit in ±1. "
        "A high silhouette score means well separated classes.",
        panel=(3.1, 2.9),
    )
    for ax, K in zip(axes[:3] + axes[4:7], SHOWN, strict=True):
        plots.embedding(
            rescaled(embed(K, 0)),
            labels,
            ax=ax,
            A=A,
            class_names=data.class_names,
            title=f"{K} layer{'s' * (K > 1)}",
            xlabel="output 1",
            ylabel="output 2",
            legend=False,
        )
    plots.legend(axes[0], panel=axes[3])
    plots.against_depth(
        DEPTHS,
        {"gcn": median},
        spread={"gcn": (low, high)},
        ax=axes[7],
        ylabel="silhouette score",
        title=f"quartiles, {SEEDS} seeds",
        legend=False,
    )
    doublings = [K for K in DEPTHS if K.bit_count() == 1]
    axes[7].set_xticks(doublings, map(str, doublings))
    return fig
