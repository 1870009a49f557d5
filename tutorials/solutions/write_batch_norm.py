"""Solution to write_batch_norm.

Z = gain ⊙ (H - mean) / sqrt(variance + 0.01) + shift, with a mean and a variance for each column.
"""

import numpy as np


def batch_norm(H, gain, shift):
    centred = H - H.mean(axis=0)  # (n, d)
    spread = np.sqrt(np.mean(centred**2, axis=0) + 0.01)  # (d,)
    N = centred / spread  # (n, d)

    def backward(dZ):
        dN = gain * dZ
        # Three paths lead back to H: directly, through the mean, and through the variance.
        dH = (dN - dN.mean(axis=0) - N * np.mean(dN * N, axis=0)) / spread
        return dH, np.sum(dZ * N, axis=0), dZ.sum(axis=0)

    return gain * N + shift, backward
