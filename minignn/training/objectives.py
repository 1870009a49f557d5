"""What training minimises, and what early stopping watches."""

from collections.abc import Callable

import numpy as np

from minignn.arrays import Backward, Dense, Indices
from minignn.datasets import Dataset
from minignn.engine import softmax_cross_entropy
from minignn.models import Model
from minignn.training.results import Epoch
from minignn.training.scores import cross_entropy


def loss_function(model: Model) -> Callable[..., tuple[Dense, Backward]]:
    """Cross-entropy, balanced over the classes if the model asks for that."""
    return balanced_cross_entropy if getattr(model, "balance_classes", False) else cross_entropy


def balanced_cross_entropy(
    logits: Dense, *, labels: Indices, nodes: Indices
) -> tuple[Dense, Backward]:
    """The mean over the classes of each class's own mean cross-entropy."""
    groups = [nodes[labels[nodes] == label] for label in np.unique(labels[nodes])]
    losses, backs = [], []
    for group in groups:
        everyone = np.arange(len(group))
        loss, back = softmax_cross_entropy(logits[group], labels=labels[group], nodes=everyone)
        losses.append(loss)
        backs.append(back)

    def backward(dloss: float = 1.0) -> Dense:
        dlogits = np.zeros_like(logits)
        for group, back in zip(groups, backs, strict=True):
            dlogits[group] = back(dloss / len(groups))
        return dlogits

    return np.mean(losses, axis=0), backward


def stopping_error(model: Model, data: Dataset, epoch: Epoch) -> float:
    """The validation loss, or minus the score for multi-label data and with `stop_on_score`."""
    on_score = data.is_multilabel or getattr(model, "stop_on_score", False)
    return -epoch.val_score if on_score else epoch.val_loss
