"""What can be scored with no model at all. A model's score means little without these."""

import numpy as np

from minignn.arrays import Dense, Indices
from minignn.datasets import Dataset, Split, row_normalise
from minignn.training.scores import score

MOST_STEPS = 50


def majority(data: Dataset, split: Split) -> float:
    """The test score of giving every node the commonest label among the training nodes."""
    shares = _one_hot(data, split.train).mean(axis=0)
    return _score(np.tile(shares, (len(split.test), 1)), data.labels[split.test])


def label_propagation(data: Dataset, split: Split) -> float:
    """The test score of the graph alone (Zhu and Ghahramani 2002).

    In each step a node takes the mean of its neighbours' rows of F, and the training nodes are
    set back to their labels. The number of steps is chosen on the validation nodes.
    """
    walk = row_normalise(data.adjacency).astype(np.float32)  # D^-1 A
    Y = _one_hot(data, split.train)
    # The last column spreads a 1 from each training node, and so sums the votes that arrive.
    known = np.column_stack([Y, np.ones(len(Y), np.float32)])
    F, shares = np.zeros((data.n_nodes, known.shape[1]), np.float32), Y.mean(axis=0)

    def score_of(nodes: Indices) -> float:
        """A node that no label has reached gets the commonest one."""
        votes, total = F[nodes, :-1], F[nodes, -1:]
        beliefs = np.where(total > 0, votes / np.where(total > 0, total, 1), shares)
        return _score(beliefs, data.labels[nodes])

    scores = []
    for _ in range(MOST_STEPS):
        F[split.train] = known
        F = walk @ F
        scores.append((score_of(split.val), score_of(split.test)))
    # Of equally good numbers of steps, or with no validation nodes, the most reach furthest.
    return max(reversed(scores), key=lambda pair: np.nan_to_num(pair[0]))[1]


def _one_hot(data: Dataset, nodes: Indices) -> Dense:
    labels = data.labels[nodes]
    is_label = labels if data.is_multilabel else labels[:, None] == np.arange(data.n_classes)
    return is_label.astype(np.float32)


def _score(beliefs: Dense, labels: Dense) -> float:
    """With several labels, a node gets each one in which the belief is above a half."""
    return score(beliefs - 0.5, labels) if len(labels) else np.nan
