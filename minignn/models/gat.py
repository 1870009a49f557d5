"""The graph attention network (Veličković et al. 2018), on the edges alone."""

from dataclasses import dataclass

import numpy as np

from minignn.arrays import Backward, Dense, Matrix, Params, Rng, Sparse
from minignn.engine import dense, dropout, edge_softmax, elu, identity, leaky_relu
from minignn.engine.fast import add_rows, dot_rows, rows_at
from minignn.entries import as_edges, as_floats, block_diagonal, ends_of_edges
from minignn.errors import InputError, require_shapes
from minignn.graph import add_loops
from minignn.models.base import Base, Shapes, Watch, ignore, layer_sizes


def attention(
    S: Dense, a: Dense, *, P: Sparse, rate: float = 0.0, rng: Rng = None
) -> tuple[Dense, Backward]:
    """Z_i = Σ_j w_ij S_j, with
    C_ij = a · [S_i, S_j]; E = LeakyReLU(C); w_ij = exp(E_ij) / Σ_k exp(E_ik).

    Each node takes a weighted mean of its senders' rows. The learned a gives each edge a score C,
    from the rows at its two ends, and a softmax turns the scores into the weights w. Here LeakyReLU
    multiplies each negative score by 0.2. Each head does all this with its own columns of S and its
    own row of a.

    S is (n, heads · d) and a is (heads, 2 d). Node i attends to the stored entries of P's row i.
    """
    P = as_edges(P)
    C, score_back = score_edges(S, a, P=P)  # (m, heads)
    # The receiver adds the same amount to all its edges' scores. Without a nonlinear step here,
    # the softmax would cancel that amount.
    E, leaky_back = leaky_relu(C)
    w, softmax_back = edge_softmax(E, P=P)
    w, dropout_back = dropout(w, rate=rate, rng=rng)
    Z, attend_back = attend(w, S, P=P)  # (n, heads · d)

    def backward(dZ: Dense) -> tuple[Dense, Dense]:
        """Go back from the weighted mean to its weights, to their scores, and so to S and a."""
        dw, dS_as_message = attend_back(dZ)
        dw = dropout_back(dw)
        dE = softmax_back(dw)
        dC = leaky_back(dE)
        dS_as_score, da = score_back(dC)
        dS = dS_as_message + dS_as_score  # S was both sent and scored, so its gradients add up
        return dS, da

    return Z, backward


def score_edges(S: Dense, a: Dense, *, P: Sparse) -> tuple[Dense, Backward]:
    """C_ij = u · S_i + v · S_j: score how much node i should listen to node j.

    Here u and v are the two halves of a head's row of `a`: u reads the receiver, and v the sender.
    Each head reads its own columns of S. The edges are the entries of `P` that are not 0.
    """
    S, a = as_floats(S, a)
    i, j = ends_of_edges(P)
    require_shapes("nn, nk, h_", P=P, S=S, a=a)
    n, heads = len(S), len(a)
    _require_heads(S, heads, width=a.shape[1] / 2)
    by_head = S.reshape(n, heads, -1).swapaxes(0, 1)  # (heads, n, d)
    uv = a.reshape(heads, 2, -1)  # (heads, 2, d)
    # Each node has a score as a receiver and one as a sender, so no edge needs a product.
    as_receiver, as_sender = (by_head @ uv.swapaxes(1, 2)).T.copy()  # (n, heads) each
    C = rows_at(as_receiver, i) + rows_at(as_sender, j)  # (m, heads)

    def backward(dC: Dense) -> tuple[Dense, Dense]:
        """dS_k = (Σ_j dC_kj) u + (Σ_i dC_ik) v; da = [Σ_ij dC_ij S_i, Σ_ij dC_ij S_j].

        Here u and v are the two halves of a head's row of `a`. Node k was scored by u on each edge
        that it receives on, and by v on each that it sends on.
        """
        dC = as_floats(dC)
        dscores = np.stack([add_rows(dC, into=i, n=n), add_rows(dC, into=j, n=n)])  # (2, n, heads)
        dscores = dscores.T.copy()  # (heads, n, 2)
        dS = (dscores @ uv).swapaxes(0, 1).reshape(S.shape)
        da = (dscores.swapaxes(1, 2) @ by_head).reshape(a.shape)
        return dS, da

    return C, backward


def attend(w: Dense, S: Dense, *, P: Sparse) -> tuple[Dense, Backward]:
    """Z_i = Σ_j w_ij S_j: node i adds up its senders' rows, each times its edge's weight.

    Each head has its own column of w, and its own columns of S and Z. With one head, this is
    `propagate_edges`.
    """
    w, S = as_floats(w, S)
    i, j = ends_of_edges(P, one_for_each=w)
    require_shapes("nn, mh, nk", P=P, w=w, S=S)
    n, heads = len(S), w.shape[1]
    _require_heads(S, heads, width=S.shape[1] // heads)
    operators = block_diagonal(P, w)  # (heads · n, heads · n): a copy of the graph for each head

    def in_each_head(M: Sparse, H: Dense) -> Dense:
        stacked = H.reshape(n, heads, -1).swapaxes(0, 1).reshape(heads * n, -1)
        return (M @ stacked).reshape(heads, n, -1).swapaxes(0, 1).reshape(H.shape)

    Z = in_each_head(operators, S)

    def backward(dZ: Dense) -> tuple[Dense, Dense]:
        """dw_ij = dZ_i · S_j; dS_j = Σ_i w_ij dZ_i.

        An edge's weight multiplied its sender's row, and that row went to every node that listens
        to it. Each head has its own columns.
        """
        dZ = as_floats(dZ)
        dw = dot_rows(dZ.reshape(n, heads, -1), S.reshape(n, heads, -1), i=i, j=j)  # (m, heads)
        dS = in_each_head(operators.T, dZ)
        return dw, dS

    return Z, backward


def _require_heads(S: Dense, heads: int, width: float) -> None:
    if heads * width != S.shape[1] or width % 1:
        raise InputError(
            f"S's {S.shape[1]} columns are not {heads} heads of width {width:g}; "
            "S must be (n, heads · d), and a must be (heads, 2 d)"
        )


@dataclass(frozen=True, kw_only=True)
class GAT(Base):
    """H ← ELU(attention(H W)), with `heads` heads of width `hidden`; one head in the last layer.

    A graph attention network classifies nodes. Its attention is a weighted mean over the
    neighbours, whose weights it works out from their rows. The embedding H starts as X, and ends as
    the logits, with no ELU (a smooth ReLU). Each layer learns weights W, and a matrix a that scores
    the edges. A head is one attention, with its own row of a, so each head can favour different
    neighbours. The heads' results stand side by side in H.
    """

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

    def normalise(self, A: Sparse) -> Sparse:
        """P = A + I: the identity matrix I lets a node attend to itself as well as its neighbours.

        Edge weights play no part.
        """
        return add_loops(A).sign()

    def forward(
        self, params: Params, X: Matrix, P: Sparse, rng: Rng = None, *, watch: Watch = ignore
    ) -> tuple[Dense, Backward]:
        H, backs = X, {}
        for l in range(1, self.layers + 1):
            S, dense_back = dense(H, params[f"W{l}"], rate=self.dropout, rng=rng, is_data=l == 1)
            Z, attention_back = attention(S, params[f"a{l}"], P=P, rate=self.dropout, rng=rng)
            # The activation between layers does the job of ReLU in a GCN.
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
