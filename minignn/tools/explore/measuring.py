"""What the explorer shows of one model on one graph. All of it is measured on the real model."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import orthogonal_procrustes

from minignn import analysis
from minignn.analysis.measures import as_rows, rescaled
from minignn.arrays import Dense, Matrix, Params
from minignn.datasets import Dataset
from minignn.models import Model, reach_of
from minignn.tools.explore.graphs import Drawn
from minignn.tools.pages.rendering import rounded
from minignn.training import Run
from minignn.training.scores import score

Snapshot = dict[str, Any]

FREQUENCIES = 20  # the most eigenvectors that are tried
MOST_ENTRIES = 10**6  # in the features of all the copies of a graph


class Probe:
    """The nudges that every model gets on one graph: at the source, then along each eigenvector.

    A filter treats all nodes alike, and ReLU does so only if their features are alike. So for the
    eigenvectors, every node is given the same features.
    """

    def __init__(self, graph: Drawn) -> None:
        self.graph, A, X = graph, graph.data.adjacency, graph.data.features
        eigenvalues, U = analysis.eigenpairs(A)
        evenly = np.linspace(0, eigenvalues[-1], FREQUENCIES)
        chosen = np.unique(np.abs(eigenvalues.round(9) - evenly[:, None]).argmin(axis=1))
        self.eigenvalues, self.U = eigenvalues[chosen], U[:, chosen]

        longest = np.linalg.norm(as_rows(X), axis=1).argmax()
        self.alike = np.full(len(U), longest)  # X[alike] has that row on every node
        self.signals = np.vstack([np.eye(len(U))[graph.source], self.U.T])  # (1 + k, n)

        # A pass on a small graph is mostly Python's overhead, so one pass takes a copy per nudge.
        is_small = len(self.signals) * X[self.alike].size <= MOST_ENTRIES
        self.together = self._copies(with_source=True, alike=len(chosen)) if is_small else None

    def responses(self, model: Model, params: Params) -> Dense:
        """The (1 + k, n, classes) slopes of the logits, for each nudge by itself."""
        if self.together is not None and reach_of(model) is not None:  # no copy affects another
            passes = [(self.together, self.signals.reshape(1, -1))]
        else:
            alike = self._copies(with_source=False, alike=1)
            passes = [(self.graph.data, self.signals[:1]), (alike, self.signals[1:])]
        slopes = [
            slope
            for data, signals in passes
            for slope in analysis.responses(model, data, params, map(self._direction, signals))
        ]
        return np.reshape(slopes, (*self.signals.shape, -1))

    def _copies(self, *, with_source: bool, alike: int) -> Dataset:
        """Side by side: the graph as it is, if asked for, and copies whose nodes are alike."""
        data = self.graph.data
        rows = np.concatenate([np.arange(data.n_nodes)] * with_source + [self.alike] * alike)
        A = sp.kron(sp.eye_array(with_source + alike), data.adjacency, format="csr")
        return Dataset(A, data.features[rows], np.full(len(rows), -1))

    def _direction(self, signal: Dense) -> Matrix:
        """Node i's features move by signal[i] times the longest row."""
        return self.graph.data.features[np.resize(self.alike, len(signal))] * signal[:, None]


def before_and_after(run: Run, data: Dataset, *, probe: Probe) -> list[Snapshot | None]:
    """A run's model as it started, and as it ended."""
    return [untrained(run.model, probe), snapshot(run.model, run.params, probe)]


def untrained(model: Model, probe: Probe) -> Snapshot | None:
    """The model with the weights that `fit` starts from, for seed 0."""
    data = probe.graph.data
    start = model.init(data.n_features, max(data.n_classes, 2), np.random.default_rng(0))
    return snapshot(model, start, probe)


def snapshot(model: Model, params: Params, probe: Probe) -> Snapshot | None:
    """One model's share of every panel, or None if its numbers have overflowed."""
    data = probe.graph.data
    trace = analysis.trace(model, data, params)
    if not np.isfinite(trace.logits).all():
        return None
    # The embedding is the last hidden layer. A model that propagates only class scores has none.
    hidden = [H for H in trace.embeddings.values() if H.shape != trace.logits.shape]
    H = hidden[-1] if hidden else trace.logits

    # An eigenvector's gain is how much of that same eigenvector its nudge puts in the logits.
    slopes = probe.responses(model, params)
    passed = np.einsum("ik,kic->kc", probe.U, slopes[1:])
    return {
        "signal": _percent(_sizes(slopes[0])),
        "gains": _percent(_sizes(passed)),
        "points": _percent(directions(H, probe.graph.positions)),
        "spread": rounded(_qms(H), 2),
        "predicted": trace.logits.argmax(axis=1),
        "layers": trace.layers,
        "qms": rounded([_qms(H) for H in trace.embeddings.values()], 2),
        "gradient": rounded(trace.gradient_norms, 2),
        "scores": {
            part: round(100 * score(trace.logits[nodes], data.labels[nodes]))
            for split in data.splits
            for part, nodes in (("train", split.train), ("test", split.test))
        },
    }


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


def _qms(H: Dense) -> float:
    """`analysis.qms` without its standard error, which would double the time."""
    return analysis.qms_per_node(H).mean() if np.isfinite(H).all() else np.nan


def _sizes(rows: Dense) -> Dense:
    """The length of each row, as a share of the longest."""
    return rescaled(np.linalg.norm(rescaled(rows), axis=1))


def _percent(values: Dense) -> Dense:
    return np.rint(100 * values).astype(int)
