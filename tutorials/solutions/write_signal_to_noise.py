"""Solution to write_signal_to_noise (lesson 7).

ratio = lead / noise at each node, as a function of the filter F, with two classes.
"""

import numpy as np


def signal_to_noise(F, *, sign):
    lead = sign * (F @ sign)  # (n,)
    noise = np.linalg.norm(F, axis=1)  # (n,)

    def backward(dratio):
        dlead, dnoise = dratio / noise, -dratio * lead / noise**2
        # The gradient of a row's length is that row, divided by its length.
        return np.outer(dlead * sign, sign) + (dnoise / noise)[:, None] * F

    return lead / noise, backward
