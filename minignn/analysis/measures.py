"""Measures of smoothness that need no pairs of nodes: energy and rank.

Deep embeddings can be so small that their squares underflow, so each measure scales first.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from minignn.analysis.spectral import undirected
from minignn.arrays import Dense, Matrix, Sparse
from minignn.entries import as_floats
from minignn.errors import InputError
from minignn.graph import add_loops

BLOCK = 2**20  # entries of a temporary array


def as_rows(H: Matrix, A: Sparse | None = None) -> Dense:
    """H as dense (n, d) float64, with a row for each of A's nodes. A vector is one column."""
    rows = np.asarray(as_floats(H), np.float64)
    if rows.ndim not in (1, 2) or not rows.size or A is not None and len(rows) != A.shape[0]:
        nodes = "node" if A is None else f"of {A.shape[0]} nodes"
        raise InputError(f"give one row of numbers for each {nodes}, not shape {rows.shape}")
    if not np.isfinite(rows).all():
        raise InputError("the embedding has NaN or infinite entries; measure an earlier layer")
    return rows.reshape(len(rows), -1)


def rescaled(H: Dense, axis: int | None = None) -> Dense:
    """H over its largest magnitude, or each row over its own for axis=1. Zeros stay zero."""
    largest = np.abs(H).max(axis=axis, keepdims=True)
    return H / np.where(largest > 0, largest, 1)


def norm(H: Dense) -> float:
    """‖H‖_F, however large or small the entries are."""
    return float(np.abs(H).max() * np.linalg.norm(rescaled(H)))


def largest_singular_values(weights: Sequence[Dense]) -> Dense:
    """s_l = ‖W_l‖₂, for each of a GCN's weight matrices."""
    matrices = [as_floats(W) for W in weights]
    if any(W.ndim != 2 for W in matrices):
        raise InputError("weights must be a list of matrices, one for each layer")
    return np.array([np.linalg.norm(W, 2) for W in matrices], float)


def dirichlet_energy(H: Matrix, A: Any) -> float:
    """tr(H.T L H) = Σ over edges of w_ij ‖h_i / √d̃_i - h_j / √d̃_j‖².

    The sum over edges keeps its precision near 0, where H.T (H - P H) is only rounding error.
    H is (n, d), and A an undirected (n, n) adjacency matrix.
    """
    A = undirected(A)
    G = as_rows(H, A) / np.sqrt(add_loops(A).sum(axis=1))[:, None]
    edges, step = sp.triu(A).tocoo(), max(BLOCK // G.shape[1], 1)
    energy = 0.0
    for start in range(0, edges.nnz, step):
        i, j, w = (part[start : start + step] for part in (edges.row, edges.col, edges.data))
        energy += w @ ((G[i] - G[j]) ** 2).sum(axis=1)
    return float(energy)


def rayleigh_quotient(H: Matrix, A: Any) -> float:
    """The energy over ‖H‖_F², from 0 to 2. Scaling H does not change it. NaN for H = 0.

    H and A are as in `dirichlet_energy`.
    """
    H = rescaled(as_rows(H))
    return dirichlet_energy(H, A) / norm(H) ** 2 if H.any() else np.nan


def numerical_rank(H: Matrix) -> float:
    """‖H‖_F² / ‖H‖₂²: 1 when the rows are multiples of one row, and 0 for H = 0.

    H is (n, d), with a row for each node.
    """
    s = _singular_values(H)
    return float((s**2).sum() / s[0] ** 2) if s.size else 0.0


def effective_rank(H: Matrix) -> float:
    """exp of the entropy of the singular values, scaled to sum to 1. It is 0 for H = 0.

    H is (n, d), with a row for each node.
    """
    s = _singular_values(H)
    p = s / s.sum()
    return float(np.exp(-p @ np.log(p))) if s.size else 0.0


def _singular_values(H: Matrix) -> Dense:
    s = np.linalg.svd(rescaled(as_rows(H)), compute_uv=False)
    return s[s > 0]
