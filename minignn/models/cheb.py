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
    """Z = Σ_k T_k(L) Y_k, with [Y_0, Y_1, ...] = Y: filter block k of Y over k hops.

    Here T_k is a Chebyshev polynomial: T_0(x) = 1, T_1(x) = x and T_k(x) = 2 x T_(k-1)(x) -
    T_(k-2)(x). k runs from 0 to `order`. L is the graph's operator, which ChebNet calls P.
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
        """dY_k = T_k(Lᵀ) dZ: each block of Y gets dZ back through its own polynomial.

        Here T_k is a Chebyshev polynomial: T_0(x) = 1, T_1(x) = x and T_k(x) = 2 x T_(k-1)(x) -
        T_(k-2)(x). Y_k is block k of the columns of Y.
        """
        dZ = as_floats(dZ)
        dYs = [dZ, L.T @ dZ] if order else [dZ]
        for _ in range(2, order + 1):
            dYs.append(2 * (L.T @ dYs[-1]) - dYs[-2])
        return np.hstack(dYs)

    return Z, backward


@dataclass(frozen=True, kw_only=True)
class ChebNet(Stack):
    """H ← σ(Σ_k T_k(P) H W_k), for k from 0 to `order`.

    ChebNet classifies nodes with a learned polynomial filter in each layer. T_k is the Chebyshev
    polynomial of degree k, which reaches k hops. A layer's W holds a block W_k for each, side by
    side. The embedding H starts as X, and ends as the logits, with no σ.
    """

    order: int = 2

    @property
    def reach(self) -> int | None:
        return None if self.pair_norm else self.layers * self.order

    @property
    def blocks(self) -> int:
        return self.order + 1

    def normalise(self, A: Sparse) -> Sparse:
        """P = -D^-1/2 A D^-1/2, where D holds A's row sums.

        This is the Laplacian less I, which moves the spectrum from [0, 2] to [-1, 1].
        """
        return -normalise(as_adjacency(A))

    def convolve(self, l: int, H: Matrix, W: Dense, P: Sparse, rng: Rng) -> tuple[Dense, Backward]:
        """Weigh H by every block of W at once, and then filter each block of the result."""
        Y, dense_back = dense(H, W, rate=self.dropout, rng=rng, is_data=l == 1)
        Z, chebyshev_back = chebyshev(Y, L=P, order=self.order)
        return Z, lambda dZ: dense_back(chebyshev_back(dZ))
