"""Find the bug.

H = 1 / (1 + exp(-Z)).

The numbers that this returns are right, yet it would spoil any model with a skip connection.
"""

import numpy as np


def sigmoid(Z):
    H = 1 / (1 + np.exp(-Z))  # (n, d)

    def backward(dH):
        dH *= H * (1 - H)
        return dH

    return H, backward


# For the marker
LESSON = 4
MISTAKE = "mutation"


def inputs(case):
    return {"Z": case.normal(case.n, case.d)}
