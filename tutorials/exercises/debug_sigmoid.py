"""Find the bug (lesson 11).

H = 1 / (1 + exp(-Z)).

The numbers that this returns are right, yet it would spoil any model with a skip connection.

Mark it with: python tutorials/mark.py debug_sigmoid
"""

import numpy as np


def sigmoid(Z):
    H = 1 / (1 + np.exp(-Z))  # (n, d)

    def backward(dH):
        dH *= H * (1 - H)
        return dH

    return H, backward
