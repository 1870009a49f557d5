"""Find the bug (lesson 3).

Zero each entry with probability `rate`, and scale up the rest so that the mean is unchanged.

Mark it with: python tutorials/mark.py debug_dropout
"""


def dropout(H, *, rate, rng):
    keep = rng.random(H.shape) >= rate
    Z = H * keep / (1 - rate)  # (n, d)

    def backward(dZ):
        return dZ * keep

    return Z, backward
