"""Solution to debug_gcnii_star (lesson 10).

Z = (1 - alpha) P H M1 + alpha H0 M2, with Mi = (1 - beta) I + beta Wi.
"""

import numpy as np


def gcnii_star(H, H0, W1, W2, *, P, alpha, beta):
    I = np.eye(len(W1))
    M1, M2 = (1 - beta) * I + beta * W1, (1 - beta) * I + beta * W2  # (d, d) each
    S1, S2 = (1 - alpha) * (P @ H), alpha * H0  # (n, d) each

    def backward(dZ):
        dH = (1 - alpha) * (P.T @ dZ @ M1.T)
        dH0 = alpha * (dZ @ M2.T)  # M2 is square, so no shape error warns of a lost transpose
        return dH, dH0, beta * (S1.T @ dZ), beta * (S2.T @ dZ)

    return S1 @ M1 + S2 @ M2, backward
