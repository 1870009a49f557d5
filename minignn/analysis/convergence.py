"""How fast propagation forgets its input: GCNII's Theorem 1, and Oono and Suzuki's bound."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from minignn.analysis.measures import as_rows, largest_singular_values, norm
from minignn.analysis.spectral import smoothing_rate, spectral_gap, undirected
from minignn.arrays import Dense
from minignn.errors import InputError, require_count
from minignn.graph import add_loops, propagation_matrix


def stationary(x: Dense, A: Any) -> Dense:
    """π, the limit of propagating an (n,) or (n, d) signal for ever.

    It is x's projection on D̃^1/2 1 in each component: π = ⟨D̃^1/2 1, x⟩ / (2m + n) · D̃^1/2 1.
    """
    A = undirected(A)
    degrees = add_loops(A).sum(axis=1)
    _, component = connected_components(A)
    volume = np.bincount(component, degrees)  # 2m + n, if the edges have no weights
    U = sp.csr_array((np.sqrt(degrees / volume[component]), (np.arange(len(degrees)), component)))
    return (U @ (U.T @ as_rows(x, A))).reshape(np.shape(x))


def lazy_walk(x: Dense, A: Any, steps: int) -> Dense:
    """h_K = ((I + P) / 2)^K x for K = 0 to `steps`, stacked along a new first axis.

    x is an (n,) or (n, d) signal, and A an undirected (n, n) adjacency matrix.
    """
    require_count("steps", steps, least=0)
    P = propagation_matrix(undirected(A))
    walk = [as_rows(x, P).reshape(np.shape(x))]
    for _ in range(steps):
        walk.append((walk[-1] + P @ walk[-1]) / 2)
    return np.array(walk)


def paper_bound(x: Dense, A: Any, steps: int | Dense) -> Dense:
    """Theorem 1: |h_K(j) - π(j)| ≤ ‖x‖₁ (1 - λ²/2)^K at every node j, where λ is the gap.

    The paper has Σ x_i for ‖x‖₁, which is right only for x ≥ 0. With weights the bound fails.
    x, A and `steps` are as in `sharp_bound`.
    """
    A = undirected(A)
    if (A.data != 1).any():
        raise InputError("the paper's bound fails on weighted graphs; use sharp_bound")
    return np.abs(as_rows(x, A)).sum() * (1 - _gap(A) ** 2 / 2) ** np.asarray(steps)


def sharp_bound(x: Dense, A: Any, steps: int | Dense) -> Dense:
    """‖h_K - π‖₂ ≤ (1 - λ/2)^K ‖x - π‖₂, with equality when x is the gap's eigenvector.

    x is an (n,) or (n, d) signal, and A an undirected (n, n) adjacency matrix. K is `steps`: a
    number, or an array.
    """
    return subspace_distance(x, A) * (1 - _gap(A) / 2) ** np.asarray(steps)


def _gap(A: Any) -> float:
    return float(np.nan_to_num(spectral_gap(A)))  # with no edges, x is its own limit


class NodeErrors(NamedTuple):
    """For each node j, (n,) arrays."""

    degree: Dense
    absolute: Dense  # |h_K(j) - π(j)|
    relative: Dense  # the same over |π(j)|, which grows as √(degree + 1); NaN where π(j) = 0


def node_errors(x: Dense, A: Any, steps: int) -> NodeErrors:
    """How far each node still is from the limit after `steps` of the lazy walk.

    x is an (n,) signal, and A an undirected (n, n) adjacency matrix.
    """
    limit = stationary(x, A)
    error = np.abs(lazy_walk(x, A, steps)[-1] - limit)
    relative = error / np.where(limit == 0, np.nan, np.abs(limit))
    return NodeErrors(undirected(A).sum(axis=1), error, relative)


def subspace_distance(H: Dense, A: Any) -> float:
    """d(H) = ‖H - U U.T H‖_F: the part of H that component and degree do not explain.

    H is (n, d), and A an undirected (n, n) adjacency matrix. U spans the limits of `stationary`.
    """
    H = as_rows(H)
    return norm(H - stationary(H, A))


def oono_suzuki_bound(H0: Dense, A: Any, weights: Sequence[Dense]) -> Dense:
    """d(H_K) ≤ s_1 ... s_K μ^K d(H_0) for K = 0 to len(weights), where s_l = ‖W_l‖₂.

    It holds for a GCN with no bias, and not with an initial residual.
    H0 is the (n, d) input, and A an undirected (n, n) adjacency matrix.
    """
    factors = smoothing_rate(A) * largest_singular_values(weights)
    return subspace_distance(H0, A) * np.cumprod([1.0, *factors])
