"""Effective resistance, which finds a graph's bottlenecks, and rewiring, which relieves them.

Let each edge be a wire whose conductance is its weight. Send a unit current in at node i and out
at node j. The nodes' voltages v solve (D - A) v = e_i - e_j, and the resistance is

    R_ij = v_i - v_j = G_ii + G_jj - 2 G_ij,

where G inverts D - A. R_ij is large when the routes from i to j are few and long.
"""

from collections.abc import Callable, Set
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import connected_components

from minignn.analysis.measures import BLOCK
from minignn.analysis.solvers import TOO_UNEVEN, Solver, direct_solver, iterative_solver
from minignn.analysis.spectral import MAX_DENSE, components, undirected
from minignn.arrays import Dense, Indices, Sparse
from minignn.errors import Diverged, InputError, require_count
from minignn.graph import from_edges

TOLERANCE = 1e-6  # of a resistance's relative error
# To factorise a well-connected graph of this many nodes costs about one solve by iteration.
BREAK_EVEN = 1_300


def effective_resistance(A: Any, pairs: ArrayLike) -> Dense:
    """R_ij for each of the (m, 2) `pairs` of nodes of the undirected graph A, as an (m,) array.

    It is infinite between two components. It takes one sparse solve for each node in `pairs`.
    If the weights are so uneven that rounding would spoil the sixth digit, they are refused.
    """
    A = undirected(A)
    i, j = _checked_pairs(pairs, A.shape[0]).T
    _, component = connected_components(A)
    R = np.where(i == j, 0, np.inf)
    is_joined = (component[i] == component[j]) & (i != j)
    for c in np.unique(component[i[is_joined]]):
        nodes = np.flatnonzero(component == c)
        here = is_joined & (component[i] == c)
        i_here, j_here = np.searchsorted(nodes, [i[here], j[here]])  # numbered within the component
        R[here] = _resistance_if_connected(A[nodes][:, nodes], i_here, j_here)
    return R


def _resistance_if_connected(A: Sparse, i: Indices, j: Indices) -> Dense:
    """G_ii + G_jj - 2 G_ij. G is dense, so only a few of its columns are held at a time."""
    n, wanted = A.shape[0], np.union1d(i, j)
    solve = _voltage_solver(A, _quicker_solver(A, len(wanted)))

    diagonal, G_ij, G_ji = np.zeros(n), np.zeros(len(i)), np.zeros(len(i))
    width = max(BLOCK // n, 1)
    for start in range(0, len(wanted), width):
        nodes = wanted[start : start + width]
        G = solve((np.arange(n)[:, None] == nodes).astype(float))  # G[:, nodes]
        diagonal[nodes] = G[nodes].diagonal()
        column_of = np.full(n, -1)
        column_of[nodes] = np.arange(len(nodes))
        for entries, rows, columns in (G_ij, i, column_of[j]), (G_ji, j, column_of[i]):
            here = columns >= 0
            entries[here] = G[rows[here], columns[here]]
    R = diagonal[i] + diagonal[j] - G_ij - G_ji

    # G is symmetric, so G_ij - G_ji is all error. And the subtraction keeps G's own rounding.
    error = np.abs(G_ij - G_ji) + 4 * np.finfo(float).eps * G_ij
    if not (error <= TOLERANCE * R).all():
        raise Diverged(TOO_UNEVEN)
    return R


def _quicker_solver(A: Sparse, solves: int) -> Callable[[Sparse], Solver]:
    """LU factors cost up to the cube of the nodes, but only once. Iteration pays for each solve."""
    branching = np.count_nonzero(np.diff(A.indptr) > 2)  # the others leave the factors sparse
    # Past a few hundred solves, factors that are worth their time could take gigabytes.
    is_worth_factorising = (branching / BREAK_EVEN) ** 3 <= min(solves, 500)
    return direct_solver if is_worth_factorising else iterative_solver


def rewire(A: Any, edges: int) -> Sparse:
    """The undirected graph A, with `edges` more edges in each component that has room for them.

    Each in turn joins the two nodes, not yet neighbours, with the highest effective resistance.
    It has the component's median weight. A component may have up to 5,000 nodes.
    """
    A = undirected(A)
    require_count("edges", edges, least=0)
    groups = components(A)
    if len(groups[0]) > MAX_DENSE:
        raise InputError(
            f"rewire takes components of up to {MAX_DENSE:,} nodes, not {len(groups[0]):,}; "
            "compare chosen pairs with effective_resistance instead"
        )
    pairs, weights = [], []
    for nodes in groups:
        if len(nodes) > 2:
            part = A[nodes][:, nodes]
            weight = float(np.median(part.data))
            for i, j in _highest_pairs(part, edges, weight):
                pairs.append((nodes[i], nodes[j]))
                weights.append(weight)
    return A + from_edges(pairs, A.shape[0], weights=weights)


def _highest_pairs(A: Sparse, edges: int, weight: float) -> list[tuple[int, int]]:
    """The new edges of a connected graph, in the order in which they are added."""
    n = A.shape[0]
    G = _voltage_solver(A, direct_solver)(np.eye(n))
    R = G.diagonal()[:, None] + G.diagonal() - 2 * G  # (n, n)
    R[A.nonzero()] = -np.inf  # neighbours cannot be chosen
    np.fill_diagonal(R, -np.inf)

    pairs = []
    for _ in range(min(edges, (n * (n - 1) - A.nnz) // 2)):
        is_highest = R.max() - R <= 1e-9 * R.max()  # so that rounding does not settle a tie
        i, j = divmod(int(is_highest.argmax()), n)
        pairs.append((i, j))
        # The edge adds weight (e_i - e_j) (e_i - e_j)ᵀ to D - A. By the Sherman-Morrison formula,
        # that takes u uᵀ from G, and so (u_a - u_b)² from each R_ab.
        u = (G[i] - G[j]) / np.sqrt(1 / weight + R[i, j])
        G -= np.outer(u, u)
        R -= np.subtract.outer(u, u) ** 2
        R[i, j] = R[j, i] = -np.inf
    return pairs


def _voltage_solver(A: Sparse, solver: Callable[[Sparse], Solver]) -> Solver:
    """A function from the currents that enter a connected graph's nodes to their voltages.

    D - A has no inverse, since only differences of voltage matter. So a wire joins the node of
    highest degree to the ground. It changes no resistance: all that enters at i leaves at j.
    """
    degrees = A.sum(axis=1)
    unit = 2.0 ** np.frexp(degrees.max())[1]  # the wire's weight; dividing by it rounds nothing
    wire = (np.arange(len(degrees)) == degrees.argmax()).astype(float)
    solve = solver((sp.diags_array(degrees / unit + wire) - A / unit).tocsr())
    # A current that enters at that node all leaves by the wire, so every node has its voltage.
    # That fails if the rounding of the degrees leaks as much current as a weak edge carries.
    if not np.abs(solve(wire) - 1).max() <= TOLERANCE:
        raise Diverged(TOO_UNEVEN)
    return lambda currents: solve(currents) / unit


def _checked_pairs(pairs: ArrayLike, n: int) -> Indices:
    pairs = list(pairs) if isinstance(pairs, Set) else pairs  # such as NetworkX's G.edges
    pairs = np.asarray(pairs) if np.size(pairs) else np.empty((0, 2), int)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise InputError(f"pairs must be (m, 2) integers, not {pairs.shape} of {pairs.dtype}")
    outside = pairs[(pairs < 0) | (pairs >= n)]
    if outside.size:
        raise InputError(f"a pair names node {outside[0]}, but the nodes are 0 to {n - 1}")
    return pairs
