"""How good a set of logits is."""

from collections.abc import Sequence

import numpy as np

from minignn.arrays import Backward, Dense, Indices
from minignn.engine import binary_cross_entropy, softmax_cross_entropy


def accuracy(logits: Dense, labels: Dense) -> float:
    """The share of rows whose largest logit is at the label."""
    return float((logits.argmax(axis=1) == labels).mean())


def micro_f1(logits: Dense, labels: Dense) -> float:
    """2 TP / (2 TP + FP + FN), counted over every (node, label) pair."""
    predicted, actual = logits > 0, labels == 1
    positives = np.count_nonzero(predicted) + np.count_nonzero(actual)
    return float(2 * np.count_nonzero(predicted & actual) / positives) if positives else 1.0


def score(logits: Dense, labels: Dense) -> float:
    """Accuracy for (n,) labels, and micro-F1 for (n, k)."""
    return accuracy(logits, labels) if labels.ndim == 1 else micro_f1(logits, labels)


def confusion(predicted: Indices, labels: Indices, n_classes: int) -> Indices:
    """(k, k): entry [i, j] counts the nodes of class i that were given class j."""
    counts = np.bincount(labels * n_classes + predicted, minlength=n_classes**2)
    return counts.reshape(n_classes, n_classes)


def recalls(counts: Indices) -> Dense:
    """From a confusion matrix, the share of each class that was found; NaN if it has no nodes."""
    sizes = counts.sum(axis=1)
    return np.asarray(counts.diagonal() / np.where(sizes > 0, sizes, np.nan))


def macro_f1(counts: Indices) -> float:
    """From a confusion matrix, the mean F1 of the classes that occur or are predicted."""
    totals = counts.sum(axis=0) + counts.sum(axis=1)  # 2 TP + FP + FN
    return float(np.mean(2 * counts.diagonal()[totals > 0] / totals[totals > 0]))


def cross_entropy(logits: Dense, *, labels: Dense, nodes: Indices) -> tuple[Dense, Backward]:
    """The softmax loss for (n,) labels, and the binary one for (n, k)."""
    loss = softmax_cross_entropy if labels.ndim == 1 else binary_cross_entropy
    return loss(logits, labels=labels, nodes=nodes)


def mean_and_sd(scores: Sequence[float]) -> tuple[float, float]:
    """The mean and the sample standard deviation, which is 0 for a single score."""
    return float(np.mean(scores)), float(np.std(scores, ddof=1)) if len(scores) > 1 else 0.0


def summarise_scores(scores: Sequence[float]) -> str:
    """In percent, as "82.0 ± 2.0 (3 runs)"."""
    mean, sd = mean_and_sd(scores)
    if len(scores) == 1:
        return f"{100 * mean:.1f} (1 run)"
    return f"{100 * mean:.1f} ± {100 * sd:.1f} ({len(scores)} runs)"
