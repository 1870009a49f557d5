"""Write the backward pass.

The layer is relu(((1 - alpha) P H + alpha H0) ((1 - beta) I + beta W)).

H and H0 are (n, d), and W is (d, d).
"""

import numpy as np


def gcnii_layer(H, H0, W, *, P, alpha, beta):
    S = (1 - alpha) * (P @ H) + alpha * H0  # (n, d)
    M = (1 - beta) * np.eye(len(W)) + beta * W  # (d, d)
    Z = S @ M

    def backward(dout):
        raise NotImplementedError  # return dH, dH0, dW

    return np.maximum(Z, 0), backward


# For the marker
LESSON = 10


def inputs(case):
    return {
        "H": case.normal(case.n, case.d),
        "H0": case.normal(case.n, case.d),
        "W": case.normal(case.d, case.d),
        "P": case.P,
        "alpha": case.alpha,
        "beta": case.beta,
    }
