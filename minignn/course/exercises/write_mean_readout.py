"""Write the backward pass.

G[g] is the mean of the rows H[i] for which piece[i] is g: one row for each graph.

H is (n, d) and G is (graphs, d). The graphs differ in size.
"""

import numpy as np


def mean_readout(H, *, piece):
    sizes = np.bincount(piece).astype(H.dtype)[:, None]  # (graphs, 1)
    sums = np.zeros((len(sizes), H.shape[1]), H.dtype)
    np.add.at(sums, piece, H)

    def backward(dG):
        raise NotImplementedError  # return dH

    return sums / sizes, backward


# For the marker
LESSON = 21


def inputs(case):
    piece = np.sqrt(np.arange(case.n)).astype(int)  # graphs of 1, 3, 5, ... nodes
    return {"H": case.normal(case.n, case.d), "piece": piece}
