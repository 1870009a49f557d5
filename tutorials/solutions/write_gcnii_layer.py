"""Solution to write_gcnii_layer (lesson 10).

The layer is relu(((1 - alpha) P H + alpha H0) ((1 - beta) I + beta W)).
"""

import numpy as np


def gcnii_layer(H, H0, W, *, P, alpha, beta):
    S = (1 - alpha) * (P @ H) + alpha * H0  # (n, d)
    M = (1 - beta) * np.eye(len(W)) + beta * W  # (d, d)
    Z = S @ M

    def backward(dout):
        dZ = dout * (Z > 0)
        dS, dM = dZ @ M.T, S.T @ dZ
        return (1 - alpha) * (P.T @ dS), alpha * dS, beta * dM

    return np.maximum(Z, 0), backward
