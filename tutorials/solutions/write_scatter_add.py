"""Solution to write_scatter_add.

Z[i] is the sum of weights[e] M[e] over the edges e whose receiver is node i.
"""

import numpy as np


def scatter_add(M, weights, *, receivers, n):
    Z = np.zeros((n, M.shape[1]), M.dtype)
    np.add.at(Z, receivers, weights[:, None] * M)

    def backward(dZ):
        dweighted = dZ[receivers]  # the backward pass of a scatter-add is a gather
        return weights[:, None] * dweighted, np.sum(dweighted * M, axis=1)

    return Z, backward
