"""Cut a data set down to what one forward pass needs: one graph, and only the part in reach."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from minignn.arrays import Dense, Indices, Matrix, Params, Rng, Sparse
from minignn.datasets import Dataset
from minignn.graph import within_hops
from minignn.models import Model, is_stateless, reach_of, takes_rows
from minignn.training.objectives import loss_function
from minignn.training.scores import score


@dataclass(frozen=True)
class Batch:
    """The nodes of one graph that can affect the scored ones, numbered from 0 in their order."""

    A: Sparse  # the whole graph, since degrees depend on edges that are out of reach
    kept: Indices | None  # the nodes of A that are in reach; None for all
    P: Sparse  # the operator, with no edge dropped, on the kept nodes
    X: Matrix
    labels: Dense  # one for each row of the logits
    scored: Indices  # the rows of the logits that count
    options: dict[str, Any]  # for `forward`: the scored nodes, if it can compute those alone

    def operator(self, model: Model, rng: Rng) -> Sparse:
        """The operator for one training step. Slicing comes after normalising, so it is exact."""
        if getattr(model, "drop_edge", 0) > 0:
            return _slice(model.operator(self.A, rng), self.kept).astype(self.X.dtype, copy=False)
        return self.P


class _FixedMatrix(sp.csr_array):
    """A matrix that serves every epoch, and so is worth preparing once for its products."""

    by_columns: sp.csc_array | None = None  # the same matrix; its slices and copies have none

    @cached_property
    def T(self) -> Sparse:
        return self.transpose()

    def __matmul__(self, H: Any) -> Any:
        """With a narrow H, SciPy is a quarter faster by columns, and gives the same sums."""
        if self.by_columns is not None and isinstance(H, np.ndarray) and H.shape[-1] <= 64:
            return self.by_columns @ H
        return super().__matmul__(H)


def _fixed(M: Matrix, model: Model) -> Matrix:
    """M, prepared for minignn's own models. A user's might write into it, so gets it plain."""
    if not isinstance(M, sp.csr_array) or not is_stateless(model):
        return M
    fixed = _FixedMatrix(M)
    if M.nnz <= 200_000:  # the copy is then under 2 MB
        fixed.by_columns = M.tocsc()
    return fixed


def batches(
    model: Model, data: Dataset, parts: Iterable[Indices], dtype: DTypeLike
) -> list[list[Batch]]:
    """For each set of nodes in `parts`, one batch for each graph that holds any of them."""
    masks = [np.isin(np.arange(data.n_nodes), nodes) for nodes in parts]
    result: list[list[Batch]] = [[] for _ in masks]
    for members in graphs(data):
        whole = None if data.graph_id is None else members
        A, X = _slice(data.adjacency, whole), _rows(data.features, whole).astype(dtype, copy=False)
        P = model.operator(A).astype(dtype, copy=False)
        for part, is_scored in zip(result, masks, strict=True):
            if is_scored[members].any():
                part.append(_batch(model, A, P, X, data.labels[members], is_scored[members]))
    return result


def _batch(model: Model, A: Sparse, P: Sparse, X: Matrix, labels: Dense, is_scored: Dense) -> Batch:
    reach, kept = reach_of(model), None
    if reach is not None:
        kept = within_hops(P, np.flatnonzero(is_scored), reach)
        if len(kept) > 0.95 * len(labels):  # too few are out of reach to pay for a copy
            kept = None
    labels, scored, options = _rows(labels, kept), np.flatnonzero(_rows(is_scored, kept)), {}
    if takes_rows(model):
        labels, scored, options = labels[scored], np.arange(len(scored)), {"rows": scored}
    P, X = _fixed(_slice(P, kept), model), _fixed(_rows(X, kept), model)
    return Batch(A, kept, P, X, labels, scored, options)


def evaluate(model: Model, part: list[Batch], params: Params) -> tuple[float, float]:
    """The loss and the score over the scored nodes of all the batches, with no dropout."""
    if not part:
        return math.nan, math.nan
    with np.errstate(all="ignore"):
        logits = np.concatenate(
            [model.forward(params, g.X, g.P, **g.options)[0][g.scored] for g in part]
        )
        labels = np.concatenate([g.labels[g.scored] for g in part])
        loss, _ = loss_function(model)(logits, labels=labels, nodes=np.arange(len(labels)))
    return float(loss), score(logits, labels)


def graphs(data: Dataset) -> list[Indices]:
    """The nodes of each graph in the data set."""
    if data.graph_id is None:
        return [np.arange(data.n_nodes)]
    order = np.argsort(data.graph_id, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(data.graph_id[order])) + 1)


def _rows(M: Matrix, nodes: Indices | None) -> Matrix:
    return M if nodes is None else M[nodes]


def _slice(M: Sparse, nodes: Indices | None) -> Sparse:
    return M if nodes is None else M[nodes][:, nodes]
