"""Write the backward pass.

Z = gain ⊙ (H - mean) / sqrt(variance + 0.01) + shift, with a mean and a variance for each column.

H is (n, d), and gain and shift are (d,). Every row of H moves the mean and the variance.
"""

import numpy as np


def batch_norm(H, gain, shift):
    centred = H - H.mean(axis=0)  # (n, d)
    spread = np.sqrt(np.mean(centred**2, axis=0) + 0.01)  # (d,)
    N = centred / spread  # (n, d)

    def backward(dZ):
        raise NotImplementedError  # return dH, dgain, dshift

    return gain * N + shift, backward


# For the marker
LESSON = 8


def inputs(case):
    return {
        "H": case.normal(case.n, case.d),
        "gain": case.normal(case.d),
        "shift": case.normal(case.d),
    }
