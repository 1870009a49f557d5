"""Write the backward pass.

ratio = lead / noise at each node, as a function of the filter F, with two classes.

sign is 1 at the nodes of class 0, and -1 at those of class 1. F is used twice. To test your answer,
note that scaling a row of F changes nothing, so each row of dF is at right angles to that row of F.
"""

import numpy as np


def signal_to_noise(F, *, sign):
    lead = sign * (F @ sign)  # (n,)
    noise = np.linalg.norm(F, axis=1)  # (n,)

    def backward(dratio):
        raise NotImplementedError  # return dF

    return lead / noise, backward


# For the marker
LESSON = 7


def inputs(case):
    n = case.n + 1
    return {"F": 0.5 + case.normal(n, n) ** 2, "sign": (-1.0) ** np.arange(n)}
