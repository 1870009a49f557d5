"""Write the backward pass.

Centre the rows, C = H - mean row, then rescale: Z = C / r, with r² = Σ C² / n + 0.01.

C reaches Z by two routes, one of them through r. Find dr, then dC, then dH.
"""

import numpy as np


def pair_norm(H):
    n = len(H)
    C = H - H.mean(axis=0)  # (n, d)
    r = np.sqrt((C**2).sum() / n + 0.01)

    def backward(dZ):
        raise NotImplementedError  # return dH

    return C / r, backward


# For the marker
LESSON = 8


def inputs(case):
    return {"H": case.normal(case.n, case.d)}
