"""Solution to debug_lasso (lesson 13).

The objective is the number ½ ‖X Bᵀ - Y‖² + lam ‖X‖₁.
"""

import numpy as np


def lasso(X, B, Y, *, lam):
    R = X @ B.T - Y  # (n, k)

    def backward(dloss):
        dR = dloss * R
        dX = dR @ B + dloss * lam * np.sign(X)  # X is in the penalty too
        return dX, dR.T @ X, -dR

    return 0.5 * (R**2).sum() + lam * np.abs(X).sum(), backward
