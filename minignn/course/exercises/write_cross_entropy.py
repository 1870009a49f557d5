"""Write the backward pass.

The loss is the mean, over the rows in `nodes`, of -log softmax(Z)[i, labels[i]].

Z is (n, k). `labels` has a class for each of the n nodes, and `nodes` lists distinct rows.
"""

import numpy as np


def cross_entropy(Z, *, labels, nodes):
    E = np.exp(Z - Z.max(axis=1, keepdims=True))
    S = E / E.sum(axis=1, keepdims=True)  # (n, k)
    loss = -np.log(S[nodes, labels[nodes]]).mean()

    def backward(dloss):
        raise NotImplementedError  # return dZ

    return loss, backward


# For the marker
LESSON = 3


def inputs(case):
    return {
        "Z": case.normal(case.n, case.k + 1),
        "labels": case.rng.integers(case.k + 1, size=case.n),
        "nodes": np.sort(case.rng.permutation(case.n)[: case.n // 2 + 1]),
    }
