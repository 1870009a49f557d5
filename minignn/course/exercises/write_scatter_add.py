"""Write the backward pass.

Z[i] is the sum of weights[e] M[e] over the edges e whose receiver is node i.

M is (edges, d), weights is (edges,) and Z is (n, d).
"""

import numpy as np


def scatter_add(M, weights, *, receivers, n):
    Z = np.zeros((n, M.shape[1]), M.dtype)
    np.add.at(Z, receivers, weights[:, None] * M)

    def backward(dZ):
        raise NotImplementedError  # return dM, dweights

    return Z, backward


# For the marker
LESSON = 20


def inputs(case):
    receivers, edges = case.P.nonzero()[0], case.P.nnz
    M, weights = case.normal(edges, case.d), case.normal(edges)
    return {"M": M, "weights": weights, "receivers": receivers, "n": case.n}
