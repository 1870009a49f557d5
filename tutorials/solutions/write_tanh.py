"""Solution to write_tanh (lesson 2).

H = tanh(Z), entry by entry.
"""

import numpy as np


def tanh(Z):
    H = np.tanh(Z)  # (n, d)

    def backward(dH):
        return dH * (1 - H**2)  # rule 4: multiply by the slope

    return H, backward
