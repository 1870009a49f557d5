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
    """H = max(Z, 0): ReLU. Without it, the layers would multiply out to one linear map."""
    Z = as_floats(Z)
    active = Z > 0

    def backward(dH: Dense) -> Dense:
        """dZ = dH ⊙ [Z > 0]: the gradient passes only where the ReLU was `active`."""
        return as_floats(dH) * active

    return positive_part(Z), backward


def leaky_relu(Z: Dense, *, slope: float = 0.2) -> tuple[Dense, Backward]:
    """H = Z where Z > 0, and slope Z elsewhere: a ReLU that keeps a little of each negative."""
    Z = as_floats(Z)
    slopes = slope + (1 - slope) * (Z > 0).astype(Z.dtype)

    def backward(dH: Dense) -> Dense:
        """dZ = dH where Z > 0, and slope dH elsewhere: no entry loses all its gradient."""
        return as_floats(dH) * slopes

    return Z * slopes, backward


def elu(Z: Dense) -> tuple[Dense, Backward]:
    """H = Z where Z > 0, and exp(Z) - 1 elsewhere: ELU, a smooth ReLU that levels off at -1."""
    Z = as_floats(Z)
    below = np.minimum(Z, 0)
    slopes = np.exp(below)  # 1 where Z > 0, and exp(Z) elsewhere

    def backward(dH: Dense) -> Dense:
        """dZ = dH where Z > 0, and dH ⊙ exp(Z) elsewhere: multiply by the slope of ELU."""
        return as_floats(dH) * slopes

    return positive_part(Z) + np.expm1(below), backward  # exp - 1 would round a tiny Z to 0


def sigmoid(Z: Dense) -> tuple[Dense, Backward]:
    """H = 1 / (1 + exp(-Z)): turn each entry into a number between 0 and 1."""
    Z = as_floats(Z)
    H = 0.5 + 0.5 * np.tanh(0.5 * Z)  # the same function, and it cannot overflow

    def backward(dH: Dense) -> Dense:
        """dZ = dH ⊙ H ⊙ (1 - H): multiply by the sigmoid's slope."""
        return as_floats(dH) * H * (1 - H)

    return H, backward


def tanh(Z: Dense) -> tuple[Dense, Backward]:
    """H = tanh(Z): turn each entry into a number between -1 and 1."""
    Z = as_floats(Z)
    H = np.tanh(Z)

    def backward(dH: Dense) -> Dense:
        """dZ = dH ⊙ (1 - H²): multiply by the slope of tanh."""
        return as_floats(dH) * (1 - H**2)

    return H, backward


def soft_threshold(Z: Dense, theta: Dense | float) -> tuple[Dense, Backward]:
    """H = sign(Z) max(|Z| - theta, 0): move each entry towards 0 by theta, and stop at 0.

    Small entries become exactly 0, which makes H sparse. `theta >= 0` is one number, or one for
    each column of Z.
    """
    Z = as_floats(Z)
    threshold = np.asarray(theta, dtype=Z.dtype)
    if threshold.size > 1 and threshold.shape not in (Z.shape[-1:], (1, *Z.shape[-1:])):
        raise InputError("theta must be one number, or one for each column")
    H = np.sign(Z) * positive_part(np.abs(Z) - threshold)

    def backward(dH: Dense) -> tuple[Dense, Dense]:
        """dZ = dH ⊙ [|Z| > theta]; dtheta = -Σ dH ⊙ sign(H): a zeroed entry passes nothing.

        Raising theta moves every other entry towards 0, and Σ adds up those that share it.
        """
        dH = as_floats(dH)
        dZ = dH * (H != 0)
        dtheta = -(dH * np.sign(H)).reshape(-1, threshold.size).sum(axis=0)
        return dZ, dtheta.reshape(threshold.shape)

    return H, backward
