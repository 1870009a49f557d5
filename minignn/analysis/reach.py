"""How much one node's features can change another node's output."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from minignn.analysis.measures import largest_singular_values
from minignn.arrays import Dense, Matrix, Params
from minignn.datasets import Dataset
from minignn.entries import as_sparse
from minignn.errors import InputError, require_count, require_shapes
from minignn.graph import as_adjacency, propagation_matrix
from minignn.models import Model


def influence(model: Model, data: Dataset, params: Params, source: int) -> Dense:
    """How strongly each node's logits depend on the features of node `source`, as an (n,) array.

    Entry i is ‖∂logits_i / ∂X[source, f]‖ for the feature f that makes it largest. It takes two
    forward passes on `data` for each feature, with the parameters `params` and no dropout.
    """
    _require_node(source, data.n_nodes)
    shape = data.features.shape
    each_feature = (sp.csr_array(([1.0], ([source], [f])), shape) for f in range(shape[1]))
    largest = np.zeros(data.n_nodes)
    for change in responses(model, data, params, each_feature):
        lengths = np.hypot.reduce(np.abs(change), axis=1)  # squares of tiny slopes would be 0
        largest = np.maximum(largest, lengths)
    return largest


def influence_bound(A: Any, weights: Sequence[Dense], source: int) -> Dense:
    """‖∂H_i / ∂X_source‖ ≤ s_1 ... s_K (P^K)[i, source] for each node i (Topping et al. 2022).

    It holds for a GCN with no bias on the (n, n) adjacency matrix A. `weights` are its K
    matrices, and s_l = ‖W_l‖₂. The bound is 0 more than K hops from the source.
    """
    P = propagation_matrix(as_adjacency(A).astype(np.float64))
    _require_node(source, P.shape[0])
    bound = np.zeros(P.shape[0])
    bound[source] = 1
    for s in largest_singular_values(weights):
        bound = s * (P @ bound)
    return bound


def responses(
    model: Model, data: Dataset, params: Params, directions: Iterable[Matrix]
) -> Iterator[Dense]:
    """The (n, classes) slope of the logits along each (n, f) direction of the features.

    A model's backward pass stops at its parameters, so this takes the complex step: for a tiny h,
    f(x + i h) = f(x) + i h f'(x). Nothing is subtracted, so however small a slope is, it has all
    its digits. Code that takes an absolute value or a norm does not obey that rule. So a finite
    difference checks the answer, and replaces it if they disagree.
    """
    params = {name: np.asarray(W, np.float64) for name, W in params.items()}
    X = data.features.astype(np.float64)
    P = model.operator(data.adjacency.astype(np.float64))

    def f(X: Matrix) -> Dense:
        return model.forward(params, X, P)[0]

    logits, sizes = f(X), _size_of_each_feature(X)
    for direction in directions:
        dX = as_sparse(direction).astype(np.float64)
        require_shapes("nf, nf", features=X, direction=dX)
        # In units of its own size, the feature that moves most moves by 1.
        length = np.abs(dX.data / sizes[dX.indices]).max(initial=0) or 1
        yield _slope(f, X, dX / length, logits) * length


def _size_of_each_feature(X: Matrix) -> Dense:
    """Each column's largest magnitude. A column of zeros takes the least of the others'."""
    sizes = abs(as_sparse(X)).max(axis=0).toarray().ravel()
    return np.where(sizes > 0, sizes, min(sizes[sizes > 0], default=1))


def _slope(f: Callable[[Matrix], Dense], X: Matrix, dX: Matrix, logits: Dense) -> Dense:
    """The slope of f along dX, where logits = f(X). At a kink, it is the slope just ahead."""
    try:
        with warnings.catch_warnings(action="error", category=np.exceptions.ComplexWarning):
            exact = f(X + 1e-30j * dX).imag * 1e30
    except Exception:  # this model does not take complex numbers
        exact = np.full(logits.shape, np.nan)

    rounding = 1e-14 * np.abs(logits)
    changes = []
    for h in (1e-6, 1e-8):  # the second is for when the first has stepped over a kink
        changes.append(f(X + h * dX) - logits)
        allowed = 1e-4 * h * np.abs(exact).max(axis=1, keepdims=True) + rounding.max()
        if (np.abs(changes[-1] - h * exact) <= allowed).all():
            return exact
    is_rounding = np.abs(changes[0]) <= rounding.max(axis=1, keepdims=True)
    return np.where(is_rounding, 0, changes[0]) / 1e-6


def _require_node(source: int, n: int) -> None:
    require_count("source", source, least=0)
    if source >= n:
        raise InputError(f"source must be a node from 0 to {n - 1}, not {source}")
