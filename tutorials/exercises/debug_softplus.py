"""Find the bug (lesson 2).

H = log(1 + exp(Z)), a smooth ReLU.

Mark it with: python tutorials/mark.py debug_softplus
"""

import numpy as np


def softplus(Z):
    H = np.logaddexp(0, Z)  # (n, d)

    def backward(dH):
        return 1 / (1 + np.exp(-Z))

    return H, backward
