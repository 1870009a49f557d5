"""Solution to debug_sigmoid (lesson 4).

H = 1 / (1 + exp(-Z)).
"""

import numpy as np


def sigmoid(Z):
    H = 1 / (1 + np.exp(-Z))  # (n, d)

    def backward(dH):
        return dH * H * (1 - H)  # a new array: the caller may still need dH

    return H, backward
