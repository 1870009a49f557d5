"""GCNII* (Chen et al. 2020): GCNII with separate weights for P H and for H0."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from minignn.arrays import Backward, Dense, Sparse
from minignn.engine import propagate
from minignn.entries import as_floats
from minignn.errors import require_shapes
from minignn.models.base import Shapes
from minignn.models.gcnii import GCNII, with_skip

Scaling = Literal["equation", "code"]


def gcnii_star_convolution(
    H: Dense,
    H0: Dense,
    W: Dense,
    *,
    P: Sparse,
    alpha: float,
    beta: float,
    scaling: Scaling = "equation",
) -> tuple[Dense, Backward]:
    """Z = (1 - α) P H ((1 - β) I + β W1) + α H0 ((1 - β) I + β W2), where W stacks W1 on W2.

    The authors' code leaves the factors 1 - α and α off W1 and W2: scaling="code".
    """
    H, H0, W = as_floats(H, H0, W)
    d = W.shape[-1]
    W1, W2 = W[:d], W[d:]
    require_shapes("nd, nd, dd, dd", H=H, H0=H0, W1=W1, W2=W2)
    c1, c2 = (1 - alpha, alpha) if scaling == "equation" else (1.0, 1.0)
    I = np.eye(d, dtype=W.dtype)
    M1 = (1 - alpha) * (1 - beta) * I + c1 * beta * W1
    M2 = alpha * (1 - beta) * I + c2 * beta * W2

    PH, propagate_back = propagate(H, P=P)
    Z = PH @ M1  # (n, d)
    Z += H0 @ M2

    def backward(dZ: Dense) -> tuple[Dense, Dense, Dense]:
        """dH = Pᵀ dZ M1ᵀ; dH0 = dZ M2ᵀ; dW1 = c1 β (P H)ᵀ dZ; dW2 = c2 β H0ᵀ dZ"""
        dH = propagate_back(dZ @ M1.T)
        dH0 = dZ @ M2.T
        dW1 = c1 * beta * (PH.T @ dZ)
        dW2 = c2 * beta * (H0.T @ dZ)
        return dH, dH0, np.vstack([dW1, dW2])

    return Z, backward


@dataclass(frozen=True, kw_only=True)
class GCNIIStar(GCNII):
    """H ← σ((1 - α) P H ((1 - β_l) I + β_l W1) + α H0 ((1 - β_l) I + β_l W2))."""

    scaling: Scaling = "equation"

    @property
    def reach(self) -> int:
        return self.layers

    def shapes(self, n_features: int, n_classes: int) -> Shapes:
        stacked = {f"W{l}": (2 * self.hidden, self.hidden) for l in range(1, self.layers + 1)}
        return {**super().shapes(n_features, n_classes), **stacked}

    def convolve(self, l: int, H: Dense, H0: Dense, W: Dense, P: Sparse) -> tuple[Dense, Backward]:
        alpha, beta = self.coefficients(l)
        convolution = with_skip(gcnii_star_convolution) if self.skip else gcnii_star_convolution
        return convolution(H, H0, W, P=P, alpha=alpha, beta=beta, scaling=self.scaling)
