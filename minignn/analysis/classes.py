"""How the classes are arranged in a graph and in an embedding."""

from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from minignn.analysis.measures import as_rows, rescaled
from minignn.arrays import Dense, Indices
from minignn.datasets.dataset import is_labelled
from minignn.errors import InputError
from minignn.graph import symmetrise

MAX_SILHOUETTE = 5_000  # nodes


def homophily(A: Any, labels: Dense) -> float:
    """The share of edges between labelled nodes that join the same class. NaN if there is none.

    For (n, k) labels, the mean over the edges of the two ends' Jaccard similarity.
    A is the (n, n) adjacency matrix, and a label of -1 is unknown.
    """
    A = symmetrise(A)
    labels, (i, j) = _as_labels(labels, A.shape[0]), A.nonzero()
    known = is_labelled(labels)
    a, b = (labels[end[known[i] & known[j]]] for end in (i, j))
    if labels.ndim == 1:
        same = a == b
    else:
        either = (a | b).sum(axis=1)
        same = np.where(either, (a & b).sum(axis=1) / either.clip(min=1), 1)
    return float(same.mean()) if same.size else np.nan


class DegreeBins(NamedTuple):
    """One entry for each bin [low, 2 low) that holds any node. Isolated nodes have low = 0."""

    low: Indices
    nodes: Indices  # how many
    accuracy: Dense


def accuracy_by_degree(correct: Dense, A: Any, nodes: Indices | None = None) -> DegreeBins:
    """The mean of `correct` over `nodes`, in bins [2^i, 2^(i+1)) of the number of neighbours.

    `correct` has an entry for every node of the graph, or else for each of `nodes`.
    """
    degrees = np.diff(symmetrise(A).indptr)
    nodes = np.arange(len(degrees))[slice(None) if nodes is None else nodes]
    if len(correct) not in (len(degrees), len(nodes)):
        raise InputError(
            f"correct needs {len(degrees)} or {len(nodes)} entries, not {len(correct)}"
        )
    correct = np.asarray(correct)[nodes] if len(correct) == len(degrees) else correct
    _, bits = np.frexp(degrees[nodes])  # 2^(bits - 1) ≤ degree < 2^bits
    low, bin_of, counts = np.unique(2**bits // 2, return_inverse=True, return_counts=True)
    return DegreeBins(low, counts, np.bincount(bin_of, correct) / counts)


def silhouette(H: Dense, labels: Indices) -> float:
    """How well the classes separate, from -1 to 1: the mean of (b - a) / max(a, b).

    a is a node's mean distance to the rest of its class, and b to the nearest other class.
    H is (n, d) and `labels` is (n,). Nodes labelled -1 are left out.
    """
    H = as_rows(H)
    labels = _as_labels(labels, len(H))
    H, (_, labels) = H[labels >= 0], np.unique(labels[labels >= 0], return_inverse=True)
    if len(H) > MAX_SILHOUETTE:
        raise InputError(f"silhouette takes up to {MAX_SILHOUETTE:,} nodes; pass a sample of them")
    sizes, own = np.bincount(labels), (np.arange(len(H)), labels)
    if len(sizes) < 2:
        return np.nan
    H = rescaled(H)
    sums = np.column_stack([cdist(H, H[labels == c]).sum(axis=1) for c in range(len(sizes))])
    a = sums[own] / (sizes[labels] - 1).clip(min=1)
    sums[own] = np.inf
    b = (sums / sizes).min(axis=1)
    larger = np.maximum(a, b)
    return float(np.mean((b - a) / np.where(larger > 0, larger, 1) * (sizes[labels] > 1)))


def principal_plane(H: Dense) -> Dense:
    """(n, 2) coordinates along H's two directions of most variance, scaled to lie in ±1."""
    H = rescaled(as_rows(H))
    centred = np.pad(H - H.mean(axis=0), ((0, 0), (0, 1)))  # a spare column, for d = 1
    _, directions = np.linalg.eigh(centred.T @ centred)
    points = centred @ directions[:, :-3:-1]
    points *= np.where((points**3).sum(axis=0) < 0, -1, 1)  # the signs are free, so fix them
    return rescaled(points - (points.min(axis=0) + points.max(axis=0)) / 2)


def _as_labels(labels: Any, n: int) -> Indices:
    labels = np.asarray(labels)
    if labels.shape[:1] != (n,) or labels.dtype.kind not in "biuf" or (labels % 1).any():
        raise InputError(f"labels must be whole numbers, for each of the {n} nodes; -1 is unknown")
    return labels.astype(int)
