"""The eigenvalues and eigenvectors of L = I - P, and the graph Fourier transform.

Each connected component is solved alone. An iterative solver given the whole graph finds only
some of the zeros, of which there is one for each component, and does not say so.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh

from minignn.analysis.eigensolver import TOLERANCE, lowest_eigenpairs, must_converge
from minignn.arrays import Dense, Indices, Sparse
from minignn.entries import as_floats
from minignn.errors import InputError, require_count, require_shapes
from minignn.graph import add_loops, as_adjacency, is_symmetric, normalise

SMALL = 300  # nodes; up to here the dense solver is the quicker
MAX_DENSE = 5_000  # nodes; the dense solver's time grows as n³
MAX_ENTRIES = MAX_DENSE**2  # of the (n, k) eigenvectors


def undirected(A: Any) -> Sparse:
    """A in float64, or an error if it is directed: its eigenvalues would be complex."""
    A = as_adjacency(A).astype(np.float64)
    if not is_symmetric(A):
        raise InputError("this needs an undirected graph; pass minignn.graph.symmetrise(A)")
    return A


def components(A: Any) -> list[Indices]:
    """The nodes of each connected component, largest first. Direction is ignored.

    A is the (n, n) adjacency matrix.
    """
    _, label = connected_components(as_adjacency(A), directed=False)
    groups = np.split(np.argsort(label, kind="stable"), np.cumsum(np.bincount(label))[:-1])
    return sorted(groups, key=len, reverse=True)


def largest_component(A: Any) -> Sparse:
    """The adjacency matrix of `components(A)[0]`."""
    nodes = components(A)[0]
    return as_adjacency(A)[nodes][:, nodes]


def laplacian(A: Any) -> Sparse:
    """L = I - P.

    A is an undirected (n, n) adjacency matrix. L is sparse, and of the same shape.
    """
    return _laplacian(add_loops(undirected(A)))


def _laplacian(W: Sparse) -> Sparse:
    """I - D^-1/2 W D^-1/2, with a row of zeros for a node of degree 0."""
    return (sp.diags_array((W.sum(axis=1) > 0).astype(float)) - normalise(W)).tocsr()


class _Solved(NamedTuple):
    """The lowest j eigenpairs of each of c components that have s nodes each."""

    nodes: Indices  # (c, s)
    values: Dense  # (c, j)
    vectors: Dense  # (c, s, j), or empty if they were not asked for


def _solve_components(A: Any, k: int | None, loops: bool, vectors: bool) -> Iterator[_Solved]:
    """Enough of each component's eigenpairs to hold the whole graph's k lowest."""
    A = undirected(A)
    groups = components(A)
    count = _eigenvalues_of_each(groups, k)
    groups = groups[:k]

    # In this order L is block diagonal, so that a component is a slice.
    order = np.concatenate(groups)
    W = (add_loops(A) if loops else A)[order][:, order]
    L, root_degrees = _laplacian(W), np.sqrt(W.sum(axis=1))
    start = 0
    for nodes in _batches(groups):
        size, part = nodes.shape[1], slice(start, start + nodes.size)
        start += nodes.size
        null = root_degrees[part] if size > 1 else np.ones(nodes.size)  # L D^1/2 1 = 0
        null = null.reshape(nodes.shape)
        null = null / np.linalg.norm(null, axis=1, keepdims=True)
        if count == 1:
            values, U = np.zeros((len(nodes), 1)), null[:, :, None]
        elif size <= SMALL or (size <= MAX_DENSE and count > size // 20):
            values, U = _dense_eigenpairs(L[part, part], size, vectors)
        else:
            values, U = lowest_eigenpairs(L[part, part], count, null[0])
            values, U = values[None], U[None]
        values[:, 0] = 0  # exactly, and not to within rounding
        yield _Solved(nodes, values[:, :count].clip(0, 2), U[:, :, :count])


def _eigenvalues_of_each(groups: list[Indices], k: int | None) -> int:
    """How many of the k lowest eigenvalues one component can hold. Too many are refused."""
    n, size = sum(map(len, groups)), len(groups[0])
    if k is not None:
        require_count("k", k)
        if k > n:
            raise InputError(f"a graph of {n} nodes has {n} eigenvalues; lower k from {k}")
    count = n if k is None else max(k - len(groups), 0) + 1  # the others' zeros come first
    most = min(500, MAX_ENTRIES // size)
    if size > MAX_DENSE and count > most:
        raise InputError(
            f"a full spectrum takes components of up to {MAX_DENSE:,} nodes, not {size:,}; "
            f"pass k, at most {most}, for the k smallest eigenvalues"
        )
    return count


def _batches(groups: list[Indices]) -> Iterator[Indices]:
    """(c, s) arrays of nodes: small components of one size together, and large ones alone."""
    for size, same_size in groupby(groups, key=len):
        nodes = np.array(list(same_size))
        at_once = 2**20 // size**2 if size <= SMALL else 1
        for first in range(0, len(nodes), at_once):
            yield nodes[first : first + at_once]


def _dense_eigenpairs(L: Sparse, size: int, vectors: bool) -> tuple[Dense, Dense]:
    """All eigenpairs of each (size, size) block on L's diagonal, in one call."""
    entries = L.tocoo()
    blocks = np.zeros((L.shape[0] // size, size, size))
    blocks[entries.row // size, entries.row % size, entries.col % size] = entries.data
    if vectors:
        return np.linalg.eigh(blocks)
    return np.linalg.eigvalsh(blocks), np.empty((0, 0, 0))


def spectrum(A: Any, k: int | None = None, *, loops: bool = True) -> Dense:
    """The eigenvalues of L = I - P in ascending order: all of them, or the k smallest.

    With `loops=False`, those of the usual normalised Laplacian, I - D^-1/2 A D^-1/2.
    A is an undirected (n, n) adjacency matrix.
    """
    values = [batch.values.ravel() for batch in _solve_components(A, k, loops, vectors=False)]
    return np.sort(np.concatenate(values))[:k]


def eigenpairs(A: Any, k: int | None = None, *, loops: bool = True) -> tuple[Dense, Dense]:
    """`spectrum`, and orthonormal (n, k) eigenvectors U, each confined to one component."""
    n = as_adjacency(A).shape[0]
    if n * (k or n) > MAX_ENTRIES:
        raise InputError(
            f"eigenvectors take up to {MAX_ENTRIES:,} entries; "
            f"for {n:,} nodes pass k, at most {MAX_ENTRIES // n}"
        )
    found = []
    for batch in _solve_components(A, k, loops, vectors=True):
        for nodes, values, vectors in zip(*batch, strict=True):
            found += [(value, nodes, u) for value, u in zip(values, vectors.T, strict=True)]
    found = sorted(found, key=lambda pair: pair[0])[:k]
    U = np.zeros((n, len(found)))
    for column, (_, nodes, u) in enumerate(found):
        U[nodes, column] = u * np.sign(u[np.abs(u).argmax()])  # the sign is free, so fix it
    return np.array([value for value, _, _ in found]), U


def spectral_gap(A: Any) -> float:
    """L's smallest non-zero eigenvalue: the least gap of any component. NaN with no edges.

    A is an undirected (n, n) adjacency matrix.
    """
    A = as_adjacency(A)
    if not A.nnz:
        return np.nan
    zeros, _ = connected_components(A, directed=False)
    return float(spectrum(A, k=zeros + 1)[-1])


def smoothing_rate(A: Any) -> float:
    """μ, the largest |eigenvalue| of P other than each component's 1.

    The most negative eigenvalue can be the one that counts, as on a bipartite graph.
    """
    A = undirected(A)
    if not A.nnz:
        return 0.0
    W, second = add_loops(A), abs(1 - spectral_gap(A))
    if second >= 1 - 2 / W.sum(axis=1).max():  # no eigenvalue is below 2 / d̃ - 1 (Gershgorin)
        return second
    start = np.random.default_rng(0).standard_normal(A.shape[0])
    with must_converge():
        largest = eigsh(_laplacian(W), 1, which="LA", v0=start, tol=TOLERANCE)[0][0]
    return max(second, float(largest) - 1)


def fourier(x: Dense, U: Dense) -> Dense:
    """The graph Fourier transform: how much of each eigenvector is in the signal, x̂ = U.T x.

    x is (n,) or (n, d), and U holds the (n, k) eigenvectors from `eigenpairs`.
    """
    x, U = as_floats(x, U)
    require_shapes("n, nk" if x.ndim == 1 else "nd, nk", x=x, U=U)
    return U.T @ x


def inverse_fourier(x_hat: Dense, U: Dense) -> Dense:
    """x = U x̂. With only k eigenvectors, this is the smoothest part of x."""
    x_hat, U = as_floats(x_hat, U)
    require_shapes("k, nk" if x_hat.ndim == 1 else "kd, nk", x_hat=x_hat, U=U)
    return U @ x_hat
