"""GCNII (Chen et al. 2020): a GCN with an initial residual and identity mapping."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from minignn.arrays import Backward, Dense, Matrix, Params, Rng, Sparse
from minignn.engine import (
    dense,
    dropout,
    fan_in_uniform,
    identity_map,
    initial_residual,
    propagate,
    relu,
    soft_threshold,
)
from minignn.entries import as_floats
from minignn.models.base import Base, Shapes, Watch, ignore

Convolution = Callable[..., tuple[Dense, Backward]]


def gcnii_convolution(
    H: Dense, H0: Dense, W: Dense, *, P: Sparse, alpha: float, beta: float
) -> tuple[Dense, Backward]:
    """Z = S M, with S = (1 - alpha) P H + alpha H0 and M = (1 - beta) I + beta W.

    S averages over the neighbours, and mixes the first embedding, H0, back in. M is the learned W,
    kept near the identity. Together they let a deep stack keep its signal.
    """
    PH, propagate_back = propagate(H, P=P)
    S, residual_back = initial_residual(PH, H0, alpha=alpha)
    Z, identity_back = identity_map(S, W, beta=beta)

    def backward(dZ: Dense) -> tuple[Dense, Dense, Dense]:
        """dS = dZ Mᵀ; dH = (1 - alpha) Pᵀ dS; dH0 = alpha dS; dW = beta Sᵀ dZ.

        Go back through M. Then dS splits, since S was made from both P H and H0.
        """
        dS, dW = identity_back(dZ)
        dPH, dH0 = residual_back(dS)
        dH = propagate_back(dPH)
        return dH, dH0, dW

    return Z, backward


@dataclass(frozen=True, kw_only=True)
class GCNII(Base):
    """H ← σ(((1 - α) P H + α H0) ((1 - β_l) I + β_l W_l)), between two dense layers.

    GCNII classifies nodes as a GCN does, but still trains when it is deep. W_in and b_in turn X
    into the first embedding, H0, where H starts. Layer l mixes a share α (`alpha`) of H0 back in,
    and gives its own weights W_l only a share β_l = ln(λ / l + 1), where λ is `lam`. W_out and
    b_out turn the last H into the logits.
    """

    layers: int = 16
    hidden: int = 64
    alpha: float = 0.1
    lam: float = 0.5
    dropout: float = 0.6  # `self.dropout` is this rate, and `dropout` is the op
    layer_decay: float = 0.01  # weight_decay is for the two dense layers
    epochs: int = 1500
    # The paper's ablation switches these off, which makes α = 0 and β = 1.
    initial_residual: bool = True
    identity_mapping: bool = True
    # Variations. The defaults give the paper's equation.
    skip: bool = False  # add a layer's dropped-out input before σ, as the paper does on PPI
    activation: Literal["relu", "soft-threshold"] = "relu"
    threshold: float = 1e-3  # of the soft threshold

    def forward(
        self, params: Params, X: Matrix, P: Sparse, rng: Rng = None, *, watch: Watch = ignore
    ) -> tuple[Dense, Backward]:
        rate = self.dropout
        Z, in_back = dense(X, params["W_in"], params["b_in"], rate=rate, rng=rng, is_data=True)
        H0, relu_back = relu(Z)
        watch("H", 0, H0)

        H, backs = H0, {}
        for l in range(1, self.layers + 1):
            D, dropout_back = dropout(H, rate=rate, rng=rng)  # H0 is not dropped out
            Z, convolve_back = self.convolve(l, D, H0, params[f"W{l}"], P)
            H, activate_back = self.activate(Z)
            backs[l] = dropout_back, convolve_back, activate_back
            watch("H", l, H)
        logits, out_back = dense(H, params["W_out"], params["b_out"], rate=rate, rng=rng)

        def backward(dlogits: Dense) -> Params:
            grads = {}
            dH, grads["W_out"], grads["b_out"] = out_back(dlogits)

            dH0 = np.zeros_like(dH)
            for l in range(self.layers, 0, -1):
                dropout_back, convolve_back, activate_back = backs[l]
                watch("dH", l, dH)
                dZ = activate_back(dH)
                dD, dH0_from_layer, grads[f"W{l}"] = convolve_back(dZ)
                dH0 += dH0_from_layer  # every layer read H0, so add this layer's part
                dH = dropout_back(dD)
            dH0 += dH  # H0 was also the first layer's H

            watch("dH", 0, dH0)
            _, grads["W_in"], grads["b_in"] = in_back(relu_back(dH0))
            return grads

        return logits, backward

    def coefficients(self, l: int) -> tuple[float, float]:
        """α, and β_l = ln(λ / l + 1): deeper layers stay nearer the identity."""
        alpha = self.alpha if self.initial_residual else 0.0
        beta = math.log(self.lam / l + 1) if self.identity_mapping else 1.0
        return alpha, beta

    def convolve(self, l: int, H: Dense, H0: Dense, W: Dense, P: Sparse) -> tuple[Dense, Backward]:
        """Layer l before its activation."""
        alpha, beta = self.coefficients(l)
        convolution = with_skip(gcnii_convolution) if self.skip else gcnii_convolution
        return convolution(H, H0, W, P=P, alpha=alpha, beta=beta)

    def activate(self, Z: Dense) -> tuple[Dense, Backward]:
        """H = σ(Z), where σ is ReLU, or else ISTA's soft threshold."""
        if self.activation == "relu":
            return relu(Z)
        H, backward = soft_threshold(Z, self.threshold)
        return H, lambda dH: backward(dH)[0]  # the threshold is a setting, not a parameter

    def shapes(self, n_features: int, n_classes: int) -> Shapes:
        d = self.hidden
        first = {"W_in": (n_features, d), "b_in": (d,)}
        last = {"W_out": (d, n_classes), "b_out": (n_classes,)}
        return {**first, **{f"W{l}": (d, d) for l in range(1, self.layers + 1)}, **last}

    def draw(self, name: str, shapes: Shapes, rng: np.random.Generator) -> Dense:
        """One starting parameter, uniform in ±1 / sqrt(fan-in)."""
        fan_in = shapes["W_in"][0] if name.endswith("_in") else self.hidden
        return fan_in_uniform(shapes[name], rng, fan_in=fan_in)

    def decay(self, name: str) -> float:
        return self.weight_decay if name.endswith(("_in", "_out")) else self.layer_decay

    @property
    def reach(self) -> int:
        """How many hops away a node's logits can read."""
        return self.layers

    def effective_weights(self, params: Params) -> Params:
        """Layer l multiplies by M_l = (1 - β_l) I + β_l W, and not by W itself."""
        matrices = super().effective_weights(params)
        for l in range(1, self.layers + 1):
            _, beta = self.coefficients(l)
            d = self.hidden
            W = matrices[f"W{l}"][:d]  # all of W, or GCNII*'s first matrix
            matrices[f"W{l}"] = (1 - beta) * np.eye(d) + beta * W
        return matrices


def with_skip(convolution: Convolution) -> Convolution:
    """A convolution that also adds its input H to its output."""

    def skipping(H: Dense, H0: Dense, W: Dense, **constants: Any) -> tuple[Dense, Backward]:
        """Z = C + H: add the layer's input H to C, the output of its convolution."""
        H, W = as_floats(H, W)
        C, convolve_back = convolution(H, H0, W, **constants)
        Z = C + H  # the skip connection

        def backward(dZ: Dense) -> tuple[Dense, Dense, Dense]:
            dH_from_C, dH0, dW = convolve_back(dZ)
            dH = dH_from_C + as_floats(dZ)  # H was used twice
            return dH, dH0, dW

        return Z, backward

    return skipping
