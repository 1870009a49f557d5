"""Solution to write_reversible (lesson 15).

H ← tanh(P H) + gamma (H - the H before), `steps` times from H0, keeping only the last two.
"""

import numpy as np


def reversible(H0, *, P, gamma, steps):
    last, before_last = H0, H0
    for _ in range(steps):
        last, before_last = np.tanh(P @ last) + gamma * (last - before_last), last  # (n, d)

    def backward(dH):
        H_next, H, d_after = last, before_last, 0
        for _ in range(steps):
            F = np.tanh(P @ H)
            dH, d_after = P.T @ (dH * (1 - F**2)) + gamma * (dH - d_after), dH
            H_next, H = H, H + (F - H_next) / gamma  # the layer's rule, solved for the H before
        return dH - gamma * d_after

    return last, backward
