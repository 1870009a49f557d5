"""Write the backward pass.

Z[i] is the sum of p[e] H[senders[e]] over the edges e into node i, where p[e] is w[e] divided by
the total of w over those edges: a weighted mean of the neighbours.

w is (edges,) and positive, and H is (n, d). Each w[e] is used twice: on top, and in a total.
"""

import numpy as np


def edge_shares(w, H, *, senders, receivers):
    totals = np.zeros(len(H), w.dtype)
    np.add.at(totals, receivers, w)
    p = w / totals[receivers]  # (edges,)
    Z = np.zeros_like(H)
    np.add.at(Z, receivers, p[:, None] * H[senders])

    def backward(dZ):
        raise NotImplementedError  # return dw, dH

    return Z, backward


# For the marker
LESSON = 21


def inputs(case):
    receivers, senders = case.P.nonzero()
    w, H = 0.5 + np.abs(case.normal(case.P.nnz)), case.normal(case.n, case.d)
    return {"w": w, "H": H, "senders": senders, "receivers": receivers}
