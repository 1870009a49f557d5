"""GCNII at infinite depth: one layer, repeated until H stops changing (after Gu et al. 2020)."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from minignn.arrays import Backward, Dense, Matrix, Params, Rng, Sparse
from minignn.engine import dense, fan_in_uniform, fixed_point, relu
from minignn.entries import as_floats
from minignn.errors import InputError
from minignn.models.base import Base, Shapes, Watch, ignore
from minignn.models.gcnii import gcnii_convolution

LEAST_ALPHA = 0.002  # rounding leaves an error of up to 1e-7 / α in float32


def gcnii_layer(
    H: Dense, H0: Dense, W: Dense, *, P: Sparse, alpha: float, beta: float
) -> tuple[Dense, Backward]:
    """S = (1 - alpha) P H + alpha H0; M = (1 - beta) I + beta W; Z = S M; H_next = max(Z, 0).

    This is one whole layer of GCNII. At its fixed point, H_next is H.
    """
    Z, convolve_back = gcnii_convolution(H, H0, W, P=P, alpha=alpha, beta=beta)
    H_next, relu_back = relu(Z)
    return H_next, lambda dH_next: convolve_back(relu_back(dH_next))


def shrink(V: Dense) -> tuple[Dense, Backward]:
    """W = V / r, with r = sqrt(1 + ‖V‖²): whatever V is, W shortens every row that it multiplies.

    ‖V‖² is the sum of V's squared entries. V stretches a row by at most ‖V‖, and r is larger than
    that. So W cannot enlarge a change in H, and repeating the layer settles down.
    """
    V = as_floats(V)
    r = math.sqrt(1 + np.vdot(V, V))
    W = V / r

    def backward(dW: Dense) -> Dense:
        """c = ⟨dW, W⟩; dV = (dW - c W) / r: V enters W directly, and through r.

        The direct route gives dW / r. A larger r shrinks all of W, which gives the term in c.
        """
        dW = as_floats(dW)
        c = np.vdot(dW, W)
        return (dW - c * W) / r

    return W, backward


@dataclass(frozen=True, kw_only=True)
class Implicit(Base):
    """H = σ(((1 - α) P H + α H0) ((1 - β) I + β W)), solved for H between two dense layers.

    This node classifier is GCNII at infinite depth: one layer is repeated until the embedding H
    stops changing. W_in and b_in turn X into the first embedding, H0. The layer mixes a share α
    (`alpha`) of H0 back in, and gives its weights W a share β (`beta`). W is the learned V, shrunk
    so that H must settle. W_out and b_out turn H into the logits.

    The layer is a contraction on any graph, directed or not. Measure the distance between two H
    by the longest row of their difference, with row i divided by sqrt(d_i + 1). Then P takes
    weighted means of rows, and neither (1 - β) I + β W nor σ lengthens one. So each layer
    multiplies the distance by at most 1 - α, and there is exactly one fixed point.
    """

    layers: int = 1  # every model has this setting; here the one layer stands for any depth
    hidden: int = 64
    alpha: float = 0.1
    beta: float = 0.02
    tol: float | None = None  # the relative error in H; by default, that of `fixed_point`
    dropout: float = 0.6  # before the two dense layers; inside the loop, H would never settle
    epochs: int = 1000

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.alpha < LEAST_ALPHA:
            raise InputError(f"the implicit model needs alpha of {LEAST_ALPHA} or more to converge")
        if not (self.tol is None or isinstance(self.tol, float) and 0 < self.tol < 1):
            raise InputError(f"tol must be a number between 0 and 1, not {self.tol!r}")
        if self.layers != 1:
            raise InputError("the implicit model has no depth to set; lower alpha to reach further")

    def forward(
        self, params: Params, X: Matrix, P: Sparse, rng: Rng = None, *, watch: Watch = ignore
    ) -> tuple[Dense, Backward]:
        rate = self.dropout
        Z, in_back = dense(X, params["W_in"], params["b_in"], rate=rate, rng=rng, is_data=True)
        H0, relu_back = relu(Z)
        watch("H", 0, H0)

        W, shrink_back = shrink(params["V"])
        layer = partial(gcnii_layer, P=P, alpha=self.alpha, beta=self.beta)
        H, fixed_point_back = fixed_point(
            H0, W, step=layer, start=H0, tol=self.tol, contraction=1 - self.alpha
        )
        watch("H", 1, H)
        logits, out_back = dense(H, params["W_out"], params["b_out"], rate=rate, rng=rng)

        def backward(dlogits: Dense) -> Params:
            grads = {}
            dH, grads["W_out"], grads["b_out"] = out_back(dlogits)
            watch("dH", 1, dH)
            # H0 was also the start, but any start has the same limit, so that adds nothing to dH0.
            dH0, dW = fixed_point_back(dH)
            grads["V"] = shrink_back(dW)
            watch("dH", 0, dH0)
            _, grads["W_in"], grads["b_in"] = in_back(relu_back(dH0))
            return grads

        return logits, backward

    def shapes(self, n_features: int, n_classes: int) -> Shapes:
        d = self.hidden
        first = {"W_in": (n_features, d), "b_in": (d,)}
        return {**first, "V": (d, d), "W_out": (d, n_classes), "b_out": (n_classes,)}

    def draw(self, name: str, shapes: Shapes, rng: np.random.Generator) -> Dense:
        """As in GCNII: uniform in ±1 / sqrt(fan-in)."""
        fan_in = shapes["W_in"][0] if name.endswith("_in") else self.hidden
        return fan_in_uniform(shapes[name], rng, fan_in=fan_in)
