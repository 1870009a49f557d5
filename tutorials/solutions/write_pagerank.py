"""Solution to write_pagerank (lesson 9).

Z = alpha (I - (1 - alpha) P)⁻¹ H0, by solving a linear system.
"""

import numpy as np


def pagerank(H0, *, P, alpha):
    M = np.eye(len(H0)) - (1 - alpha) * P.toarray()  # (n, n)

    def backward(dZ):
        return alpha * np.linalg.solve(M.T, dZ)  # rule 8: (M⁻¹)ᵀ = (Mᵀ)⁻¹

    return alpha * np.linalg.solve(M, H0), backward
