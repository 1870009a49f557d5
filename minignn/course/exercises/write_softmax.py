"""Write the backward pass.

S[i, j] = exp(Z[i, j]) / Σ_c exp(Z[i, c]).

Z[i, j] moves every entry of row i, so this is not an entry-by-entry function. Show first that
∂S[i, c] / ∂Z[i, j] is S[i, c] (1 - S[i, j]) if c = j, and -S[i, c] S[i, j] otherwise.
"""

import numpy as np


def softmax(Z):
    E = np.exp(Z - Z.max(axis=1, keepdims=True))
    S = E / E.sum(axis=1, keepdims=True)  # (n, k)

    def backward(dS):
        raise NotImplementedError  # return dZ

    return S, backward


# For the marker
LESSON = 2


def inputs(case):
    return {"Z": case.normal(case.n, case.k + 1)}
