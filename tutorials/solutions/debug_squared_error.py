"""Solution to debug_squared_error (lesson 2).

The loss is the mean, over all entries, of (Z - Y)².
"""

import numpy as np


def squared_error(Z, Y):
    error = Z - Y  # (n, k)

    def backward(dloss):
        dZ = dloss * 2 * error / error.size  # the mean's divisor stays in the gradient
        return dZ, -dZ

    return np.mean(error**2), backward
