"""Solution to write_pair_norm (lesson 6).

Centre the rows, C = H - mean row, then rescale: Z = C / r, with r² = Σ C² / n + 0.01.
"""

import numpy as np


def pair_norm(H):
    n = len(H)
    C = H - H.mean(axis=0)  # (n, d)
    r = np.sqrt((C**2).sum() / n + 0.01)

    def backward(dZ):
        dr = -(dZ * C).sum() / r**2
        dC = dZ / r + dr * C / (n * r)  # directly, and through r
        return dC - dC.mean(axis=0)  # centring is a symmetric matrix, so it is its own transpose

    return C / r, backward
