"""The eigenvalues and eigenvectors of L = I - P, and the graph Fourier transform.

Each connected component is solved alone. An iterative solver given the whole graph finds only
some of the zeros, of which there is one for each component, and does not say so.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from minignn.analysis.eigensolver import MAX_DENSE, lowest_eigenpairs
from minignn.arrays import Dense, Indices, Sparse
from minignn.errors import InputError, require_count
from minignn.graph import add_loops, as_adjacency, is_symmetric, normalise

MAX_ENTRIES = MAX_DENSE**2  # of the (n, k) eigenvectors


def undirected(A: Any) -> Sparse:
    """A in float64, or an error if it is directed: its eigenvalues would be complex."""
    A = as_adjacency(A).astype(np.float64)
    if not is_symmetric(A):
        raise InputError("this needs an undirected graph; pass minignn.graph.symmetrise(A)")
    return A


def components(A: Any) -> list[Indices]:
    """The nodes of each connected component, largest first. Direction is ignored."""
    _, label = connected_components(as_adjacency(A), directed=False)
    groups = np.split(np.argsort(label, kind="stable"), np.cumsum(np.bincount(label))[:-1])
    return sorted(groups, key=len, reverse=True)


def largest_component(A: Any) -> Sparse:
    """The adjacency matrix of `components(A)[0]`."""
    nodes = components(A)[0]
    return as_adjacency(A)[nodes][:, nodes]


def laplacian(A: Any) -> Sparse:
    """L = I - P."""
    return _laplacian(add_loops(undirected(A)))


def _laplacian(W: Sparse) -> Sparse:
    """I - D^-1/2 W D^-1/2, with a row of zeros for a node of degree 0."""
    return (sp.diags_array((W.sum(axis=1) > 0).astype(float)) - normalise(W)).tocsr()


def _blocks(A: Any, k: int | None, loops: bool) -> Iterator[tuple[Indices, Sparse, Dense, int]]:
    """Each component's nodes, its L, its null vector, and how many eigenvalues it may owe."""
    A = undirected(A)
    n, groups = A.shape[0], components(A)
    if k is not None:
        require_count("k", k)
        if k > n:
            raise InputError(f"a graph of {n} nodes has {n} eigenvalues; lower k from {k}")
    count = n if k is None else max(k - len(groups), 0) + 1  # the others' zeros come first
    size = len(groups[0])
    if size * min(count, size) > MAX_ENTRIES or size > MAX_DENSE and count > 500:
        most = min(500, MAX_ENTRIES // size)
        raise InputError(
            f"a full spectrum takes components of up to {MAX_DENSE:,} nodes, not {size:,}; "
            f"pass k, at most {most}, for the k smallest eigenvalues"
        )
    W = add_loops(A) if loops else A
    L, root = _laplacian(W), np.sqrt(W.sum(axis=1))
    for nodes in groups[:k]:
        null = root[nodes] if len(nodes) > 1 else np.ones(1)  # L D^1/2 1 = 0
        yield nodes, L[nodes][:, nodes], null / np.linalg.norm(null), min(count, len(nodes))


def spectrum(A: Any, k: int | None = None, *, loops: bool = True) -> Dense:
    """The eigenvalues of L = I - P in ascending order: all of them, or the k smallest.

    With `loops=False`, those of the usual normalised Laplacian, I - D^-1/2 A D^-1/2.
    """
    values = [
        lowest_eigenpairs(L, count, null=null, vectors=False)[0]
        for _, L, null, count in _blocks(A, k, loops)
    ]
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
    for nodes, L, null, count in _blocks(A, k, loops):
        values, vectors = lowest_eigenpairs(L, count, null=null)
        found += [(value, nodes, u) for value, u in zip(values, vectors.T, strict=True)]
    found = sorted(found, key=lambda pair: pair[0])[:k]
    U = np.zeros((n, len(found)))
    for column, (_, nodes, u) in enumerate(found):
        U[nodes, column] = u * np.sign(u[np.abs(u).argmax()])  # the sign is free, so fix it
    return np.array([value for value, _, _ in found]), U


def spectral_gap(A: Any) -> float:
    """L's smallest non-zero eigenvalue: the least gap of any component. NaN with no edges."""
    groups = components(A)
    if len(groups[0]) == 1:
        return np.nan
    return float(spectrum(A, k=len(groups) + 1)[-1])


def smoothing_rate(A: Any) -> float:
    """μ, the largest |eigenvalue| of P other than each component's 1.

    The most negative eigenvalue can be the one that counts, as on a bipartite graph.
    """
    L = laplacian(A)
    if not L.count_nonzero():
        return 0.0
    lowest, _ = lowest_eigenpairs(2 * sp.eye_array(L.shape[0]) - L, 1)  # of I + P
    return max(abs(1 - spectral_gap(A)), 1 - float(lowest[0]))


def fourier(x: Dense, U: Dense) -> Dense:
    """The graph Fourier transform: how much of each eigenvector is in the signal, x̂ = U.T x."""
    return U.T @ x


def inverse_fourier(x_hat: Dense, U: Dense) -> Dense:
    """x = U x̂. With only k eigenvectors, this is the smoothest part of x."""
    return U @ x_hat
