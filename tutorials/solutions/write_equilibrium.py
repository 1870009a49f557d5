"""Solution to write_equilibrium (lesson 16).

H = tanh(a P H + X), solved for H by repeating that layer. The number a is a constant.
"""

import numpy as np


def equilibrium(X, *, P, a):
    H = np.zeros_like(X)
    for _ in range(80):
        H = np.tanh(a * (P @ H) + X)  # (n, d)

    def backward(dH):
        slope = 1 - H**2  # of the one layer, at the fixed point
        G = dH
        for _ in range(80):
            G = dH + a * (P.T @ (G * slope))
        return G * slope

    return H, backward
