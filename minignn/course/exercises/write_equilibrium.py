"""Write the backward pass.

H = tanh(a P H + X), solved for H by repeating that layer. The number a is a constant.

X and H are (n, d). Keep no layer but the last: solve G = dH + Jᵀ G, in 80 steps.
"""

import numpy as np


def equilibrium(X, *, P, a):
    H = np.zeros_like(X)
    for _ in range(80):
        H = np.tanh(a * (P @ H) + X)  # (n, d)

    def backward(dH):
        raise NotImplementedError  # return dX

    return H, backward


# For the marker
LESSON = 16


def inputs(case):
    return {"X": case.normal(case.n, case.d), "P": case.P, "a": case.alpha}
