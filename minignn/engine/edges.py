"""Ops on edges. An array on the edges has one row for each of the m edges.

With a matrix P, the edges are its stored entries, row after row. The entry (i, j) carries a
message from node j, the sender, to node i, the receiver. P's own values play no part, and
its entries must be sorted, with none repeated.
`as_nodes` and `ends_of_edges` give the edges' nodes, and refuse an array of another length.
"""

import numpy as np
from numpy.typing import ArrayLike

from minignn.arrays import Backward, Dense, Sparse
from minignn.engine.fast import add_rows, dot_rows, largest_in_row, rows_at
from minignn.entries import as_floats, as_nodes, ends_of_edges, with_entries
from minignn.errors import require_count, require_shapes
from minignn.graph import inverse


def gather(H: Dense, *, senders: ArrayLike) -> tuple[Dense, Backward]:
    """M_e = H_j, where node j sends along edge e."""
    H = as_floats(H)
    n = len(H)
    senders = as_nodes(senders, n)  # (m,)

    def backward(dM: Dense) -> Dense:
        """dH_j = Σ dM_e over the edges e that node j sends along"""
        return add_rows(as_floats(dM), into=senders, n=n)  # a copied row adds up its gradients

    return rows_at(H, senders), backward


def scatter_add(M: Dense, *, receivers: ArrayLike, n: int) -> tuple[Dense, Backward]:
    """Z_i = Σ M_e over the edges e that node i receives along."""
    M = as_floats(M)
    require_count("n", n, least=0)
    receivers = as_nodes(receivers, n, one_for_each=M)  # (m,)

    def backward(dZ: Dense) -> Dense:
        """dM_e = dZ_i, where node i receives along edge e"""
        dZ = as_floats(dZ)
        return rows_at(dZ, receivers)  # a gather: each of these two ops is the other's transpose

    return add_rows(M, into=receivers, n=n), backward


def propagate_edges(w: Dense, H: Dense, *, P: Sparse) -> tuple[Dense, Backward]:
    """Z_i = Σ_j w_ij H_j: propagation, with a gradient for each edge's weight too."""
    w, H = as_floats(w, H)
    i, j = ends_of_edges(P, weights=w)
    require_shapes("mn, nd", P=P, H=H)
    P_w = with_entries(P, w)  # (n, n)

    def backward(dZ: Dense) -> tuple[Dense, Dense]:
        """dw_ij = dZ_i · H_j; dH_j = Σ_i w_ij dZ_i"""
        dZ = as_floats(dZ)
        dw = dot_rows(dZ, H, i=i, j=j)  # (m,): the entries of dZ Hᵀ that lie on edges
        dH = P_w.T @ dZ  # (n, d)
        return dw, dH

    return P_w @ H, backward


def normalise_edges(w: Dense, *, P: Sparse) -> tuple[Dense, Backward]:
    """p_ij = w_ij / sqrt(d_i d_j), where d_i = Σ_j w_ij. A node of degree 0 gets zeros."""
    w = as_floats(w)
    i, j = ends_of_edges(P, weights=w)
    require_shapes("nn", P=P)
    n = P.shape[0]
    inverse_d = inverse(add_rows(w, into=i, n=n))  # (n,)
    scale = np.sqrt(inverse_d[i]) * np.sqrt(inverse_d[j])  # (m,)
    p = scale * w

    def backward(dp: Dense) -> Dense:
        """dw_ij = dp_ij / sqrt(d_i d_j) + dd_i; dd_k = -(Σ_j dp_kj p_kj + Σ_i dp_ik p_ik) / 2d_k"""
        # The degree d_k divides every entry in row k, and every entry in column k.
        dd = -(add_rows(dp * p, into=i, n=n) + add_rows(dp * p, into=j, n=n)) * inverse_d / 2
        return dp * scale + dd[i]  # w_ij enters p_ij directly, and is a term of d_i

    return p, backward


def edge_softmax(E: Dense, *, P: Sparse) -> tuple[Dense, Backward]:
    """w_ij = exp(E_ij) / Σ_k exp(E_ik): a softmax over the edges into each node.

    It turns the scores E into weights w that are positive, and add up to 1 over node i's senders k.
    The edges are the entries of `P` that are not 0.

    E has one score for each edge, or a column of them for each head. A score of -inf switches
    its edge off, and a node with all its edges off gets zeros.
    """
    E = as_floats(E)
    i, _ = ends_of_edges(P, one_for_each=E)
    n = P.shape[0]
    powers = np.exp(E - largest_in_row(E, P))  # the same shares, and exp cannot overflow
    totals = np.maximum(add_rows(powers, into=i, n=n), 1)  # 1 or more, unless all edges are off
    w = powers / rows_at(totals, i)

    def backward(dw: Dense) -> Dense:
        """dE_ij = w_ij (dw_ij - Σ_k w_ik dw_ik).

        The weights into node i share a total of 1, so a score counts only as far as its dw differs
        from their weighted mean.
        """
        dw = as_floats(dw)
        means = add_rows(w * dw, into=i, n=n)
        return w * (dw - rows_at(means, i))

    return w, backward
