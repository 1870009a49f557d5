"""From an adjacency matrix to the sparse operators that models propagate with.

A[i, j] > 0 is an edge from i to j. Row i of P H gathers from the nodes that i points to.

Matrices are in SciPy's CSR form, which stores only the non-zero entries, row after row: `data`
holds their values, `indices` their columns, and `indptr` where each row starts.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from minignn.arrays import Dense, Indices, Sparse
from minignn.errors import InputError


def propagation_matrix(A: Any) -> Sparse:
    """P = D̃^-1/2 Ã D̃^-1/2, where Ã = A + I and D̃ holds Ã's row sums."""
    return normalise(add_loops(A))


def random_walk_matrix(A: Any) -> Sparse:
    """D̃^-1 Ã: row i is the distribution of a walker's next step from node i."""
    return normalise_rows(add_loops(A))


def add_loops(A: Any) -> Sparse:
    """Ã = A + I. Every node gets exactly one loop, whatever A had."""
    A = as_adjacency(A)
    return A + sp.eye_array(A.shape[0], dtype=A.dtype, format="csr")


def normalise(A: Sparse) -> Sparse:
    """D^-1/2 A D^-1/2, where D holds the row sums. A node of degree 0 gets zeros."""
    scale = np.sqrt(_inverse_degrees(A))  # (n,)
    return with_entries(A, scale[row_of_entries(A)] * A.data * scale[A.indices])


def normalise_rows(A: Sparse) -> Sparse:
    """D^-1 A: each row sums to 1, or is empty."""
    return with_entries(A, _inverse_degrees(A)[row_of_entries(A)] * A.data)


def _inverse_degrees(A: Sparse) -> Dense:
    degrees = A.sum(axis=1)
    return np.divide(1, degrees, out=np.zeros_like(degrees), where=degrees > 0)


def drop_edges(A: Any, rate: float, rng: np.random.Generator) -> Sparse:
    """DropEdge: remove a share `rate` of the edges, both directions of an edge together."""
    if not 0 <= rate <= 1:
        raise InputError(f"the DropEdge rate must be from 0 to 1, not {rate}")
    A = as_adjacency(A)
    rows, cols = row_of_entries(A).astype(np.int64), A.indices
    # The entries (i, j) and (j, i) get the same number, so they count as one edge.
    pair = np.minimum(rows, cols) * A.shape[0] + np.maximum(rows, cols)
    edges, edge_of_entry = np.unique(pair, return_inverse=True)
    # Round up or down at random, so that the share dropped is `rate` on average on any graph.
    dropped = int(rate * len(edges) + rng.random())
    keep = rng.permutation(len(edges)) >= dropped
    return select_entries(A, keep[edge_of_entry])


def within_hops(A: Sparse, nodes: ArrayLike, hops: int) -> Indices:
    """The sorted nodes that `nodes` gather from in at most `hops` steps, themselves included."""
    seen = np.zeros(A.shape[0], dtype=bool)
    frontier = np.asarray(nodes)
    seen[frontier] = True
    for _ in range(hops):
        before = seen.copy()
        seen[A[frontier].indices] = True
        frontier = np.flatnonzero(seen & ~before)
        if not frontier.size:
            break
    return np.flatnonzero(seen)


# The rest builds and checks sparse matrices, and can be skipped on a first reading.


def from_edges(
    edges: ArrayLike, n: int, *, weights: ArrayLike | None = None, directed: bool = False
) -> Sparse:
    """The (n, n) adjacency matrix of (m, 2) edges between nodes 0 to n - 1.

    Loops are dropped. An edge given more than once keeps its largest weight, and unless
    `directed`, i -> j and j -> i are the same edge.
    """
    pairs = np.asarray(edges) if np.size(edges) else np.empty((0, 2), int)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise InputError(f"edges must be (m, 2) integers, not {pairs.shape} of {pairs.dtype}")
    outside = pairs[(pairs < 0) | (pairs >= n)]
    if outside.size:
        raise InputError(f"an edge names node {outside[0]}, but the nodes are 0 to {n - 1}")
    rows, cols = pairs.T.astype(sp.get_index_dtype(maxval=n))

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


def as_adjacency(A: Any) -> Sparse:
    """Any square matrix as floating-point CSR with no loops, repeats or stored zeros."""
    if np.ndim(A) != 2 or np.shape(A)[0] != np.shape(A)[1]:
        raise InputError(f"an adjacency matrix must be square, not of shape {np.shape(A)}")
    A = sp.csr_array(A)
    A = A if A.dtype == np.float32 else A.astype(np.float64, copy=False)
    if not A.has_canonical_format:
        A = A.copy()
        A.sum_duplicates()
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


def symmetrise(A: Any) -> Sparse:
    """Ignore direction. Where both directions exist, the larger weight wins."""
    A = as_adjacency(A)
    return A.maximum(A.T).tocsr()


def is_symmetric(A: Sparse) -> bool:
    """Whether every edge has a reverse edge of the same weight."""
    return bool((A != A.T).nnz == 0)


def row_of_entries(A: Sparse) -> Indices:
    """The row of each stored entry; A.indices holds its column."""
    return np.repeat(np.arange(A.shape[0], dtype=A.indices.dtype), np.diff(A.indptr))


def with_entries(A: Sparse, values: Dense) -> Sparse:
    """A matrix with A's pattern and these stored entries."""
    return sp.csr_array((values, A.indices, A.indptr), shape=A.shape)


def select_entries(A: Sparse, keep: Dense) -> Sparse:
    """A with only the stored entries where `keep` is true."""
    kept = np.flatnonzero(keep)
    kept_before = np.zeros(len(keep) + 1, A.indptr.dtype)  # how many are kept before each entry
    np.cumsum(keep, dtype=kept_before.dtype, out=kept_before[1:])
    row_starts = kept_before.take(A.indptr)
    return sp.csr_array((A.data.take(kept), A.indices.take(kept), row_starts), shape=A.shape)
