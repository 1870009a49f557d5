"""Write the backward pass (lesson 2).

H = tanh(Z), entry by entry.

The slope of tanh at z is 1 - tanh(z)². The closure can see H, so there is nothing to recompute.

Mark it with: python tutorials/mark.py write_tanh
"""

import numpy as np


def tanh(Z):
    H = np.tanh(Z)  # (n, d)

    def backward(dH):
        raise NotImplementedError  # return dZ

    return H, backward
