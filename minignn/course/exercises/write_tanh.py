"""Write the backward pass.

H = tanh(Z), entry by entry.

The slope of tanh at z is 1 - tanh(z)². The closure can see H, so there is nothing to recompute.
"""

import numpy as np


def tanh(Z):
    H = np.tanh(Z)  # (n, d)

    def backward(dH):
        raise NotImplementedError  # return dZ

    return H, backward


# For the marker
LESSON = 2


def inputs(case):
    return {"Z": case.normal(case.n, case.d)}
