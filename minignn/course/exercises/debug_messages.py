"""Find the bug.

Z[i] is the sum of H[j] over the edges along which a node j sends to node i.
"""

import numpy as np


def messages(H, *, senders, receivers):
    Z = np.zeros_like(H)
    np.add.at(Z, receivers, H[senders])

    def backward(dZ):
        dH = np.zeros_like(H)
        dH[senders] += dZ[receivers]
        return dH

    return Z, backward


# For the marker
LESSON = 20
MISTAKE = "term"


def inputs(case):
    receivers, senders = case.P.nonzero()
    return {"H": case.normal(case.n, case.d), "senders": senders, "receivers": receivers}
