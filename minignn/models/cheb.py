"""ChebNet (Defferrard et al. 2016): each layer learns a polynomial filter."""

from dataclasses import dataclass

import numpy as np

from minignn.arrays import Backward, Dense, Matrix, Rng, Sparse
from minignn.engine import dense
from minignn.entries import as_floats, as_operator
from minignn.errors import InputError, require_count
from minignn.graph import as_adjacency, normalise
from minignn.models.shared.stack import Stack


def chebyshev(Y: Dense, *, L: Sparse, order: int) -> tuple[Dense, Backward]:
    """Z = Σ_k T_k(L) Y_k, where Y = [Y_0, ..., Y_order].

    T_0 = I, T_1 = L and T_k = 2 L T_(k-1) - T_(k-2).
    """
    require_count("order", order, least=0)
    Y = as_floats(Y)
    L = as_operator(L, Y, "nn")
    if Y.ndim != 2 or Y.shape[1] % (order + 1):
        raise InputError(f"Y must be {order + 1} matrices side by side, not of shape {Y.shape}")
    # The recurrence, read from the top, folds the highest term into the two below it:
    # T_k Y_k = T_(k-1) (2 L Y_k) - T_(k-2) Y_k.
    Ys = np.hsplit(Y, order + 1)
    for k in range(order, 1, -1):
        Ys[k - 1] = Ys[k - 1] + 2 * (L @ Ys[k])
        Ys[k - 2] = Ys[k - 2] - Ys[k]
    Z = Ys[0] + L @ Ys[1] if order else Ys[0]

    def backward(dZ: Dense) -> Dense:
        """dY_k = T_k(Lᵀ) dZ"""
        dZ = as_floats(dZ)
        dYs = [dZ, L.T @ dZ] if order else [dZ]
        for _ in range(2, order + 1):
            dYs.append(2 * (L.T @ dYs[-1]) - dYs[-2])
        return np.hstack(dYs)

    return Z, backward


@dataclass(frozen=True, kw_only=True)
class ChebNet(Stack):
    """H ← σ(Σ_k T_k(L̂) H W_k), for k from 0 to `order`. A layer's W is [W_0, ..., W_order]."""

    order: int = 2

    @property
    def reach(self) -> int | None:
        return None if self.pair_norm else self.layers * self.order

    @property
    def blocks(self) -> int:
        return self.order + 1

    def normalise(self, A: Sparse) -> Sparse:
        """P = -D^-1/2 A D^-1/2, where D holds A's row sums.

        This is L̂ = L - I, which moves the spectrum from [0, 2] to [-1, 1].
        """
        return -normalise(as_adjacency(A))

    def convolve(self, l: int, H: Matrix, W: Dense, P: Sparse, rng: Rng) -> tuple[Dense, Backward]:
        Y, dense_back = dense(H, W, rate=self.dropout, rng=rng, is_data=l == 1)
        Z, chebyshev_back = chebyshev(Y, L=P, order=self.order)
        return Z, lambda dZ: dense_back(chebyshev_back(dZ))
