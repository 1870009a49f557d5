"""Solution to debug_softplus (lesson 2).

H = log(1 + exp(Z)), a smooth ReLU.
"""

import numpy as np


def softplus(Z):
    H = np.logaddexp(0, Z)  # (n, d)

    def backward(dH):
        return dH / (1 + np.exp(-Z))  # the slope alone is not the gradient: multiply by dH

    return H, backward
