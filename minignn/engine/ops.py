"""The ops that move and mix node embeddings."""

import math

import numpy as np
import scipy.sparse as sp

from minignn.arrays import Backward, Dense, Matrix, Rng, Sparse
from minignn.graph import select_entries, with_entries


def propagate(H: Dense, *, P: Sparse, steps: int = 1) -> tuple[Dense, Backward]:
    """Gather from the neighbours, `steps` times over: Z = P^steps H."""
    P = P.astype(H.dtype, copy=False)  # (n, n)
    Z = H
    for _ in range(steps):
        Z = P @ Z  # (n, d)

    def backward(dZ: Dense) -> Dense:
        dH, Pt = dZ, P.T  # gradients flow against the edges
        for _ in range(steps):
            dH = Pt @ dH  # (n, d)
        return dH

    return Z, backward


def mixed_order(H: Dense, *, P: Sparse, order: int) -> tuple[Dense, Backward]:
    """Average over 0 to K = `order` hops: Z = (H + P H + ... + P^K H) / (K + 1)."""
    P = P.astype(H.dtype, copy=False)

    def mean_of_powers(P: Sparse, H: Dense) -> Dense:
        total = H  # Horner's rule: H + P (H + P (H + ...))
        for _ in range(order):
            total = P @ total
            total += H
        return total / (order + 1)

    def backward(dZ: Dense) -> Dense:
        return mean_of_powers(P.T, dZ)  # a polynomial in P transposes to the same one in P.T

    return mean_of_powers(P, H), backward


def linear(
    H: Matrix, W: Dense, b: Dense | None = None, *, is_data: bool = False
) -> tuple[Dense, Backward]:
    """Z = H W + b. `backward` returns (dH, dW), and db too if there is a b.

    Input features need no gradient, so dH is None when H is sparse or `is_data`.
    """
    Z = H @ W  # (n, k)
    if b is not None:
        Z += b

    def backward(dZ: Dense) -> tuple[Dense | None, ...]:
        dH = None if is_data or sp.issparse(H) else dZ @ W.T  # (n, d)
        dW = H.T @ dZ  # (d, k)
        if b is None:
            return dH, dW
        db = np.ones(len(dZ), dZ.dtype) @ dZ  # (k,): every row used b, so the rows add up
        return dH, dW, db

    return Z, backward


def dropout(H: Matrix, *, rate: float, rng: Rng) -> tuple[Matrix, Backward]:
    """Zero each entry with probability `rate`, and divide the rest by 1 - rate to keep the mean.

    A sparse H draws for its stored entries only, and so does its gradient.
    """
    if rng is None or rate == 0:
        return H, lambda dZ: dZ
    scale = 1 / (1 - rate) if rate < 1 else 0.0

    def mask(M: Dense) -> Dense:
        masked = M * keep
        masked *= scale
        return masked

    if isinstance(H, np.ndarray):
        keep = _keep_mask(H.shape, rate, rng)
        return mask(H), mask  # dH = dZ ⊙ keep / (1 - rate): the same map, with the same draw

    H = H.tocsr()
    keep = _keep_mask(H.data.shape, rate, rng)
    Z = select_entries(H, keep)
    Z.data *= scale
    return Z, lambda dZ: with_entries(H, mask(dZ[H.tocoo().coords]))


def _keep_mask(shape: tuple[int, ...], rate: float, rng: np.random.Generator) -> Dense:
    """True with probability 1 - rate. One random byte settles all but 1 entry in 256."""
    size = math.prod(shape)
    draws = rng.integers(2**64, size=(size + 7) // 8, dtype=np.uint64).view(np.uint8)[:size]
    whole, fraction = divmod(256 * rate, 1)
    keep = draws >= int(whole)
    if fraction:
        ties = np.flatnonzero(draws == int(whole))
        keep[ties] = rng.random(len(ties)) >= fraction
    return keep.reshape(shape)


def dense(
    H: Matrix, W: Dense, b: Dense | None = None, *, rate: float, rng: Rng, is_data: bool = False
) -> tuple[Dense, Backward]:
    """A dense layer, Z = dropout(H) W + b. `backward` returns what `linear`'s does."""
    D, dropout_back = dropout(H, rate=rate, rng=rng)
    Z, linear_back = linear(D, W, b, is_data=is_data)

    def backward(dZ: Dense) -> tuple[Dense | None, ...]:
        dD, *dparams = linear_back(dZ)
        dH = None if dD is None else dropout_back(dD)
        return dH, *dparams

    return Z, backward


def initial_residual(H: Dense, H0: Dense, *, alpha: float) -> tuple[Dense, Backward]:
    """Mix the first embedding back in: S = (1 - alpha) H + alpha H0."""
    S = (1 - alpha) * H  # (n, d)
    S += alpha * H0

    def backward(dS: Dense) -> tuple[Dense, Dense]:
        return (1 - alpha) * dS, alpha * dS

    return S, backward


def identity_map(S: Dense, W: Dense, *, beta: float) -> tuple[Dense, Backward]:
    """Apply weights that stay near the identity: Z = S ((1 - beta) I + beta W)."""
    M = (1 - beta) * np.eye(len(W), dtype=W.dtype) + beta * W  # (d, d)

    def backward(dZ: Dense) -> tuple[Dense, Dense]:
        dS = dZ @ M.T  # (n, d)
        dW = beta * (S.T @ dZ)  # (d, d)
        return dS, dW

    return S @ M, backward


def pair_norm(H: Dense, *, scale: float = 1.0) -> tuple[Dense, Backward]:
    """PairNorm: centre the rows, C = H - mean, then Z = scale C / r, with r² = mean ‖C_i‖²."""
    n = len(H)
    mean = np.full(n, 1 / n, H.dtype)  # mean @ H is the mean row
    C = H - mean @ H  # (n, d)
    r = math.sqrt(np.vdot(C, C) / n + 1e-12)  # the constant keeps equal rows finite

    def backward(dZ: Dense) -> Dense:
        # C enters Z directly, and through r, whose gradient is C / (n r).
        dC = (scale / r) * (dZ - C * (float(np.vdot(dZ, C)) / (n * r**2)))
        return dC - mean @ dC

    return C * (scale / r), backward


def concatenate(*Hs: Dense) -> tuple[Dense, Backward]:
    """Set embeddings side by side: Z = [H_1, ..., H_L]."""
    ends = np.cumsum([H.shape[1] for H in Hs])

    def backward(dZ: Dense) -> tuple[Dense, ...]:
        return tuple(np.hsplit(dZ, ends[:-1]))

    return np.hstack(Hs), backward


def maximum(*Hs: Dense) -> tuple[Dense, Backward]:
    """Entry by entry, Z = max(H_1, ..., H_L). The gradient goes to the first that attains it."""
    Z = Hs[0]
    for H in Hs[1:]:
        Z = np.maximum(Z, H)

    def backward(dZ: Dense) -> tuple[Dense, ...]:
        dHs = []
        for H in Hs:
            dHs.append(dZ * (H == Z))
            dZ = dZ - dHs[-1]  # what is left for the later ones
        return tuple(dHs)

    return Z, backward
