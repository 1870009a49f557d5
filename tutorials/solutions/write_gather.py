"""Solution to write_gather.

M[e] = H[senders[e]]: each edge e takes a copy of its sender's row.
"""

import numpy as np


def gather(H, *, senders):
    M = np.take(H, senders, axis=0)  # (edges, d)

    def backward(dM):
        dH = np.zeros_like(H)
        np.add.at(dH, senders, dM)  # dH[senders] += dM would keep only one edge of each sender
        return dH

    return M, backward
