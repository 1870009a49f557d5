"""Graphs that are already arrays. Their features are left as given."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from minignn.arrays import Dense, Indices, Matrix
from minignn.datasets.columns import TEXT, Table
from minignn.datasets.dataset import Dataset, with_drawn_splits
from minignn.datasets.edges import Edges
from minignn.datasets.labels import read_labels
from minignn.datasets.limits import BYTES_PER_NODE, require_memory
from minignn.datasets.per_node import identity_features
from minignn.datasets.recipe import Recipe
from minignn.datasets.splits import Split, with_validation
from minignn.errors import InputError


def from_arrays(
    graph: Any,
    features: Matrix | None = None,
    labels: ArrayLike | None = None,
    *,
    split: Split | None = None,
    graph_id: Indices | None = None,
    directed: bool = False,
    name: str = "graph",
) -> Dataset:
    """A data set from an adjacency matrix, a (2, m) `edge_index` array or a list of pairs.

    Labels are class numbers with -1 or NaN for none, class names, or (n, k) of 0/1. The default
    split is seeded: by class, or by whole graphs if `graph_id` names three or more.
    """
    pairs, weights, n = _listed_edges(graph)
    per_node: list[Any] = [features, labels, graph_id]
    sizes = [np.shape(given)[0] for given in per_node if np.ndim(given)]
    n = n or (sizes[0] if sizes else int(pairs.max(initial=0)) + 1)
    require_memory(BYTES_PER_NODE * n, f"a graph of {n:,} nodes", "number the nodes from 0")
    ids = list(map(str, range(n)))
    if pairs.size and not 0 <= pairs.min() <= pairs.max() < n:
        raise InputError(f"edges name nodes {pairs.min()} to {pairs.max()}; use 0 to {n - 1}")
    A, notes = Edges(ids, pairs, weights).adjacency(np.arange(n), n, directed)
    recipe = Recipe(directed=directed)
    if features is None:
        features, recipe = identity_features(ids, A, recipe)
    numbers, class_names = _class_numbers(np.full(n, -1) if labels is None else np.asarray(labels))

    def dataset(*splits: Split) -> Dataset:
        return Dataset(
            A, features, numbers, splits, ids, class_names, graph_id, name, notes, recipe, True
        )

    data = dataset()  # checks the arrays before a split is made from them
    if not data.labelled.any():
        return data
    if split is not None:
        return dataset(with_validation(split.over(data.labelled), data.labels))
    return with_drawn_splits(data, [0])


def _listed_edges(graph: Any) -> tuple[Indices, Dense | None, int | None]:
    """The (m, 2) edges, and for a matrix their weights and the number of nodes."""
    shape = np.shape(graph)
    if sp.issparse(graph) or len(shape) == 2 and shape[0] == shape[1] > 2:
        if shape[0] != shape[-1]:
            raise InputError(f"an adjacency matrix must be square, not of shape {shape}")
        M = sp.csr_array(graph).tocoo()  # to SciPy, repeated entries add up
        return np.column_stack([M.row, M.col]), M.data, shape[0]
    pairs = np.asarray(graph) if np.size(graph) else np.empty((0, 2), int)
    if pairs.ndim != 2 or 2 not in pairs.shape or pairs.dtype.kind not in "iu":
        raise InputError(f"edges must be pairs of integers, not {pairs.shape} of {pairs.dtype}")
    are_pairs = pairs.shape[0] != 2 or pairs.shape[1] == 2 and isinstance(graph[0], tuple)
    return pairs if are_pairs else pairs.T, None, None


def _class_numbers(labels: Dense) -> tuple[Dense, list[str]]:
    if labels.dtype.kind in "UTSO" and labels.ndim == 1:
        words = ["" if word is None else word for word in labels.tolist()]
        return read_labels(Table("labels", np.array(words, TEXT)[:, None]), 0)
    if labels.ndim == 2 and labels.shape[1] > 1 and labels.dtype.kind in "biuf":
        totals = labels[(labels >= 0).all(axis=1)].sum(axis=1)
        if np.isin(labels, (-1, 0, 1)).all() and totals.size and (totals == 1).all():
            names = list(map(str, range(labels.shape[1])))  # one-hot rows are one class each
            return np.where((labels >= 0).all(axis=1), labels.argmax(axis=1), -1), names
    return np.where(np.isnan(labels), -1, labels) if labels.dtype.kind == "f" else labels, []
