"""Solution to debug_two_channels (lesson 12).

Z = [relu(X), relu(Y)]: two groups of channels, side by side.
"""

import numpy as np


def two_channels(X, Y):
    both = np.hstack([X, Y])  # (n, 2 d)

    def backward(dZ):
        dX, dY = np.hsplit(dZ * (both > 0), 2)  # in the order in which they were stacked
        return dX, dY

    return np.maximum(both, 0), backward
