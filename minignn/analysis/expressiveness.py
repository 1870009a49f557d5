"""GCNII's Theorem 2: its layers can apply any polynomial filter (Σ_k θ_k L^k) x.

The paper's argument drops the ReLU and divides by coefficients that may be zero or negative.
This construction keeps the ReLU, by carrying each signal as its positive and negative parts.
"""

from collections.abc import Sequence
from math import comb

import numpy as np

from minignn.arrays import Dense, Params
from minignn.errors import InputError, require_shapes
from minignn.models import GCNII


def in_powers_of_p(theta: Sequence[float] | Dense) -> Dense:
    """The c with Σ_l c_l P^l = Σ_k θ_k (I - P)^k, by the binomial theorem.

    `theta` and c both start with the constant term.
    """
    theta = np.asarray(theta, float)
    require_shapes("k", theta=theta)
    K = len(theta)
    return np.array(
        [(-1) ** l * sum(theta[k] * comb(k, l) for k in range(l, K)) for l in range(K)], float
    )


def polynomial_gcnii(
    theta: Sequence[float] | Dense, *, alpha: float = 0.1, lam: float = 0.5
) -> tuple[GCNII, Params]:
    """A GCNII and its weights, whose output for an (n, 1) signal x is (Σ_k θ_k L^k) x.

    It is Horner's rule, h ← P h + c x, on the four channels (h⁺, h⁻, x⁺, x⁻). Only H0 holds x,
    and only H holds h, so the rows of M choose separately what to do with each.
    """
    if not (len(theta) and 0 < alpha < 1 and lam > 0):
        raise InputError("give at least one coefficient, alpha between 0 and 1, and lam above 0")
    J = np.array([[1.0, -1.0], [-1.0, 1.0]])  # (h⁺, h⁻) J = (h, -h), and σ makes it (h⁺, h⁻)
    maps = [np.zeros((4, 4))]  # the first layer clears H, so that h starts at 0
    for c in in_powers_of_p(theta)[::-1]:
        M = np.zeros((4, 4))
        M[:2, :2] = J / (1 - alpha)
        M[2:, :2] = c * J / alpha
        maps.append(M)

    model = GCNII(layers=len(maps), hidden=4, alpha=alpha, lam=lam, dropout=0.0)
    params = {
        "W_in": np.array([[0.0, 0.0, 1.0, -1.0]]),  # H0 = (0, 0, x⁺, x⁻)
        "b_in": np.zeros(4),
        "W_out": np.array([[1.0], [-1.0], [0.0], [0.0]]),  # h = h⁺ - h⁻
        "b_out": np.zeros(1),
    }
    for l, M in enumerate(maps, 1):
        _, beta = model.coefficients(l)
        params[f"W{l}"] = (M - (1 - beta) * np.eye(4)) / beta  # solves M = (1 - β) I + β W
    return model, params
