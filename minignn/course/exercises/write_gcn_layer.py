"""Write the backward pass.

The layer is relu(P H W).

P is a sparse (n, n) constant that need not be symmetric. H is (n, d) and W is (d, k).
"""

import numpy as np


def gcn_layer(H, W, *, P):
    S = H @ W  # (n, k)
    Z = P @ S  # (n, k)

    def backward(dout):
        raise NotImplementedError  # return dH, dW

    return np.maximum(Z, 0), backward


# For the marker
LESSON = 3


def inputs(case):
    return {"H": case.normal(case.n, case.d), "W": case.normal(case.d, case.k), "P": case.P}
