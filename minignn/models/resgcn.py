"""A GCN with residual connections, as the GCNII paper writes it."""

from dataclasses import dataclass

import numpy as np

from minignn.arrays import Backward, Dense, Matrix, Params, Rng, Sparse
from minignn.engine import dense, dropout, glorot_uniform, linear, propagate, relu
from minignn.entries import as_floats
from minignn.models.base import Base, Shapes, Watch, ignore


def residual_convolution(H: Dense, W: Dense, *, P: Sparse) -> tuple[Dense, Backward]:
    """Z = (P H + H) W: twice a step of the lazy random walk, then the weights."""
    H, W = as_floats(H, W)
    PH, propagate_back = propagate(H, P=P)
    Z, linear_back = linear(PH + H, W)

    def backward(dZ: Dense) -> tuple[Dense, Dense]:
        """dH = Pᵀ dS + dS; dW = (P H + H)ᵀ dZ; where dS = dZ Wᵀ"""
        dS, dW = linear_back(dZ)
        return propagate_back(dS) + dS, dW  # H was used twice

    return Z, backward


@dataclass(frozen=True, kw_only=True)
class ResGCN(Base):
    """H ← σ((P H + H) W), between two dense layers."""

    hidden: int = 64
    weight_decay: float = 5e-3
    lr: float = 0.003

    @property
    def reach(self) -> int:
        return self.layers

    def shapes(self, n_features: int, n_classes: int) -> Shapes:
        d = self.hidden
        stack = {f"W{l}": (d, d) for l in range(1, self.layers + 1)}
        return {"W_in": (n_features, d), **stack, "W_out": (d, n_classes)}

    def draw(self, name: str, shapes: Shapes, rng: np.random.Generator) -> Dense:
        W = glorot_uniform(shapes[name], rng)
        # P + I doubles a smooth signal, so a layer starts near I / 2: as the lazy walk itself.
        return W if name in ("W_in", "W_out") else np.eye(self.hidden) / 2 + W / 20

    def decay(self, name: str) -> float:
        return self.weight_decay if name == "W_in" else 0.0

    def forward(
        self, params: Params, X: Matrix, P: Sparse, rng: Rng = None, *, watch: Watch = ignore
    ) -> tuple[Dense, Backward]:
        Z, in_back = dense(X, params["W_in"], rate=self.dropout, rng=rng, is_data=True)
        H, first_relu_back = relu(Z)
        watch("H", 0, H)

        backs = {}
        for l in range(1, self.layers + 1):
            D, dropout_back = dropout(H, rate=self.dropout, rng=rng)
            Z, convolve_back = residual_convolution(D, params[f"W{l}"], P=P)
            H, relu_back = relu(Z)
            backs[l] = dropout_back, convolve_back, relu_back
            watch("H", l, H)
        logits, out_back = dense(H, params["W_out"], rate=self.dropout, rng=rng)

        def backward(dlogits: Dense) -> Params:
            grads = {}
            dH, grads["W_out"] = out_back(dlogits)
            for l, (dropout_back, convolve_back, relu_back) in reversed(backs.items()):
                watch("dH", l, dH)
                dD, grads[f"W{l}"] = convolve_back(relu_back(dH))
                dH = dropout_back(dD)
            watch("dH", 0, dH)
            _, grads["W_in"] = in_back(first_relu_back(dH))
            return grads

        return logits, backward
