"""Solution to debug_appnp (lesson 9).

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
            dH0 += alpha * dH  # rule 5: every step read H0, so add, and do not overwrite
            dH = (1 - alpha) * (P.T @ dH)
        return dH0 + dH

    return H, backward
