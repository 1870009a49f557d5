"""ROPTV (Bai et al. 2022): relieving over-smoothing from the topological view.

In each training step, edges are dropped. Then the features are mixed over several orders of
what is left, with no weights in between, and one MLP classifies the result.

This is a reconstruction. The paper's text fixes those steps and their order, but we lack its
equations for the mixing and its settings. docs/models.md says which choices are ours.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy.sparse as sp
from numpy.polynomial.polynomial import polypow

from minignn.arrays import Backward, Dense, Indices, Matrix, Params, Rng, Sparse
from minignn.engine import dense, dropout, glorot_normal, linear, mixed_order, relu
from minignn.entries import as_floats, as_operator, as_selection
from minignn.errors import InputError, require_count, require_shapes
from minignn.models.base import Base, Shapes, Watch, ignore
from minignn.models.shared.roptv_stack import MixedStack
from minignn.models.shared.rows import as_distinct_rows, take_rows

MAX_MIXED_ENTRIES = 250_000_000  # mixed features are dense, even when X is sparse
ROWS_AT_A_TIME = 160  # few enough that their mixing stays in the cache


@dataclass(frozen=True, kw_only=True)
class ROPTV(Base):
    """logits = MLP(mix(... mix(X))), where mix(H) = (H + P H + ... + P^K H) / (K + 1).

    ROPTV classifies nodes from features that are smoothed with no weights in between, and in
    training it drops edges. Each mix averages its input H over 0 to K hops, where K is `order`. The
    MLP is a small network, with weights W1, W2 and biases b1, b2.

    There is one mix for each of the `layers`. `watch` sees the MLP's hidden layer and the logits as
    the two layers after the last mix.
    """

    layers: int = 5
    order: int = 2
    hidden: int = 64
    drop_edge: float = 0.5
    input_dropout: float = 0.8  # on the mixed features
    dropout: float = 0.8  # on the hidden layer
    weight_decay: float = 1e-3
    epochs: int = 1000
    # "renormalise" is DropEdge: edges leave A, and P is built from what remains. "zero" is the
    # paper's wording: entries of P become 0. "rescale" then divides by 1 - drop_edge.
    dropping: Literal["zero", "rescale", "renormalise"] = "renormalise"
    # Changing any of these three gives a stack of weighted layers instead: see `stack`.
    mix: Literal["repeated", "once", "every-layer"] = "repeated"
    head: Literal["gcn", "mlp"] = "mlp"
    pair_norm: bool = False

    def forward(
        self,
        params: Params,
        X: Matrix,
        P: Sparse,
        rng: Rng = None,
        *,
        watch: Watch = ignore,
        rows: Indices | None = None,
    ) -> tuple[Dense, Backward]:
        """The logits of the nodes `rows`, or of all the nodes."""
        X, _ = as_floats(X, params["W1"], keep_sparse=True)
        rows = as_distinct_rows(rows, X.shape[0])
        if stack := self.stack:
            every_row, stack_back = stack.forward(params, X, P, rng, watch=watch)
            logits, rows_back = take_rows(every_row, rows=rows)
            return logits, lambda dlogits: stack_back(rows_back(as_floats(dlogits)))

        if rng is not None and self.input_dropout > 0:
            # F = the chosen rows of the last mix: X is data, so the mixing needs no backward pass
            F = mixed_features(X, P, rows, order=self.order, mixes=self.layers)
            S, first_back = dense(F, params["W1"], rate=self.input_dropout, rng=rng, is_data=True)
        else:
            S, first_back = self.weigh_then_mix(X, params["W1"], P=P, rows=rows, watch=watch)
        b1 = params["b1"]
        Z = S + b1  # the bias of the MLP's first layer comes after the mixing
        H, relu_back = relu(Z)
        watch("H", self.layers + 1, H)
        logits, out_back = dense(H, params["W2"], params["b2"], rate=self.dropout, rng=rng)
        watch("H", self.layers + 2, logits)

        def backward(dlogits: Dense) -> Params:
            watch("dH", self.layers + 2, dlogits)
            dH, dW2, db2 = out_back(dlogits)
            watch("dH", self.layers + 1, dH)
            dZ = relu_back(dH)
            db1 = dZ.sum(axis=0)  # b1 was added to every row, so the rows add up
            _, dW1 = first_back(dZ)
            return {"W1": dW1, "b1": db1, "W2": dW2, "b2": db2}

        return logits, backward

    def weigh_then_mix(
        self, X: Matrix, W: Dense, *, P: Sparse, rows: Indices, watch: Watch
    ) -> tuple[Dense, Backward]:
        """S = mix(... mix(X W)): each mix averages over 0 to `order` hops.

        With no dropout between them, mix(X) W = mix(X W), and X W is far narrower than X.
        """
        H, linear_back = linear(X, W, is_data=True)
        backs = {}
        for l in range(1, self.layers + 1):
            H, backs[l] = mixed_order(H, P=P, order=self.order)
            watch("H", l, H)
        S, rows_back = take_rows(H, rows=rows)

        def backward(dS: Dense) -> tuple[None, Dense]:
            dH = rows_back(dS)
            for l in range(self.layers, 0, -1):
                watch("dH", l, dH)
                dH = backs[l](dH)
            return linear_back(dH)

        return S, backward

    def operator(self, A: Sparse, rng: Rng = None) -> Sparse:
        if rng is None or self.dropping == "renormalise":
            return super().operator(A, rng)
        P_drop, _ = dropout(self.normalise(A), rate=self.drop_edge, rng=rng)
        return P_drop * (1 - self.drop_edge) if self.dropping == "zero" else P_drop

    @property
    def stack(self) -> MixedStack | None:
        """The stack of `layers` weighted layers, if the settings ask for one."""
        if self.mix == "repeated" and self.head == "mlp" and not self.pair_norm:
            return None
        return MixedStack(
            layers=self.layers,
            hidden=self.hidden,
            order=self.order,
            steps=int(self.head == "gcn"),
            every_layer=self.mix == "every-layer",
            dropout=self.dropout,
            weight_decay=self.weight_decay,
            pair_norm=self.pair_norm,
        )

    @property
    def reach(self) -> int | None:
        return self.stack.reach if self.stack else self.layers * self.order

    def shapes(self, n_features: int, n_classes: int) -> Shapes:
        if self.stack:
            return self.stack.shapes(n_features, n_classes)
        d = self.hidden
        return {"W1": (n_features, d), "b1": (d,), "W2": (d, n_classes), "b2": (n_classes,)}

    def draw(self, name: str, shapes: Shapes, rng: np.random.Generator) -> Dense:
        shape = shapes[name]
        return glorot_normal(shape, rng) if len(shape) == 2 else np.zeros(shape)

    def decay(self, name: str) -> float:
        return self.stack.decay(name) if self.stack else self.weight_decay


def mixed_features(X: Matrix, P: Sparse, rows: Indices, *, order: int, mixes: int) -> Dense:
    """The rows `rows` of mix(... mix(X)). X is data, so there is no backward pass."""
    X = as_floats(X, keep_sparse=True)
    require_shapes("nf", X=X)
    require_count("order", order, least=0)
    n, f = X.shape
    P, rows = as_operator(P, X, "nn"), as_selection(rows, n)
    if max(n * min(len(rows), f), len(rows) * f) > MAX_MIXED_ENTRIES:
        raise InputError(
            f"ROPTV's mixed features would have more than {MAX_MIXED_ENTRIES:,} entries; "
            "set input_dropout=0, with which they are never formed"
        )

    if f <= len(rows):
        H = sp.csr_array(X).toarray()
        for _ in range(mixes):
            H = mixed_order(H, P=P, order=order)[0]
        return H[rows]

    # Few rows are wanted. All the mixing together is one polynomial, M = Σ c_k P^k. If E holds the
    # rows' one-hot columns, then those rows of M X are Eᵀ M X = (Mᵀ E)ᵀ X.
    c = polypow(np.full(order + 1, 1 / (order + 1)), mixes)
    F, PT = np.empty((len(rows), f), X.dtype), P.T
    for start in range(0, len(rows), ROWS_AT_A_TIME):
        some = rows[start : start + ROWS_AT_A_TIME]
        ones_of_E = some, np.arange(len(some))
        R = np.zeros((n, len(some)), X.dtype)
        R[ones_of_E] = c[-1]
        for c_k in c[-2::-1]:  # Horner's rule, R ← Pᵀ R + c_k E, ends at R = Mᵀ E
            R = PT @ R
            R[ones_of_E] += c_k
        F[start : start + len(some)] = R.T @ X
    return F
