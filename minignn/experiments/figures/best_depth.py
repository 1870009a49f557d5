"""How much smoothing is right? The predicted accuracy against depth, beside the measured one."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from minignn import analysis, plots
from minignn.arrays import Dense, Indices, Sparse
from minignn.datasets import Dataset, generators
from minignn.experiments.figures.propagated_scores import (
    DEPTHS,
    DRAWS,
    POWERS,
    SPLITS,
    at_most,
    class_scores,
    fitted_signal,
    is_right,
    listed,
    short_name,
    simulated,
    within_classes,
)
from minignn.graph import propagation_matrix

WORK = 110_000_000  # the most nodes scored, times the entries of P: about 1,000 nodes of Pubmed
SAMPLE = 300  # nodes, for the medians
SHUFFLED = "measured, scores shuffled\nwithin each class"
LOOKS = {
    "predicted": {"color": plots.PALETTE[0], "marker": ""},
    "measured": {"color": plots.PALETTE[1], "marker": "o", "linestyle": ""},
    SHUFFLED: {"color": plots.GREY, "marker": "x", "linestyle": ""},
    "signal": {"color": plots.PALETTE[2], "marker": ""},
    "noise": {"color": plots.PALETTE[4], "marker": "", "linestyle": "--"},
}


class Curves(NamedTuple):
    """One graph's curves, each with an entry for each of DEPTHS."""

    name: str
    nodes: int
    accuracy: dict[str, Dense]  # the mean over the nodes, in per cent
    parts: dict[str, Dense]  # the signal and the noise: medians over the nodes


def with_prediction(
    name: str, P: Sparse, labels: Indices, signal: float, nodes: Indices, right: dict[str, Dense]
) -> Curves:
    """The formula's curves for `nodes`, beside the measured ones in `right`."""
    predicted = analysis.expected_accuracy(P, labels, POWERS, signal=signal, nodes=nodes)
    leads, noise = analysis.signal_and_noise(P, labels, POWERS, nodes=at_most(nodes, SAMPLE))
    accuracy = {
        kind: 100 * each for kind, each in {"predicted": predicted.mean(1), **right}.items()
    }
    parts = {"signal": signal * np.median(leads.min(axis=2), 1), "noise": np.median(noise, 1)}
    return Curves(name, len(nodes), accuracy, parts)


def on_a_block_model(n: int, signal: float = 0.5) -> Curves:
    """Here the features are what the formula assumes, so nothing is fitted."""
    data = generators.block_model(n, 2, degree=8, homophily=0.8)
    P = propagation_matrix(data.adjacency)
    measured = {"measured": simulated(P, data.labels, signal).mean(axis=1)}
    return with_prediction("Block model", P, data.labels, signal, np.arange(n), measured)


def on_real_features(data: Dataset) -> Curves:
    """A classifier's scores are propagated. The control shuffles them within each class first."""
    P, labels, rng = propagation_matrix(data.adjacency), data.labels, np.random.default_rng(0)
    nodes = at_most(np.flatnonzero(data.labelled), max(WORK // P.nnz, 100))
    measured, shuffled = [], []
    for Z, train in class_scores(data):
        measured.append(is_right(P, Z, labels, train)[:, nodes])
        shuffled.append(is_right(P, Z[within_classes(labels, rng, train)], labels, train)[:, nodes])
    signal = fitted_signal(np.array(measured)[:, 0], data)
    right = {"measured": np.nanmean(measured, (0, 2)), SHUFFLED: np.nanmean(shuffled, (0, 2))}
    return with_prediction(short_name(data), P, labels, signal, nodes, right)


def draw(*graphs: Dataset, block_nodes: int = 1000) -> Figure:
    real = [on_real_features(data) for data in graphs]
    rows = [on_a_block_model(block_nodes), *real]
    predicted_best = [row.accuracy["predicted"].argmax() for row in rows]
    measured = np.array([row.accuracy["measured"] for row in rows])  # (graphs, depths)
    losses = measured.max(axis=1, keepdims=True) - measured
    lost, rival = losses[range(len(rows)), predicted_best].max(), losses[:, DEPTHS == 2].max()
    fig, axes = plots.figure(
        len(rows),
        2,
        title=f"Stopping at the predicted best depth loses at most {lost:.1f} points here",
        note=f"Always stopping at 2 steps loses up to {rival:.1f}. A node's class is its largest "
        f"entry of P^K Z.\nOn the block model, Z is the class plus noise ({DRAWS} draws). "
        f"Elsewhere it is a logistic regression's scores ({SPLITS} splits),\nand the prediction is "
        "fitted at 0 steps. The signal is the lead of a node's class over its strongest rival.\n"
        f"Nodes scored: {listed([f'{row.nodes:,} of {row.name}' for row in real])}.",
        panel=(5.9, 3.1),
    )
    for row, left, right in zip(rows, axes[::2], axes[1::2], strict=True):
        best = [DEPTHS[row.accuracy[kind].argmax()] for kind in ("predicted", "measured")]
        plots.axes(left, title=f"{row.name}: best depth {best[0]} predicted, {best[1]} measured")
        plots.axes(right, title=f"{row.name}: the median node's signal and noise")
        for ax, series, label in ((left, row.accuracy, "accuracy (%)"), (right, row.parts, "size")):
            options = {"ylabel": label, "looks": LOOKS, "legend": row is real[0] or row is rows[0]}
            plots.against_depth(DEPTHS, series, ax=ax, xlabel="steps K", **options)
        right.set_yscale("symlog", linthresh=0.01, linscale=0.5)  # a lead can be negative
        right.autoscale(axis="y")
    return fig
