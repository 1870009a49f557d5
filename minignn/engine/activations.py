"""Functions applied entry by entry. Each backward pass multiplies by the slope."""

import numpy as np

from minignn.arrays import Backward, Dense
from minignn.errors import InputError


def identity(Z: Dense) -> tuple[Dense, Backward]:
    """H = Z: no activation, as on a last layer."""
    return Z, lambda dH: dH


def relu(Z: Dense) -> tuple[Dense, Backward]:
    """H = max(Z, 0)."""
    active = Z > 0

    def backward(dH: Dense) -> Dense:
        return dH * active

    return Z.clip(0, np.inf), backward  # clip is three times as fast as np.maximum


def leaky_relu(Z: Dense, *, slope: float = 0.2) -> tuple[Dense, Backward]:
    """H = Z where Z > 0, and slope Z elsewhere."""
    slopes = slope + (1 - slope) * (Z > 0).astype(Z.dtype)

    def backward(dH: Dense) -> Dense:
        return dH * slopes

    return Z * slopes, backward


def elu(Z: Dense) -> tuple[Dense, Backward]:
    """H = Z where Z > 0, and exp(Z) - 1 elsewhere."""
    slopes = np.exp(Z.clip(-np.inf, 0))  # 1 where Z > 0

    def backward(dH: Dense) -> Dense:
        return dH * slopes

    return Z.clip(0, np.inf) + (slopes - 1), backward


def sigmoid(Z: Dense) -> tuple[Dense, Backward]:
    """H = 1 / (1 + exp(-Z))."""
    H = 0.5 + 0.5 * np.tanh(0.5 * Z)  # the same function, and it cannot overflow

    def backward(dH: Dense) -> Dense:
        return dH * H * (1 - H)

    return H, backward


def soft_threshold(Z: Dense, theta: Dense | float) -> tuple[Dense, Backward]:
    """Shrink towards zero: H = sign(Z) max(|Z| - theta, 0).

    theta >= 0 is one number, or one for each column of Z.
    """
    threshold = np.asarray(theta, dtype=Z.dtype)
    if threshold.size > 1 and threshold.shape not in (Z.shape[-1:], (1, Z.shape[-1])):
        raise InputError("theta must be one number, or one for each column")
    H = Z - Z.clip(-threshold, threshold)

    def backward(dH: Dense) -> tuple[Dense, Dense]:
        dZ = dH * (H != 0)
        # Raising theta moves each survivor towards zero; the entries that share it add up.
        dtheta = -(dH * np.sign(H)).reshape(-1, threshold.size).sum(axis=0)
        return dZ, dtheta.reshape(threshold.shape)

    return H, backward
