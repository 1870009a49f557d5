"""The graph convolutional network (Kipf and Welling 2017), at any depth."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from minignn.arrays import Backward, Dense, Matrix, Params, Rng, Sparse
from minignn.engine import (
    dense,
    fan_out_uniform,
    glorot_uniform,
    identity,
    pair_norm,
    propagate,
    relu,
)
from minignn.models.base import Base, Shapes, Watch, ignore, layer_sizes


def graph_convolution(
    H: Matrix, W: Dense, *, P: Sparse, rate: float = 0.0, rng: Rng = None, is_data: bool = False
) -> tuple[Dense, Backward]:
    """Z = P dropout(H) W: W mixes each node's columns, and P mixes the rows of neighbours.

    S = H W comes first because it is usually no wider than H, which leaves less for P to do.
    """
    S, dense_back = dense(H, W, rate=rate, rng=rng, is_data=is_data)  # (n, k)
    Z, propagate_back = propagate(S, P=P)  # (n, k)

    def backward(dZ: Dense) -> tuple[Dense | None, Dense]:
        """dS = Pᵀ dZ; dH = dS Wᵀ ⊙ keep / (1 - rate); dW = dropout(H)ᵀ dS.

        Go back through P to S, which is H times W, and then through that product.
        """
        dS = propagate_back(dZ)
        dH, dW = dense_back(dS)
        return dH, dW

    return Z, backward


@dataclass(frozen=True, kw_only=True)
class GCN(Base):
    """H ← σ(P H W), with no σ on the last layer.

    A graph convolutional network classifies each node from its features and its neighbours'. The
    embedding H starts as X, and ends as the logits. Each layer learns weights W, and averages over
    the neighbours with P, so it reaches one hop further.

    `Base` holds the settings that all models share, such as `layers` and `dropout`. Its `init`
    calls `draw` for each parameter in `shapes`. Adam asks `decay` for each one's weight decay.
    """

    hidden: int = 16
    epochs: int = 200
    # Variations. The defaults give the paper's GCN.
    start: Literal["glorot", "identity", "fan-out"] = "glorot"  # how the weights start: see `draw`
    pair_norm: bool = False  # centre and rescale the rows before each σ
    decay_all: bool = False  # the paper decays only the first layer's weights

    def forward(
        self, params: Params, X: Matrix, P: Sparse, rng: Rng = None, *, watch: Watch = ignore
    ) -> tuple[Dense, Backward]:
        H, backs = X, {}
        for l in range(1, self.layers + 1):
            W = params[f"W{l}"]
            Z, convolve_back = graph_convolution(
                H, W, P=P, rate=self.dropout, rng=rng, is_data=(l == 1)
            )
            H, activate_back = activate(Z, is_last=l == self.layers, normalise=self.pair_norm)
            backs[l] = convolve_back, activate_back
            watch("H", l, H)  # lets a plot look at H; it changes nothing

        def backward(dH: Dense) -> Params:
            grads = {}
            for l in range(self.layers, 0, -1):
                convolve_back, activate_back = backs[l]
                watch("dH", l, dH)
                dZ = activate_back(dH)
                dH, grads[f"W{l}"] = convolve_back(dZ)
            return grads

        return H, backward

    def shapes(self, n_features: int, n_classes: int) -> Shapes:
        sizes = layer_sizes(n_features, self.hidden, n_classes, self.layers)
        return {f"W{l}": size for l, size in sizes.items()}

    def draw(self, name: str, shapes: Shapes, rng: np.random.Generator) -> Dense:
        """One starting weight matrix."""
        if self.start == "fan-out":
            return fan_out_uniform(shapes[name], rng)
        W = glorot_uniform(shapes[name], rng)
        if self.start == "identity" and W.shape[0] == W.shape[1]:
            return np.eye(len(W)) + 0.01 * W  # a deep GCN trains from here, and not from W
        return W

    def decay(self, name: str) -> float:
        return self.weight_decay if name == "W1" or self.decay_all else 0.0

    @property
    def reach(self) -> int | None:
        """How many hops away a node's logits can read."""
        return None if self.pair_norm else self.layers  # PairNorm's mean reads every node


def activate(Z: Dense, *, is_last: bool, normalise: bool) -> tuple[Dense, Backward]:
    """H = ReLU(Z), or ReLU(PairNorm(Z)). The last layer gives the logits, so there H = Z."""
    if is_last:
        return identity(Z)
    if not normalise:
        return relu(Z)
    N, norm_back = pair_norm(Z)
    H, relu_back = relu(N)
    return H, lambda dH: norm_back(relu_back(dH))
