"""Write the backward pass.

H = sign(Z) max(|Z| - t², 0). The threshold is t², so that it cannot be negative.

Z is (n, d), and t is one number that all the entries share.
"""

import numpy as np


def soft_threshold(Z, t):
    H = np.sign(Z) * np.maximum(np.abs(Z) - t**2, 0)  # (n, d)

    def backward(dH):
        raise NotImplementedError  # return dZ, dt

    return H, backward


# For the marker
LESSON = 13


def inputs(case):
    # At t = 0 the two kinks meet and cancel, which no rule for a single kink gets right.
    return {"Z": case.normal(case.n, case.d), "t": np.asarray(case.normal() or 0.5)}
