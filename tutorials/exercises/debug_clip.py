"""Find the bug (lesson 2).

H is Z with every entry held between -1 and 1.

Mark it with: python tutorials/mark.py debug_clip
"""

import numpy as np


def clip(Z):
    H = np.clip(Z, -1, 1)  # (n, d)

    def backward(dH):
        return dH * (Z < 1)

    return H, backward
