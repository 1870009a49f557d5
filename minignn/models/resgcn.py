"""A GCN with residual connections, as the GCNII paper writes it."""

from dataclasses import dataclass

import numpy as np

from minignn.arrays import Backward, Dense, Matrix, Params, Rng, Sparse
from minignn.engine import dense, dropout, glorot_uniform, linear, propagate, relu
from minignn.entries import as_floats
from minignn.models.base import Base, Shapes, Watch, ignore


def residual_convolution(H: Dense, W: Dense, *, P: Sparse) -> tuple[Dense, Backward]:
    """Z = S W, with S = P H + H: add each node's own row to its neighbours' average.

    S is twice a step of the lazy random walk, which smooths more slowly than P.
    """
    H, W = as_floats(H, W)
    PH, propagate_back = propagate(H, P=P)
    S = PH + H  # the residual connection
    Z, linear_back = linear(S, W)

    def backward(dZ: Dense) -> tuple[Dense, Dense]:
        """dS = dZ Wᵀ; dH = Pᵀ dS + dS; dW = Sᵀ dZ: H entered S twice."""
        dS, dW = linear_back(dZ)
        dH_through_P = propagate_back(dS)
        dH = dH_through_P + dS  # H was used twice, so its two gradients add up
        return dH, dW

    return Z, backward


@dataclass(frozen=True, kw_only=True)
class ResGCN(Base):
    """H ← σ((P H + H) W), between two dense layers.

    This GCN classifies nodes with a residual connection: each layer adds the embedding H to its
    neighbours' average, P H, before its learned weights W. W_in turns X into the first H, and W_out
    turns the last into the logits.
    """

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
