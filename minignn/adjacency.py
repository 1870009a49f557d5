"""Build an adjacency matrix from what a user gives, and refuse what is not one."""

from collections.abc import Set
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from minignn.arrays import Dense, Indices, Sparse
from minignn.entries import as_floats, as_nodes, as_sparse, row_of_entries, select_entries
from minignn.errors import InputError, require_count


def from_edges(
    edges: ArrayLike, n: int, *, weights: ArrayLike | None = None, directed: bool = False
) -> Sparse:
    """The (n, n) adjacency matrix of (m, 2) edges between nodes 0 to n - 1.

    Loops are dropped. An edge given more than once keeps its largest weight, and unless
    `directed`, i -> j and j -> i are the same edge.
    """
    require_count("n", n, least=0)
    edges = list(edges) if isinstance(edges, Set) else edges  # such as NetworkX's G.edges
    pairs = np.asarray(edges) if np.size(edges) else np.empty((0, 2), int)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise InputError(f"edges must be (m, 2) integers, not {pairs.shape} of {pairs.dtype}")
    rows, cols = (as_nodes(ends, n).astype(sp.get_index_dtype(maxval=n)) for ends in pairs.T)

    if weights is None:
        A = sp.csr_array((np.ones(len(rows)), (rows, cols)), shape=(n, n))
        A.data[:] = 1  # SciPy has added up the repeats of an edge
    else:
        values = np.asarray(weights, dtype=np.float64)
        if values.shape != rows.shape:
            raise InputError(f"{len(rows)} edges need as many weights, not {values.shape}")
        _require_weights(values, rows, cols)
        order = np.argsort(-values)  # heaviest first, so that an edge's first copy is the one kept
        _, first = np.unique((rows.astype(np.int64) * n + cols)[order], return_index=True)
        largest = order[first]
        A = sp.csr_array((values[largest], (rows[largest], cols[largest])), shape=(n, n))
    return as_adjacency(A) if directed else symmetrise(A)


def symmetrise(A: Any) -> Sparse:
    """Ignore direction. Where both directions exist, the larger weight wins."""
    A = as_adjacency(A)
    return A.maximum(A.T).tocsr()


def as_adjacency(A: Any) -> Sparse:
    """Any square matrix as floating-point CSR with no loops, repeats or stored zeros."""
    if hasattr(A, "adj"):
        raise InputError("pass a NetworkX graph as its matrix: networkx.to_scipy_sparse_array(G)")
    A = as_floats(A, keep_sparse=True)
    if np.ndim(A) != 2 or np.shape(A)[0] != np.shape(A)[1]:
        raise InputError(f"an adjacency matrix must be square, not of shape {np.shape(A)}")
    A = sp.csr_array(as_sparse(A))
    A = A if A.dtype == np.float32 else A.astype(np.float64, copy=False)
    rows = row_of_entries(A)
    _require_weights(A.data, rows, A.indices)
    is_edge = (rows != A.indices) & (A.data != 0)
    return A if is_edge.all() else select_entries(A, is_edge)


def _require_weights(weights: Dense, rows: Indices, cols: Indices) -> None:
    bad = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
    if bad.size:
        edge = bad[0]
        raise InputError(
            f"edge ({rows[edge]}, {cols[edge]}) has weight {weights[edge]:g}; "
            "weights must be finite and not negative"
        )
