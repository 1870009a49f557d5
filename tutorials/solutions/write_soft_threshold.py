"""Solution to write_soft_threshold (lesson 13).

H = sign(Z) max(|Z| - t², 0). The threshold is t², so that it cannot be negative.
"""

import numpy as np


def soft_threshold(Z, t):
    H = np.sign(Z) * np.maximum(np.abs(Z) - t**2, 0)  # (n, d)

    def backward(dH):
        dthreshold = -(dH * np.sign(H)).sum()  # each survivor moves towards zero
        return dH * (H != 0), dthreshold * 2 * t

    return H, backward
