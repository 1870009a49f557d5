"""Cut a data set down to what one forward pass needs: one graph, and only the part in reach."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse.csgraph import reverse_cuthill_mckee

from minignn.arrays import Dense, Indices, Matrix, Rng, Sparse
from minignn.datasets import Dataset
from minignn.graph import within_hops
from minignn.models import Model


@dataclass(frozen=True)
class Batch:
    """The nodes of one graph that can affect the scored ones, numbered from 0."""

    A: Sparse  # the whole graph, since degrees depend on edges that are out of reach
    kept: Indices | None  # the nodes of A that are in reach; None for all
    P: Sparse  # the operator, with no edge dropped, on the kept nodes
    X: Matrix
    labels: Dense
    scored: Indices

    def operator(self, model: Model, rng: Rng) -> Sparse:
        """The operator for one training step. Slicing comes after normalising, so it is exact."""
        if getattr(model, "drop_edge", 0) > 0:
            return _slice(model.operator(self.A, rng), self.kept).astype(self.X.dtype, copy=False)
        return self.P


def batches(model: Model, data: Dataset, nodes: Indices, dtype: DTypeLike) -> list[Batch]:
    """One batch for each graph that holds any of `nodes`."""
    reach = getattr(model, "reach", None)
    is_scored = np.zeros(data.n_nodes, dtype=bool)
    is_scored[nodes] = True
    result = []
    for members in graphs(data):
        scored = np.flatnonzero(is_scored[members])
        if not scored.size:
            continue
        A = _slice(data.adjacency, None if data.graph_id is None else members)
        P = model.operator(A).astype(dtype, copy=False)
        kept = None if reach is None else _neighbours_together(P, within_hops(P, scored, reach))
        rows = members if kept is None else members[kept]
        X = data.features[rows].astype(dtype, copy=False)
        scored = np.flatnonzero(is_scored[rows])
        result.append(Batch(A, kept, _slice(P, kept), X, data.labels[rows], scored))
    return result


def graphs(data: Dataset) -> list[Indices]:
    """The nodes of each graph in the data set."""
    if data.graph_id is None:
        return [np.arange(data.n_nodes)]
    order = np.argsort(data.graph_id, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(data.graph_id[order])) + 1)


def _neighbours_together(P: Sparse, nodes: Indices) -> Indices:
    """Reorder the nodes so that P @ H reads nearby rows of H, which is up to twice as fast."""
    return nodes[reverse_cuthill_mckee(_slice(P, nodes))]


def _slice(M: Sparse, nodes: Indices | None) -> Sparse:
    return M if nodes is None else M[nodes][:, nodes]
