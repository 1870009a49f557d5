"""Write the backward pass.

M[e] = H[senders[e]]: each edge e takes a copy of its sender's row.

H is (n, d) and M is (edges, d). A node may send along many edges, or along none.
"""

import numpy as np


def gather(H, *, senders):
    M = np.take(H, senders, axis=0)  # (edges, d)

    def backward(dM):
        raise NotImplementedError  # return dH

    return M, backward


# For the marker
LESSON = 20


def inputs(case):
    return {"H": case.normal(case.n, case.d), "senders": case.P.nonzero()[1]}
