"""What the explorer shows of one model on one graph. All of it is measured on the real model."""

from typing import Any

import numpy as np
from scipy.linalg import orthogonal_procrustes

from minignn import analysis
from minignn.analysis.measures import rescaled
from minignn.arrays import Dense, Params
from minignn.datasets import Dataset
from minignn.models import Model
from minignn.pages.explore.graphs import Drawn
from minignn.pages.rendering import rounded
from minignn.training import Run
from minignn.training.scores import score

Snapshot = dict[str, Any]


def before_and_after(run: Run, data: Dataset, *, graph: Drawn) -> list[Snapshot | None]:
    """A run's model as it started, and as it was kept."""
    return [untrained(run.model, graph), snapshot(run.model, run.params, graph)]


def untrained(model: Model, graph: Drawn) -> Snapshot | None:
    """The model with the weights that `fit` starts from, for seed 0."""
    data = graph.data
    start = model.init(data.n_features, max(data.n_classes, 2), np.random.default_rng(0))
    return snapshot(model, start, graph)


def snapshot(model: Model, params: Params, graph: Drawn) -> Snapshot | None:
    """One model's share of every panel, or None if its numbers have overflowed."""
    data = graph.data
    trace = analysis.trace(model, data, params)
    if not np.isfinite(trace.logits).all():
        return None
    # The embedding is the last hidden layer. A model that propagates only class scores has none.
    hidden = [H for H in trace.embeddings.values() if H.shape != trace.logits.shape]
    H = hidden[-1] if hidden else trace.logits

    # Nudge one node, to see where its signal goes. Then nudge by one unit of every eigenvector.
    _, U = analysis.eigenpairs(data.adjacency)
    one_node = np.eye(data.n_nodes)[graph.source]
    reached, filtered = responses(model, params, data, [one_node, U.sum(axis=1)])
    return {
        "signal": _percent(_sizes(reached)),
        "gains": _percent(_sizes(analysis.fourier(filtered, U))),
        "points": _percent(directions(H, graph.positions)),
        "spread": rounded(analysis.qms(H), 2),
        "predicted": trace.logits.argmax(axis=1),
        "layers": trace.layers,
        "qms": rounded(trace.measure("qms"), 2),
        "gradient": rounded(trace.gradient_norms, 2),
        "scores": {
            part: round(100 * score(trace.logits[nodes], data.labels[nodes]))
            for split in data.splits
            for part, nodes in (("train", split.train), ("test", split.test))
        },
    }


def responses(model: Model, params: Params, data: Dataset, signals: list[Dense]) -> list[Dense]:
    """How the logits change when node i's features move a little, in proportion to signal[i]."""
    params = {name: W.astype(np.float64) for name, W in params.items()}
    X = analysis.measures.as_rows(data.features)
    P = model.operator(data.adjacency.astype(np.float64))
    step = 1e-5 * (np.abs(X).max() or 1) * np.random.default_rng(0).standard_normal(X.shape[1])
    logits, _ = model.forward(params, X, P)
    changes = [model.forward(params, X + np.outer(x, step), P)[0] - logits for x in signals]
    rounding = 1e-13 * np.abs(logits).max()
    return [np.where(np.abs(change) > rounding, change, 0) for change in changes]


def directions(H: Dense, positions: Dense) -> Dense:
    """H's rows at length 1, in the plane of most variance, and turned to match the drawn graph.

    The points are not magnified, so rows that point the same way fall on one spot.
    """
    unit = rescaled(H, axis=1)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True).clip(min=1)
    centred = np.pad(unit - unit.mean(axis=0), ((0, 0), (0, 1)))  # a spare column, for width 1
    points = centred @ np.linalg.svd(centred, full_matrices=False).Vh[:2].T
    points = points @ orthogonal_procrustes(points, positions)[0]
    return points - (points.min(axis=0) + points.max(axis=0)) / 2  # so that all are within ±1


def _sizes(rows: Dense) -> Dense:
    """The length of each row, as a share of the longest."""
    return rescaled(np.linalg.norm(rescaled(rows), axis=1))


def _percent(values: Dense) -> Dense:
    return np.rint(100 * values).astype(int)
