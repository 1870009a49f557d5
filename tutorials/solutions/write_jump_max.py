"""Solution to write_jump_max (lesson 17).

Z = max(H, P H), entry by entry: each feature picks its own depth.
"""

import numpy as np


def jump_max(H, *, P):
    PH = P @ H  # (n, d)

    def backward(dZ):
        stays = H >= PH  # the winner takes the gradient
        return dZ * stays + P.T @ (dZ * ~stays)

    return np.maximum(H, PH), backward
