"""Functions applied entry by entry. Each backward pass multiplies by the slope."""

import numpy as np

from minignn.arrays import Backward, Dense
from minignn.engine.fast import positive_part
from minignn.entries import as_floats
from minignn.errors import InputError


def identity(Z: Dense) -> tuple[Dense, Backward]:
    """H = Z: no activation, as on a last layer."""
    return as_floats(Z), lambda dH: as_floats(dH)


def relu(Z: Dense) -> tuple[Dense, Backward]:
    """H = max(Z, 0)."""
    Z = as_floats(Z)
    active = Z > 0

    def backward(dH: Dense) -> Dense:
        """dZ = dH ⊙ [Z > 0]"""
        return as_floats(dH) * active

    return positive_part(Z), backward


def leaky_relu(Z: Dense, *, slope: float = 0.2) -> tuple[Dense, Backward]:
    """H = Z where Z > 0, and slope Z elsewhere."""
    Z = as_floats(Z)
    slopes = slope + (1 - slope) * (Z > 0).astype(Z.dtype)

    def backward(dH: Dense) -> Dense:
        """dZ = dH where Z > 0, and slope dH elsewhere"""
        return dH * slopes

    return Z * slopes, backward


def elu(Z: Dense) -> tuple[Dense, Backward]:
    """H = Z where Z > 0, and exp(Z) - 1 elsewhere."""
    Z = as_floats(Z)
    below = np.minimum(Z, 0)
    slopes = np.exp(below)  # 1 where Z > 0, and exp(Z) elsewhere

    def backward(dH: Dense) -> Dense:
        """dZ = dH where Z > 0, and dH ⊙ exp(Z) elsewhere"""
        return dH * slopes

    return positive_part(Z) + np.expm1(below), backward  # exp - 1 would round a tiny Z to 0


def sigmoid(Z: Dense) -> tuple[Dense, Backward]:
    """H = 1 / (1 + exp(-Z))."""
    Z = as_floats(Z)
    H = 0.5 + 0.5 * np.tanh(0.5 * Z)  # the same function, and it cannot overflow

    def backward(dH: Dense) -> Dense:
        """dZ = dH ⊙ H ⊙ (1 - H)"""
        return dH * H * (1 - H)

    return H, backward


def tanh(Z: Dense) -> tuple[Dense, Backward]:
    """H = tanh(Z)."""
    Z = as_floats(Z)
    H = np.tanh(Z)

    def backward(dH: Dense) -> Dense:
        """dZ = dH ⊙ (1 - H²)"""
        return dH * (1 - H**2)

    return H, backward


def soft_threshold(Z: Dense, theta: Dense | float) -> tuple[Dense, Backward]:
    """H = sign(Z) max(|Z| - theta, 0): shrink towards zero.

    theta >= 0 is one number, or one for each column of Z.
    """
    Z = as_floats(Z)
    threshold = np.asarray(theta, dtype=Z.dtype)
    if threshold.size > 1 and threshold.shape not in (Z.shape[-1:], (1, *Z.shape[-1:])):
        raise InputError("theta must be one number, or one for each column")
    H = np.sign(Z) * positive_part(np.abs(Z) - threshold)

    def backward(dH: Dense) -> tuple[Dense, Dense]:
        """dZ = dH ⊙ [|Z| > theta]; dtheta = -Σ dH ⊙ sign(H)"""
        dZ = as_floats(dH) * (H != 0)
        # Raising theta moves every non-zero entry towards zero. Entries that share it add up.
        dtheta = -(dH * np.sign(H)).reshape(-1, threshold.size).sum(axis=0)
        return dZ, dtheta.reshape(threshold.shape)

    return H, backward
