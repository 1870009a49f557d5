"""Write the backward pass.

Z = (P ⊙ S) H, with S = sigmoid(H Hᵀ): an edge counts for more when its ends agree.

H is (n, d), and it is used three times. Name every intermediate value, and go back one at a time.
"""

import numpy as np


def attention(H, *, P):
    P = P.toarray()
    S = 1 / (1 + np.exp(-H @ H.T))  # (n, n)
    Q = P * S

    def backward(dZ):
        raise NotImplementedError  # return dH

    return Q @ H, backward


# For the marker
LESSON = 20


def inputs(case):
    return {"H": case.normal(case.n, case.d), "P": case.P}
