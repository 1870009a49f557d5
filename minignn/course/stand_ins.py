"""The library's answers to the assignment's first five stages, for a student who skips one."""

from collections.abc import Sequence

import numpy as np

from minignn import engine
from minignn.arrays import Backward, Dense, Matrix, Params, Rng, Sparse
from minignn.engine import dropout, linear, propagate, relu, softmax_cross_entropy
from minignn.graph import propagation_matrix
from minignn.models import GCNII

__all__ = [
    "Adam",
    "dropout",
    "gcnii",
    "linear",
    "propagate",
    "propagation_matrix",
    "relu",
    "softmax_cross_entropy",
]


class Adam(engine.Adam):
    """With one decay for every parameter."""

    def __init__(self, params: Params, *, lr: float, decay: float) -> None:
        super().__init__(params, lr=lr, decay=lambda name: decay)


def gcnii(
    params: Params,
    X: Matrix,
    *,
    P: Sparse,
    alpha: float,
    betas: Sequence[float],
    rate: float,
    rng: Rng,
) -> tuple[Dense, Backward]:
    """The library's GCNII, with these betas, and with dropout before the last layer only."""

    class Body(GCNII):
        def coefficients(self, l: int) -> tuple[float, float]:
            return alpha, betas[l - 1]

    d = len(params["b_in"])
    no_last_layer = {**params, "W_out": np.eye(d), "b_out": np.zeros(d)}
    H, body_back = Body(layers=len(betas), hidden=d).forward(no_last_layer, X, P)
    logits, out_back = engine.dense(H, params["W_out"], params["b_out"], rate=rate, rng=rng)

    def backward(dlogits: Dense) -> Params:
        dH, dW, db = out_back(dlogits)
        return body_back(dH) | {"W_out": dW, "b_out": db}

    return logits, backward
