"""GCNII* (Chen et al. 2020): GCNII with separate weights for P H and for H0."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from minignn.arrays import Backward, Dense, Sparse
from minignn.engine import propagate
from minignn.engine.cores import across_cores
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
    """Z = P H M1 + H0 M2, with [U, V] = W;
    M1 = (1 - alpha) (1 - beta) I + c1 beta U; M2 = alpha (1 - beta) I + c2 beta V.

    The neighbours' average and the first embedding, H0, get weights of their own: U and V, the
    top and bottom halves of W. In the paper's equation c1 = 1 - alpha and c2 = alpha. The authors'
    code makes both 1: `scaling="code"`.
    """
    H, H0, W = as_floats(H, H0, W)
    d = W.shape[-1]
    U, V = W[:d], W[d:]  # [U, V] = W: its top and bottom halves
    require_shapes("nd, nd, dd, dd", H=H, H0=H0, U=U, V=V)
    c1, c2 = (1 - alpha, alpha) if scaling == "equation" else (1.0, 1.0)
    I = np.eye(d, dtype=W.dtype)  # I = the identity matrix: the weights stay near a multiple of it
    M1 = (1 - alpha) * (1 - beta) * I + c1 * beta * U  # the weights for P H
    M2 = alpha * (1 - beta) * I + c2 * beta * V  # the weights for H0

    PH, propagate_back = propagate(H, P=P)
    PH, H0, M1, M2 = across_cores(PH, H0, M1, M2)  # the same matrices; this is only for speed
    Z = PH @ M1  # (n, d): the neighbours' part
    Z += H0 @ M2  # add the first embedding's part

    def backward(dZ: Dense) -> tuple[Dense, Dense, Dense]:
        """dH = Pᵀ dZ M1ᵀ; dH0 = dZ M2ᵀ; dU = c1 beta (P H)ᵀ dZ; dV = c2 beta H0ᵀ dZ;
        dW = [dU, dV]: go back through each of the two products.
        """
        dZ = as_floats(dZ)
        dPH = dZ @ M1.T  # go back through the product with M1
        dH = propagate_back(dPH)
        dH0 = dZ @ M2.T  # go back through the product with M2
        dU = c1 * beta * (PH.T @ dZ)  # U entered M1 times c1 beta
        dV = c2 * beta * (H0.T @ dZ)  # V entered M2 times c2 beta
        dW = np.vstack([dU, dV])  # dW = [dU, dV]: stack the halves again
        return dH, dH0, dW

    return Z, backward


@dataclass(frozen=True, kw_only=True)
class GCNIIStar(GCNII):
    """H ← σ((1 - α) P H ((1 - β_l) I + β_l U) + α H0 ((1 - β_l) I + β_l V)).

    GCNII* is a deep node classifier like GCNII, with separate weights for the neighbours and for
    H0. Each layer's W stacks these two, U on V. W_in and b_in turn X into the first embedding,
    H0, where H starts. Layer l mixes a share α (`alpha`) of H0 back in, and gives its weights a
    share β_l. W_out and b_out turn the last H into the logits.
    """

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
