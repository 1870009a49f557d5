"""Find the bug.

H ← (1 - alpha) P H + alpha H0, `steps` times from H = H0.
"""

import numpy as np


def appnp(H0, *, P, alpha, steps):
    H = H0
    for _ in range(steps):
        H = (1 - alpha) * (P @ H) + alpha * H0  # (n, d)

    def backward(dH):
        dH0 = np.zeros_like(H0)
        for _ in range(steps):
            dH0 = alpha * dH
            dH = (1 - alpha) * (P.T @ dH)
        return dH0 + dH

    return H, backward


# For the marker
LESSON = 9
MISTAKE = "term"


def inputs(case):
    return {
        "H0": case.normal(case.n, case.d),
        "P": case.P,
        "alpha": case.alpha,
        "steps": case.steps,
    }
