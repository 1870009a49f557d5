"""Write the backward pass.

Z = X (I + V_1) (I + V_2) ... (I + V_K).

X is (n, d). Vs is (K, d, d), and Vs[0] is V_1.
"""

import numpy as np


def near_identity(X, Vs):
    Ms, Hs = np.eye(X.shape[1]) + Vs, [X]
    for M in Ms:
        Hs.append(Hs[-1] @ M)  # (n, d)

    def backward(dZ):
        raise NotImplementedError  # return dX, dVs

    return Hs[-1], backward


# For the marker
LESSON = 11


def inputs(case):
    return {"X": case.normal(case.n, case.d), "Vs": case.normal(case.steps, case.d, case.d)}
