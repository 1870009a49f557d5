"""Solution to debug_shared_weights (lesson 14).

H ← ((1 - alpha) P H + alpha H0) M, `steps` times from H0, with the same M in every layer.
"""

import numpy as np


def shared_weights(H0, M, *, P, alpha, steps):
    H, Ss = H0, []
    for _ in range(steps):
        Ss.append((1 - alpha) * (P @ H) + alpha * H0)  # (n, d)
        H = Ss[-1] @ M

    def backward(dH):
        dH0, dM = np.zeros_like(H0), np.zeros_like(M)
        for S in reversed(Ss):
            dM += S.T @ dH  # every layer used M, so their gradients add up
            dS = dH @ M.T
            dH0 += alpha * dS
            dH = (1 - alpha) * (P.T @ dS)
        return dH0 + dH, dM

    return H, backward
