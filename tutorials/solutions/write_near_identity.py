"""Solution to write_near_identity (lesson 11).

Z = X (I + V_1) (I + V_2) ... (I + V_K).
"""

import numpy as np


def near_identity(X, Vs):
    Ms, Hs = np.eye(X.shape[1]) + Vs, [X]
    for M in Ms:
        Hs.append(Hs[-1] @ M)  # (n, d)

    def backward(dZ):
        dH, dVs = dZ, np.zeros_like(Ms)
        for l in reversed(range(len(Ms))):
            dVs[l] = Hs[l].T @ dH  # Hs[l] holds the factors on the left, and dH those on the right
            dH = dH @ Ms[l].T
        return dH, dVs

    return Hs[-1], backward
