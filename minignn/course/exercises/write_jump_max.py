"""Write the backward pass.

Z = max(H, P H), entry by entry: each feature picks its own depth.

H is (n, d). At a tie the gradient may go to either side, but only once.
"""

import numpy as np


def jump_max(H, *, P):
    PH = P @ H  # (n, d)

    def backward(dZ):
        raise NotImplementedError  # return dH

    return np.maximum(H, PH), backward


# For the marker
LESSON = 18


def inputs(case):
    return {"H": case.normal(case.n, case.d), "P": case.P}
