"""Find the bug (lesson 8).

Z = [relu(X), relu(Y)]: two groups of channels, side by side.

Mark it with: python tutorials/mark.py debug_two_channels
"""

import numpy as np


def two_channels(X, Y):
    both = np.hstack([X, Y])  # (n, 2 d)

    def backward(dZ):
        dY, dX = np.hsplit(dZ * (both > 0), 2)
        return dX, dY

    return np.maximum(both, 0), backward
