"""Find the bug.

The objective is the number ½ ‖X Bᵀ - Y‖² + lam ‖X‖₁.
"""

import numpy as np


def lasso(X, B, Y, *, lam):
    R = X @ B.T - Y  # (n, k)

    def backward(dloss):
        dR = dloss * R
        dX = dR @ B
        return dX, dR.T @ X, -dR

    return 0.5 * (R**2).sum() + lam * np.abs(X).sum(), backward


# For the marker
LESSON = 13
MISTAKE = "term"


def inputs(case):
    return {
        "X": case.normal(case.n, case.d),
        "B": case.normal(case.k, case.d),
        "Y": case.normal(case.n, case.k),
        "lam": case.beta,
    }
