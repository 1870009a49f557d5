"""The graph attention network (Veličković et al. 2018), on the edges alone."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from minignn.arrays import Backward, Dense, Matrix, Params, Rng, Sparse
from minignn.engine import dense, dropout, elu, identity, leaky_relu
from minignn.graph import add_loops, row_of_entries
from minignn.models.base import Base, Shapes, Watch, ignore, layer_sizes


def edge_softmax(E: Dense, *, P: Sparse) -> tuple[Dense, Backward]:
    """A_ij = exp(E_ij) / Σ_k exp(E_ik), over row i's stored entries in P. E is (m, heads)."""
    rows = row_of_entries(P)  # (m,)
    total = _edge_sums(P, E.dtype)  # (n, m)
    largest = np.maximum.reduceat(E, P.indptr[:-1])  # subtracted so that exp cannot overflow
    A = np.exp(E - largest.take(rows, axis=0))
    A /= (total @ A).take(rows, axis=0)

    def backward(dA: Dense) -> Dense:
        """dE_ij = A_ij (dA_ij - Σ_k A_ik dA_ik)"""
        return A * (dA - (total @ (A * dA)).take(rows, axis=0))

    return A, backward


def _edge_sums(P: Sparse, dtype: np.dtype[np.floating], *, by_column: bool = False) -> Sparse:
    """The (n, m) matrix that adds up a value per stored entry of P, by row or by column."""
    n, m = P.shape[0], P.nnz
    ones, count = np.ones(m, dtype), np.arange(m + 1, dtype=P.indptr.dtype)
    if by_column:
        return sp.csc_array((ones, P.indices, count), shape=(n, m))
    return sp.csr_array((ones, count[:-1], P.indptr), shape=(n, m))


def attention(
    S: Dense, a: Dense, *, P: Sparse, rate: float = 0.0, rng: Rng = None
) -> tuple[Dense, Backward]:
    """Z_i = Σ_j A_ij S_j for each head, where A_ij = softmax_j LeakyReLU(a · [S_i, S_j]).

    S is (n, heads · d) and a is (heads, 2 d). Node i attends to the stored entries of P's row i.
    """
    rows, cols = row_of_entries(P), P.indices  # (m,): edge e carries a message from cols[e]
    by_row = _edge_sums(P, S.dtype)  # (n, m)
    # in_head[c, h] is 1 if column c of S is in head h. A product with it adds up each head's
    # columns, and a product with its transpose repeats each head's number across its columns.
    in_head = np.eye(len(a), dtype=S.dtype).repeat(a.shape[1] // 2, axis=0)  # (heads · d, heads)
    a_own, a_other = (in_head * half.reshape(-1, 1) for half in np.hsplit(a, 2))

    own, other = S @ a_own, S @ a_other  # (n, heads): a · [S_i, S_j] = own_i + other_j
    E, leaky_back = leaky_relu(own.take(rows, axis=0) + other.take(cols, axis=0))  # (m, heads)
    A, softmax_back = edge_softmax(E, P=P)
    A, dropout_back = dropout(A, rate=rate, rng=rng)
    Z = by_row @ ((A @ in_head.T) * S.take(cols, axis=0))  # weigh the messages, and add them up

    def backward(dZ: Dense) -> tuple[Dense, Dense]:
        """dA_ij = dZ_i · S_j; dS_j = Σ_i A_ij dZ_i, plus what comes back through the scores"""
        by_column = _edge_sums(P, S.dtype, by_column=True)
        dmessages = dZ.take(rows, axis=0)  # (m, heads · d)
        dA = (dmessages * S.take(cols, axis=0)) @ in_head
        dS_as_value = by_column @ ((A @ in_head.T) * dmessages)

        dE = leaky_back(softmax_back(dropout_back(dA)))
        down, dother = by_row @ dE, by_column @ dE  # (n, heads)
        dS_as_score = down @ a_own.T + dother @ a_other.T
        # Each entry of a stands in one place of a_own or a_other, and takes that place's gradient.
        halves = [((S.T @ dscore) * in_head).sum(axis=1) for dscore in (down, dother)]
        da = np.hstack([half.reshape(len(a), -1) for half in halves])
        return dS_as_value + dS_as_score, da

    return Z, backward


@dataclass(frozen=True, kw_only=True)
class GAT(Base):
    """H ← ELU(attention(H W)), with `heads` heads of width `hidden`; one head in the last layer."""

    hidden: int = 8
    heads: int = 8
    dropout: float = 0.6  # on the features and on the attention
    lr: float = 0.005
    epochs: int = 1000

    @property
    def reach(self) -> int:
        return self.layers

    def shapes(self, n_features: int, n_classes: int) -> Shapes:
        shapes: Shapes = {}
        sizes = layer_sizes(n_features, self.heads * self.hidden, n_classes, self.layers)
        for l, (d, k) in sizes.items():
            heads = self.heads if l < self.layers else 1
            shapes[f"W{l}"], shapes[f"a{l}"] = (d, k), (heads, 2 * k // heads)
        return shapes

    def extra_bytes(self, n_features: int, n_classes: int) -> tuple[float, float]:
        # Every edge keeps its attention in each layer, and the backward pass gathers both its ends.
        return 0.0, self.heads * (14.0 * self.layers + 8 * self.hidden)

    def normalise(self, A: Sparse) -> Sparse:
        """Who attends to whom: the neighbours and oneself. Edge weights play no part."""
        return add_loops(A).sign()

    def forward(
        self, params: Params, X: Matrix, P: Sparse, rng: Rng = None, *, watch: Watch = ignore
    ) -> tuple[Dense, Backward]:
        H, backs = X, {}
        for l in range(1, self.layers + 1):
            S, dense_back = dense(H, params[f"W{l}"], rate=self.dropout, rng=rng, is_data=l == 1)
            Z, attention_back = attention(S, params[f"a{l}"], P=P, rate=self.dropout, rng=rng)
            H, elu_back = elu(Z) if l < self.layers else identity(Z)
            backs[l] = dense_back, attention_back, elu_back
            watch("H", l, H)

        def backward(dH: Dense) -> Params:
            grads = {}
            for l, (dense_back, attention_back, elu_back) in reversed(backs.items()):
                watch("dH", l, dH)
                dS, grads[f"a{l}"] = attention_back(elu_back(dH))
                dH, grads[f"W{l}"] = dense_back(dS)
            return grads

        return H, backward
