"""Linear models as filters: the factor by which each multiplies the eigenvector of eigenvalue λ.

P has the eigenvalue 1 - λ wherever L has λ, so a polynomial in P is that polynomial in 1 - λ.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minignn.analysis.spectral import eigenpairs, fourier, inverse_fourier
from minignn.arrays import Dense
from minignn.entries import as_floats
from minignn.errors import InputError, require_count


def gcn_filter(lam: Dense, steps: int) -> Dense:
    """SGC, or a GCN without its activations: P^K.

    `lam` is an array of L's eigenvalues, and the result has its shape. K is `steps`.
    """
    return (1 - as_floats(lam)) ** steps


def lazy_filter(lam: Dense, steps: int) -> Dense:
    """The lazy random walk, which is ResGCN's propagation: ((I + P) / 2)^K.

    `lam` is an array of L's eigenvalues, and the result has its shape. K is `steps`.
    """
    return (1 - as_floats(lam) / 2) ** steps


def mixed_order_filter(lam: Dense, order: int) -> Dense:
    """ROPTV's mixing: (I + P + ... + P^K) / (K + 1).

    `lam` is an array of L's eigenvalues, and the result has its shape. K is `order`.
    """
    require_count("order", order, least=0)
    return np.mean([gcn_filter(lam, k) for k in range(order + 1)], axis=0)


def ppnp_filter(lam: Dense, alpha: float = 0.1) -> Dense:
    """α (I - (1 - α) P)^-1, the limit of APPNP.

    `lam` is an array of L's eigenvalues, and the result has its shape.
    """
    return alpha / (1 - (1 - alpha) * (1 - as_floats(lam)))


def appnp_filter(lam: Dense, steps: int, alpha: float = 0.1) -> Dense:
    """h ← (1 - α) P h + α x, K times from h = x.

    `lam` is an array of L's eigenvalues, and the result has its shape. K is `steps`.
    """
    require_count("steps", steps, least=0)
    return gcnii_filter(lam, [1.0] * steps, alpha)


def gcnii_filter(lam: Dense, gains: Sequence[float], alpha: float = 0.1) -> Dense:
    """One channel of GCNII without σ: h ← γ_l ((1 - α) P h + α x), γ_l = 1 - β_l + β_l w_l.

    `lam` is an array of L's eigenvalues, and the result has its shape. `gains` holds each layer's
    γ_l.
    """
    lam = as_floats(lam)
    response = np.ones_like(lam)
    for gain in map(float, gains):
        response = gain * ((1 - alpha) * (1 - lam) * response + alpha)
    return response


def apply_filter(x: Dense, A: Any, response: Callable[[Dense], Dense]) -> Dense:
    """U response(Λ) U.T x, for an (n,) or (n, d) signal. It takes the full spectrum.

    A is an undirected (n, n) adjacency matrix, and `response` maps an array of eigenvalues to their
    gains.
    """
    lam, U = eigenpairs(A)
    try:
        gains = response(lam)
    except (TypeError, ValueError) as error:
        raise InputError(
            "response must take an array of eigenvalues; write it with np.exp or np.where, say"
        ) from error
    return inverse_fourier((gains * fourier(x, U).T).T, U)
