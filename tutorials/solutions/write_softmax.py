"""Solution to write_softmax (lesson 2).

S[i, j] = exp(Z[i, j]) / Σ_c exp(Z[i, c]).
"""

import numpy as np


def softmax(Z):
    E = np.exp(Z - Z.max(axis=1, keepdims=True))
    S = E / E.sum(axis=1, keepdims=True)  # (n, k)

    def backward(dS):
        # dZ[i, j] = Σ_c dS[i, c] ∂S[i, c] / ∂Z[i, j] = S[i, j] (dS[i, j] - Σ_c dS[i, c] S[i, c])
        return S * (dS - (dS * S).sum(axis=1, keepdims=True))

    return S, backward
