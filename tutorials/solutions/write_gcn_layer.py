"""Solution to write_gcn_layer (lesson 3).

The layer is relu(P H W).
"""

import numpy as np


def gcn_layer(H, W, *, P):
    S = H @ W  # (n, k)
    Z = P @ S  # (n, k)

    def backward(dout):
        dZ = dout * (Z > 0)  # undo the three steps in reverse order
        dS = P.T @ dZ
        return dS @ W.T, H.T @ dS

    return np.maximum(Z, 0), backward
