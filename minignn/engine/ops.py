"""The ops that move and mix node embeddings."""

import numpy as np
import scipy.sparse as sp

from minignn.arrays import Backward, Dense, Matrix, Rng, Sparse
from minignn.engine.cores import across_cores
from minignn.engine.fast import keep_mask
from minignn.entries import as_floats, as_operator, as_sparse, select_entries, with_entries
from minignn.errors import require_count, require_shapes, require_share


def propagate(H: Dense, *, P: Sparse, steps: int = 1) -> tuple[Dense, Backward]:
    """Z = P^steps H: each node gathers the rows of its neighbours, weighted by its row of P."""
    require_count("steps", steps, least=0)
    H = as_floats(H, keep_sparse=True)
    P = as_operator(P, H)  # (n, n)
    Z = H
    for _ in range(steps):
        Z = P @ Z  # (n, d)

    def backward(dZ: Dense) -> Dense:
        """dH = (Pᵀ)^steps dZ: each node sends its gradient back to those it gathered from."""
        dH = as_floats(dZ)
        for _ in range(steps):
            dH = P.T @ dH  # (n, d)
        return dH

    return Z, backward


def mixed_order(H: Dense, *, P: Sparse, order: int) -> tuple[Dense, Backward]:
    """Z = F H, with F = (I + P + ... + P^K) / (K + 1): the average over 0 to K hops.

    A node keeps a share of its own row, so this smooths less than K steps of P.
    Here K is `order`.
    """
    require_count("order", order, least=0)
    H = as_floats(H, keep_sparse=True)
    P = as_operator(P, H, "nn")

    def mean_of_powers(P: Sparse, H: Dense) -> Dense:
        total = H  # Horner's rule: H + P (H + P (H + ...))
        for _ in range(order):
            total = H + P @ total
        return total / (order + 1)

    def backward(dZ: Dense) -> Dense:
        """dH = Fᵀ dZ, with Fᵀ = (I + Pᵀ + ... + (Pᵀ)^K) / (K + 1): the same mean, with Pᵀ.

        Here K is `order`.
        """
        dZ = as_floats(dZ)
        return mean_of_powers(P.T, dZ)

    return mean_of_powers(P, H), backward


def linear(
    H: Matrix, W: Dense, b: Dense | None = None, *, is_data: bool = False
) -> tuple[Dense, Backward]:
    """Z = H W + b: learned weights W mix the columns of each node's own row.

    The bias `b` is added to every row.

    `backward` returns (dH, dW), and db too if there is a b. Input features need no gradient, so dH
    is None when H is sparse or `is_data`.
    """
    H, W, b = as_floats(H, W, b, keep_sparse=True)
    require_shapes("nd, dk, k", H=H, W=W, b=b)
    H, W = across_cores(H, W)  # the same matrices; this is only for speed
    Z = H @ W  # (n, k)
    if b is not None:
        Z += b

    def backward(dZ: Dense) -> tuple[Dense | None, ...]:
        """dH = dZ Wᵀ; dW = Hᵀ dZ; db = the sum of the rows of dZ.

        Every node used the same parameters, so their gradients add up over the nodes.
        """
        dZ = as_floats(dZ)
        dH = None if is_data or sp.issparse(H) else dZ @ W.T  # (n, d)
        dW = H.T @ dZ  # (d, k)
        if b is None:
            return dH, dW
        db = dZ.sum(axis=0)  # (k,)
        return dH, dW, db

    return Z, backward


def dropout(H: Matrix, *, rate: float, rng: Rng) -> tuple[Matrix, Backward]:
    """Z = H ⊙ keep / (1 - rate): zero some entries, so that the model relies on no single one.

    Each entry of keep is 0 with probability rate, and 1 otherwise. Dividing by 1 - rate keeps the
    mean. With no `rng`, as in evaluation, Z = H.
    """
    H = as_floats(H, keep_sparse=True)
    if rng is None or rate == 0:
        return H, lambda dZ: as_floats(dZ)
    require_share("rate", rate)
    scale = 1 / (1 - rate) if rate < 1 else 0.0
    if sp.issparse(H):
        return _drop_stored_entries(H, rate, scale, rng)
    keep = keep_mask(H.shape, rate, rng)

    def backward(dZ: Dense) -> Dense:
        """dH = dZ ⊙ keep / (1 - rate): the same entries are dropped on the way back."""
        return as_floats(dZ) * keep * scale

    return H * keep * scale, backward


def _drop_stored_entries(
    H: Sparse, rate: float, scale: float, rng: np.random.Generator
) -> tuple[Sparse, Backward]:
    """Z = H ⊙ keep / (1 - rate), for a sparse H. Its zeros stay zero, so they need no draw."""
    H = as_sparse(H)
    keep = np.asarray(keep_mask(H.data.shape, rate, rng))
    Z = select_entries(H, keep)
    Z.data *= scale

    def backward(dZ: Dense) -> Sparse:
        return with_entries(H, as_floats(dZ)[H.tocoo().coords] * keep * scale)

    return Z, backward


def dense(
    H: Matrix, W: Dense, b: Dense | None = None, *, rate: float, rng: Rng, is_data: bool = False
) -> tuple[Dense, Backward]:
    """Z = dropout(H) W + b: a dense layer, which treats each node by itself.

    `backward` returns what `linear`'s does.
    """
    H, W = as_floats(H, W, keep_sparse=True)
    D, dropout_back = dropout(H, rate=rate, rng=rng)
    Z, linear_back = linear(D, W, b, is_data=is_data)

    def backward(dZ: Dense) -> tuple[Dense | None, ...]:
        dD, *dparams = linear_back(dZ)
        dH = None if dD is None else dropout_back(dD)
        return dH, *dparams

    return Z, backward


def initial_residual(H: Dense, H0: Dense, *, alpha: float) -> tuple[Dense, Backward]:
    """S = (1 - alpha) H + alpha H0: mix the first embedding, H0, back in.

    However often a node's row is averaged with others, it keeps a share of its own start.
    """
    H, H0 = as_floats(H, H0)
    require_shapes("*, *", H=H, H0=H0)
    S = (1 - alpha) * H + alpha * H0  # (n, d)

    def backward(dS: Dense) -> tuple[Dense, Dense]:
        """dH = (1 - alpha) dS; dH0 = alpha dS: the gradient splits in the same shares."""
        dS = as_floats(dS)
        return (1 - alpha) * dS, alpha * dS

    return S, backward


def identity_map(S: Dense, W: Dense, *, beta: float) -> tuple[Dense, Backward]:
    """Z = S M, with M = (1 - beta) I + beta W: learned weights that stay near the identity.

    With a small beta, the layer changes S only a little, whatever W is.
    """
    S, W = as_floats(S, W)
    require_shapes("nd, dd", S=S, W=W)
    M = (1 - beta) * np.eye(len(W), dtype=W.dtype) + beta * W  # (d, d)
    S, M = across_cores(S, M)  # the same matrices; this is only for speed
    Z = S @ M  # (n, d)

    def backward(dZ: Dense) -> tuple[Dense, Dense]:
        """dS = dZ Mᵀ; dW = beta Sᵀ dZ: as for any product, but W entered M times beta."""
        dZ = as_floats(dZ)
        dS = dZ @ M.T  # (n, d)
        dW = beta * (S.T @ dZ)  # (d, d)
        return dS, dW

    return Z, backward
