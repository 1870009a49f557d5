"""Write the backward pass (lesson 10).

Z = max(H, P H), entry by entry: each feature picks its own depth.

H is (n, d). At a tie the gradient may go to either side, but only once.

Mark it with: python tutorials/mark.py write_jump_max
"""

import numpy as np


def jump_max(H, *, P):
    PH = P @ H  # (n, d)

    def backward(dZ):
        raise NotImplementedError  # return dH

    return np.maximum(H, PH), backward
