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
    """G = sigmoid(Z s) ⊙ Z, for s of shape (k, 1): scale each row by a score of its own."""
    Z, s = as_floats(Z, s)
    require_shapes("nk, k1", Z=Z, s=s)
    score, sigmoid_back = sigmoid(Z @ s)  # (n, 1)

    def backward(dG: Dense) -> tuple[Dense, Dense]:
        """dZ = sigmoid(Z s) ⊙ dG + dZs sᵀ; ds = Zᵀ dZs; where dZs is the gradient of Z s"""
        dscore = np.einsum("ik,ik->i", dG, Z)[:, None]  # (n, 1)
        dZs = sigmoid_back(dscore)
        dZ = score * dG + np.dot(dZs, s.T)  # Z is both the value and what is scored
        return dZ, Z.T @ dZs

    return score * Z, backward


@dataclass(frozen=True, kw_only=True)
class DAGNN(Decoupled):
    """logits = Σ_k sigmoid(Z_k s) ⊙ Z_k, where Z_k = P^k f(X) and k runs from 0 to `layers`."""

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
            Z, propagate_back = propagate(Z, P=P, steps=min(k, 1))  # Z_0 is f(X) itself
            watch("H", k, Z)
            S, rows_back = take_rows(Z, rows=rows)  # a gate reads no row but its own
            G, gate_back = gate(S, params["s"])
            logits += G
            backs[k] = propagate_back, rows_back, gate_back

        def backward(dlogits: Dense) -> Params:
            dZ, ds = 0.0, np.zeros_like(params["s"], logits.dtype)
            for k, (propagate_back, rows_back, gate_back) in reversed(backs.items()):
                dS, ds_from_gate = gate_back(dlogits)
                dZ = dZ + rows_back(dS)  # Z_k fed its gate and Z_(k+1)
                ds += ds_from_gate
                watch("dH", k, dZ)
                dZ = propagate_back(dZ)
            return {**f_back(dZ), "s": ds}

        return logits, backward
