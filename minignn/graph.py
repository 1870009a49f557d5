"""From an adjacency matrix to the sparse operators that models propagate with.

A[i, j] > 0 is an edge from i to j. Row i of P H gathers from the nodes that i points to,
so messages travel against the arrows. A matrix is stored sparsely, as its non-zero entries alone:
there is one for each edge.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from minignn.adjacency import as_adjacency
from minignn.adjacency import from_edges as from_edges  # "as" offers it from here too
from minignn.adjacency import symmetrise as symmetrise
from minignn.arrays import Dense, Indices, Sparse
from minignn.entries import (
    as_floats,
    as_selection,
    as_sparse,
    number_edges,
    scale_entries,
    select_entries,
)
from minignn.entries import with_entries as with_entries
from minignn.errors import (
    InputError,
    require_count,
    require_generator,
    require_shapes,
    require_share,
)


def propagation_matrix(A: Any) -> Sparse:
    """P = D̃^-1/2 Ã D̃^-1/2, where Ã = A + I and D̃ holds Ã's row sums.

    Multiplying by P mixes each node's row with those of its neighbours.
    """
    return normalise(add_loops(A))


def random_walk_matrix(A: Any) -> Sparse:
    """P = D̃^-1 Ã, where Ã = A + I and D̃ holds Ã's row sums.

    Row i is the distribution of a walker's next step from node i.
    """
    return normalise_rows(add_loops(A))


def add_loops(A: Any) -> Sparse:
    """Ã = A + I. Every node gets exactly one loop, whatever A had."""
    A = as_adjacency(A)  # sparse, and with any loops removed
    return A + sp.eye_array(A.shape[0], dtype=A.dtype, format="csr")


def normalise(A: Sparse) -> Sparse:
    """D^-1/2 A D^-1/2, where D holds the row sums. A node of degree 0 gets zeros."""
    A = as_sparse(A)
    require_shapes("nn", A=A)
    scale = np.sqrt(inverse(A.sum(axis=1)))  # (n,)
    return scale_entries(A, rows=scale, columns=scale)


def normalise_rows(A: Sparse) -> Sparse:
    """D^-1 A: each row sums to 1, or is empty."""
    A = as_sparse(A)
    return scale_entries(A, rows=inverse(A.sum(axis=1)))


def inverse(degrees: Dense) -> Dense:
    """1 / d for each degree d, and 0 for a node of degree 0."""
    degrees = as_floats(degrees)
    if degrees.min(initial=0) < 0:
        raise InputError("a node's degree is negative; use weights that are 0 or more")
    return np.divide(1, degrees, out=np.zeros_like(degrees), where=degrees > 0)


def drop_edges(A: Any, rate: float, rng: np.random.Generator) -> Sparse:
    """DropEdge: remove a share `rate` of the edges, both directions of an edge together."""
    require_share("the DropEdge rate", rate)
    require_generator(rng)
    A = as_adjacency(A)
    edge_of_entry, m = number_edges(A)  # the entries (i, j) and (j, i) are one of the m edges
    # Round up or down at random, so that the share dropped is `rate` on average on any graph.
    dropped = int(rate * m + rng.random())
    keep = rng.permutation(m) >= dropped
    return select_entries(A, keep[edge_of_entry])


def within_hops(A: Sparse, nodes: ArrayLike, hops: int) -> Indices:
    """The sorted nodes that `nodes` gather from in at most `hops` steps, themselves included."""
    A = as_sparse(A)
    require_count("hops", hops, least=0)
    seen = np.zeros(A.shape[0], dtype=bool)
    frontier = as_selection(nodes, A.shape[0])
    seen[frontier] = True
    for _ in range(hops):
        before = seen.copy()
        _, neighbours = A[frontier].nonzero()
        seen[neighbours] = True
        frontier = np.flatnonzero(seen & ~before)
        if not frontier.size:
            break
    return np.flatnonzero(seen)


def is_symmetric(A: Sparse) -> bool:
    """Whether every edge has a reverse edge of the same weight."""
    A = as_sparse(A)
    return A.shape[0] == A.shape[1] and bool((A != A.T).nnz == 0)
