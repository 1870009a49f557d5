"""Write the backward pass.

H ← tanh(P H) + gamma (H - the H before), `steps` times from H0, keeping only the last two.

H0 is (n, d), and gamma is at least ½. Store no layers: find each from the two that follow it.
"""

import numpy as np


def reversible(H0, *, P, gamma, steps):
    last, before_last = H0, H0
    for _ in range(steps):
        last, before_last = np.tanh(P @ last) + gamma * (last - before_last), last  # (n, d)

    def backward(dH):
        raise NotImplementedError  # return dH0

    return last, backward


# For the marker
LESSON = 15


def inputs(case):
    return {
        "H0": case.normal(case.n, case.d),
        "P": case.P,
        "gamma": (1 + case.beta) / 2,
        "steps": case.steps,
    }
