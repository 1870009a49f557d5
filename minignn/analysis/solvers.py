"""Solve M x = b, where M is a connected graph's Laplacian with a little added to its diagonal.

Such an M is symmetric and positive definite. Each function prepares it once, and returns a
function from b to x. b is (n,), or (n, k) for k systems at once.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree
from scipy.sparse.linalg import LinearOperator, cg, splu

from minignn.arrays import Dense, Indices, Sparse
from minignn.entries import row_of_entries, select_entries, with_small_indices
from minignn.errors import Diverged

Solver = Callable[[Dense], Dense]

TOO_UNEVEN = (
    "the edges' weights are too uneven to solve for accurately; "
    "remove the lightest edges, or raise their weights"
)


def direct_solver(M: Sparse) -> Solver:
    """By sparse LU factors. M needs no pivoting, so the order is chosen to keep them sparse."""
    try:
        lu = splu(M.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    except RuntimeError:  # rounding has made M singular
        raise Diverged(TOO_UNEVEN) from None
    return lu.solve


def iterative_solver(M: Sparse) -> Solver:
    """By conjugate gradients, for a graph whose LU factors might not be sparse.

    LU factors are sparse on the thin parts of a graph, such as chains and meshes, but fill in on
    a well-connected part. Conjugate gradients are quick there, and slow on the thin parts. So
    the factors of the thin parts and a spanning tree precondition conjugate gradients.
    """
    n, hops = M.shape[0], hops_from_one_end(M)
    is_thin = np.bincount(hops)[hops] <= 4 * np.sqrt(n)  # few nodes are just as far from the end
    if is_thin.all():
        return direct_solver(M)
    rows, cols = row_of_entries(M), M.indices
    thin_part = select_entries(M, (rows == cols) | (is_thin[rows] & is_thin[cols]))
    # A tree never fills in. M's edges are negative, so the minimum tree has the strongest.
    tree = minimum_spanning_tree(with_small_indices(sp.triu(M, 1)))
    strongest = (tree + tree.T).astype(bool)
    easy_part = thin_part + (M - thin_part).multiply(strongest)
    preconditioner = LinearOperator((n, n), direct_solver(easy_part), dtype=float)

    def solve_one(b: Dense) -> Dense:
        x, has_failed = cg(M, b, rtol=1e-10, M=preconditioner)
        if has_failed:
            raise Diverged(TOO_UNEVEN)
        return x

    return partial(np.apply_along_axis, solve_one, 0)


def hops_from_one_end(M: Sparse) -> Indices:
    """How far each node is from the node that is farthest from node 0."""
    edges = with_small_indices(abs(M))
    end = dijkstra(edges, indices=0, unweighted=True).argmax()
    return dijkstra(edges, indices=end, unweighted=True).astype(int)
