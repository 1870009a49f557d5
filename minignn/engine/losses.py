"""Losses on a subset of the nodes. `nodes` lists distinct rows; the others get no gradient."""

import numpy as np

from minignn.arrays import Backward, Dense, Indices
from minignn.engine.activations import sigmoid
from minignn.engine.fast import row_maxima, rows_at
from minignn.entries import as_floats, as_selection
from minignn.errors import InputError, require_shapes


def softmax(Z: Dense) -> Dense:
    """Each row of logits as probabilities. It returns no `backward`: the loss's covers it."""
    Z = as_floats(Z)
    require_shapes("nk", Z=Z)
    return np.exp(_log_softmax(Z))


def _log_softmax(Z: Dense) -> Dense:
    Z = Z - row_maxima(Z)  # the same probabilities, and exp cannot overflow
    return Z - np.log(np.exp(Z).sum(axis=1, keepdims=True))


def softmax_cross_entropy(
    logits: Dense, *, labels: Indices, nodes: Indices
) -> tuple[Dense, Backward]:
    """loss = -(Σ_i Y_i · log p_i) / m, with p_i = softmax(logits_i).

    The loss is low when the true classes get high probabilities.
    Softmax turns node i's `logits` into a probability for each class. The sum is over the m `nodes`
    whose class is known. Y_i has a 1 at the class that `labels` gives node i, and 0 elsewhere. A
    label of -1 means none.
    """
    logits, labels = as_floats(logits), np.asarray(labels)
    require_shapes("nk, n", logits=logits, labels=labels)
    nodes, y = _labelled(nodes, labels, largest=logits.shape[1] - 1)
    log_p = _log_softmax(rows_at(logits, nodes))  # (m, k)
    m = len(log_p)
    true_class = np.arange(m), _as_classes(y)  # one entry of each row

    def backward(dloss: float = 1.0) -> Dense:
        """dlogits_i = (p_i - Y_i) / m: the predicted probabilities, less the true ones.

        p_i is the softmax of node i's `logits`, and Y_i has a 1 at its class in `labels`. Only the
        m labelled `nodes` get a gradient. The backward pass starts here, from `dloss` = 1.
        """
        error = np.exp(log_p)  # softmax - one-hot
        error[true_class] -= 1
        dlogits = np.zeros(logits.shape, logits.dtype)  # (n, k)
        dlogits[nodes] = error * (float(dloss) / m)
        return dlogits

    return -log_p[true_class].mean(), backward


def binary_cross_entropy(logits: Dense, *, labels: Dense, nodes: Indices) -> tuple[Dense, Backward]:
    """loss = mean(-y log p - (1 - y) log(1 - p)), with p = sigmoid(logits).

    Each class is a question of its own: y is the 0 or 1 in `labels`, and p is the predicted chance
    of a 1. The mean is over the labelled `nodes` and all the classes.
    """
    logits, labels = as_floats(logits, labels)
    require_shapes("n*, n*", logits=logits, labels=labels)
    nodes, Y = _labelled(nodes, labels, largest=1)
    Z, Y = logits[nodes], Y.astype(logits.dtype, copy=False)  # (m, k)
    softplus = np.maximum(Z, 0) + np.log1p(np.exp(-np.abs(Z)))  # log(1 + exp(Z)), without overflow

    def backward(dloss: float = 1.0) -> Dense:
        """dlogits = (p - y) / (m k): the predicted chances, less the true answers.

        p is the sigmoid of the `logits`, and y is in `labels`. There are k classes, and only the m
        labelled `nodes` get a gradient. The backward pass starts from `dloss` = 1.
        """
        p, _ = sigmoid(Z)
        dlogits = np.zeros_like(logits)  # (n, k)
        dlogits[nodes] = (p - Y) * (float(dloss) / Z.size)
        return dlogits

    return (softplus - Y * Z).mean(), backward


def _labelled(nodes: Indices, labels: Dense, *, largest: int) -> tuple[Indices, Dense]:
    """The numbers of the `nodes`, and their labels, which must be from 0 to `largest`."""
    nodes = as_selection(nodes, len(labels))
    if np.count_nonzero(np.bincount(nodes)) < max(len(nodes), 1):  # a repeat would lose gradient
        raise InputError("the loss needs one or more labelled nodes, each listed once")
    chosen = labels[nodes]
    if chosen.dtype.kind not in "biuf" or not 0 <= chosen.min() <= chosen.max() <= largest:
        raise InputError(f"the loss needs nodes that are labelled, from 0 to {largest}")
    return nodes, chosen


def _as_classes(labels: Dense) -> Indices:
    if labels.dtype.kind == "f" and (labels % 1).any():
        raise InputError("the labels must be whole numbers, one class for each node")
    return labels.astype(np.intp, copy=False)
