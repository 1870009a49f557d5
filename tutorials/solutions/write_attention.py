"""Solution to write_attention (lesson 4).

Z = (P ⊙ S) H, with S = sigmoid(H Hᵀ): an edge counts for more when its ends agree.
"""

import numpy as np


def attention(H, *, P):
    P = P.toarray()
    S = 1 / (1 + np.exp(-H @ H.T))  # (n, n)
    Q = P * S

    def backward(dZ):
        dQ = dZ @ H.T
        dE = dQ * P * S * (1 - S)  # E = H Hᵀ
        return Q.T @ dZ + dE @ H + dE.T @ H  # one term for each use of H

    return Q @ H, backward
