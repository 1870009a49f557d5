"""Solution to debug_clip (lesson 2).

H is Z with every entry held between -1 and 1.
"""

import numpy as np


def clip(Z):
    H = np.clip(Z, -1, 1)  # (n, d)

    def backward(dH):
        return dH * (np.abs(Z) < 1)  # the function is flat below -1 as well as above 1

    return H, backward
