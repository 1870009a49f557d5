"""Write the backward pass.

Z = alpha (I - (1 - alpha) P)⁻¹ H0, by solving a linear system.

Do it with one more solve, and no inverse.
"""

import numpy as np


def pagerank(H0, *, P, alpha):
    M = np.eye(len(H0)) - (1 - alpha) * P.toarray()  # (n, n)

    def backward(dZ):
        raise NotImplementedError  # return dH0

    return alpha * np.linalg.solve(M, H0), backward


# For the marker
LESSON = 9


def inputs(case):
    return {"H0": case.normal(case.n, case.d), "P": case.P, "alpha": case.alpha}
