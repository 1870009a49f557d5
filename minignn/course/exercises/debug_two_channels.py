"""Find the bug.

Z = [relu(X), relu(Y)]: two groups of channels, side by side.
"""

import numpy as np


def two_channels(X, Y):
    both = np.hstack([X, Y])  # (n, 2 d)

    def backward(dZ):
        dY, dX = np.hsplit(dZ * (both > 0), 2)
        return dX, dY

    return np.maximum(both, 0), backward


# For the marker
LESSON = 12
MISTAKE = "order"


def inputs(case):
    return {"X": case.normal(case.n, case.d), "Y": case.normal(case.n, case.d)}
