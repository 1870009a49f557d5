"""Solution to write_cross_entropy (lesson 3).

The loss is the mean, over the rows in `nodes`, of -log softmax(Z)[i, labels[i]].
"""

import numpy as np


def cross_entropy(Z, *, labels, nodes):
    E = np.exp(Z - Z.max(axis=1, keepdims=True))
    S = E / E.sum(axis=1, keepdims=True)  # (n, k)
    loss = -np.log(S[nodes, labels[nodes]]).mean()

    def backward(dloss):
        Y = np.eye(Z.shape[1])[labels]  # one-hot
        dZ = np.zeros_like(Z)  # rule 7: a row that was not read gets no gradient
        dZ[nodes] = dloss * (S - Y)[nodes] / len(nodes)
        return dZ

    return loss, backward
