"""DAGNN (Liu et al. 2020): each node chooses how much to take from each number of hops."""

from dataclasses import dataclass

import numpy as np

from minignn.arrays import Backward, Dense, Indices, Matrix, Params, Rng, Sparse
from minignn.engine import propagate, sigmoid
from minignn.entries import as_floats
from minignn.errors import require_shapes
from minignn.models.base import Shapes, Watch, ignore
from minignn.models.shared.decoupled import Decoupled
from minignn.models.shared.rows import as_distinct_rows, take_rows


def gate(Z: Dense, s: Dense) -> tuple[Dense, Backward]:
    """G = score ⊙ Z, with score = sigmoid(Z s): scale each row by a score of its own.

    The learned column s decides how much of this number of hops each node keeps.
    """
    Z, s = as_floats(Z, s)
    require_shapes("nk, k1", Z=Z, s=s)
    Zs = Z @ s  # (n, 1): one number for each node
    score, sigmoid_back = sigmoid(Zs)
    G = score * Z  # each node keeps that share of its row

    def backward(dG: Dense) -> tuple[Dense, Dense]:
        """Z is both what is kept and what is scored, so its gradient has two parts."""
        dG = as_floats(dG)
        # dscore_i = dG_i · Z_i: a node's score multiplied its whole row
        dscore = np.einsum("ik,ik->i", dG, Z)[:, None]  # (n, 1)
        dZs = sigmoid_back(dscore)
        dZ = score * dG + np.dot(dZs, s.T)  # dZ = score ⊙ dG + dZs sᵀ: Z was kept, and scored
        ds = Z.T @ dZs  # every node was scored by the same s
        return dZ, ds

    return G, backward


@dataclass(frozen=True, kw_only=True)
class DAGNN(Decoupled):
    """logits = Σ_k sigmoid(Z_k s) ⊙ Z_k, where Z_k = P^k f(X) and k runs from 0 to `layers`.

    DAGNN first predicts each node's class from its own features, by a small network f with weights
    W1, W2 and biases b1, b2. Z_k is those predictions after k hops. A learned column s scores each
    node's row of each Z_k, so every node chooses how far to listen.
    """

    layers: int = 10
    dropout: float = 0.8

    @property
    def reach(self) -> int:
        return self.layers

    def shapes(self, n_features: int, n_classes: int) -> Shapes:
        return {**super().shapes(n_features, n_classes), "s": (n_classes, 1)}

    def decay(self, name: str) -> float:
        return self.weight_decay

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
        Z, f_back = self.f.forward(params, X, P, rng)
        rows = as_distinct_rows(rows, len(Z))
        logits, backs = np.zeros_like(Z[rows]), {}
        for k in range(self.layers + 1):
            Z, propagate_back = propagate(Z, P=P, steps=min(k, 1))  # one more hop, or none for Z_0
            watch("H", k, Z)
            S, rows_back = take_rows(Z, rows=rows)  # a gate reads no row but its own
            G, gate_back = gate(S, params["s"])
            logits += G  # add up what is kept from each number of hops
            backs[k] = propagate_back, rows_back, gate_back

        def backward(dlogits: Dense) -> Params:
            dZ, ds = 0.0, np.zeros_like(params["s"], logits.dtype)
            for k, (propagate_back, rows_back, gate_back) in reversed(backs.items()):
                dS, ds_from_gate = gate_back(dlogits)
                dZ_from_gate = rows_back(dS)
                dZ = dZ + dZ_from_gate  # Z fed its gate, and any further hop
                ds += ds_from_gate  # every gate used the same s
                watch("dH", k, dZ)
                dZ = propagate_back(dZ)
            return {**f_back(dZ), "s": ds}

        return logits, backward
