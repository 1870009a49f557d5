"""Train a changed model, and decide whether its score differs by more than the noise."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import entr

from minignn.arrays import Dense, Indices
from minignn.datasets import Dataset
from minignn.experiments import Job, sweep
from minignn.models import Model
from minignn.tools.diagnosis.changes import Change
from minignn.tools.diagnosis.settings import Settings
from minignn.training import Run, node_outputs
from minignn.training.scores import score

LEAST_GAIN = 0.04  # a smaller difference is a matter of tuning, and not a fault


@dataclass(frozen=True, eq=False)
class Trial:
    """One change, trained with one seed or two. A run that diverged scores 0."""

    change: Change
    model: Model = field(repr=False)
    marks: Dense = field(repr=False)  # (seeds, validation nodes); see `node_marks`
    classes: Indices = field(repr=False)  # of the validation nodes
    train_score: float = 0.0  # of the first seed, like the next two
    learnt: float = 0.0  # how far training got, from 0 at a constant answer to 1 at a perfect fit
    diverged: bool = False

    @property
    def name(self) -> str:
        return self.change.name

    @property
    def settings(self) -> Settings:
        return self.change.settings

    @property
    def val_scores(self) -> list[float]:
        """One for each seed."""
        return [float(row.mean()) for row in self.marks]

    @property
    def val_score(self) -> float:
        return float(self.marks.mean())

    def margin(self, other: "Trial") -> float:
        """The least gain over `other` that counts: LEAST_GAIN, two nodes, and two standard errors.

        Both are scored on the same nodes, so the error comes from the nodes where they differ.
        The size of each class is given, so only the variation within a class is noise.
        """
        differences = self.marks.mean(axis=0) - other.marks.mean(axis=0)
        _, class_of, sizes = np.unique(self.classes, return_inverse=True, return_counts=True)
        residuals = differences - (np.bincount(class_of, differences) / sizes)[class_of]
        n = len(residuals)
        variance = residuals @ residuals / max(n - len(sizes), 1)
        return max(LEAST_GAIN, 2 / n, 2 * math.sqrt(variance / n))

    def beats(self, other: "Trial") -> bool:
        """Whether the mean gain is above the margin, and half of it holds for any two seeds."""
        margin, least_gain = self.margin(other), min(self.val_scores) - max(other.val_scores)
        return self.val_score - other.val_score > margin and least_gain > margin / 2

    def with_seed_of(self, other: "Trial") -> "Trial":
        return replace(self, marks=np.vstack([self.marks, other.marks]))


def train(
    plans: list[tuple[Change, Model]], data: Dataset, seed: int, workers: int | None, progress: bool
) -> list[Trial]:
    """Apply each change to its model, and train them side by side."""
    jobs = [Job(*change.apply(model, data), seed, measures=(outcome,)) for change, model in plans]
    records = sweep(jobs, workers=workers, progress=progress)
    return [
        trial_of(change, job.model, data, record["measures"].get("outcome"))
        for (change, _), job, record in zip(plans, jobs, records, strict=True)
    ]


def trial_of(
    change: Change, model: Model, data: Dataset, result: tuple[Dense, float, float] | None
) -> Trial:
    """From a run's `outcome`, or from None if it diverged."""
    val = data.splits[0].val
    classes = np.zeros(len(val), int) if data.is_multilabel else data.labels[val]
    if result is None:
        return Trial(change, model, np.zeros((1, len(val))), classes, diverged=True)
    marks, train_score, learnt = result
    return Trial(change, model, marks, classes, train_score, learnt)


def outcome(run: Run, data: Dataset) -> tuple[Dense, float, float]:
    """A run's marks, its training score, and how much it learnt."""
    nodes = data.splits[0]
    logits = node_outputs(run.model, run.params, data)[nodes.val]
    # Early stopping can restore weights from before any fitting, and dropout holds the loss up.
    # Each hides progress from only one of the two measures, so take the better.
    labels = data.labels[nodes.train]
    by_score = skill(run.train_score, score(constant_logits(data, nodes.train), labels))
    least_loss = min(epoch.train_loss for epoch in run.history)
    by_loss = 1 - least_loss / max(_prior_loss(labels), 1e-9)
    return node_marks(logits, data.labels[nodes.val]), run.train_score, max(by_score, by_loss, 0)


def node_marks(logits: Dense, labels: Dense) -> Dense:
    """A (1, n) mark for each node, whose mean is the score and whose spread gives its error.

    For accuracy it is 1 or 0. Micro-F1 is a ratio of sums, so there it is the node's first-order
    effect on that ratio.
    """
    if labels.ndim == 1:
        return (logits.argmax(axis=1) == labels)[None].astype(float)
    predicted, actual, f1 = logits > 0, labels == 1, score(logits, labels)
    hits, positives = (predicted & actual).sum(axis=1), predicted.sum(axis=1) + actual.sum(axis=1)
    return (f1 + (2 * hits - f1 * positives) / (positives.mean() or 1))[None]


def constant_logits(data: Dataset, nodes: Indices) -> Dense:
    """The best answer for `nodes` that is the same for them all. Its score is called chance."""
    labels, shape = data.labels[nodes], (len(nodes), data.n_classes)
    if not data.is_multilabel:
        return np.broadcast_to(np.bincount(labels, minlength=data.n_classes), shape)
    share = labels.mean(axis=0)  # the best fixed answer is the commonest few labels
    answers = [np.broadcast_to(share >= least, shape) for least in np.unique(share)]
    return max(answers, key=lambda answer: score(answer, labels))


def skill(value: float, by_chance: float) -> float:
    """A score on a scale from 0 at chance to 1 at 100%."""
    return (value - by_chance) / (1 - by_chance) if by_chance < 1 else value


def _prior_loss(labels: Dense) -> float:
    """The loss of a model that has learnt only how common each class is: the labels' entropy."""
    if labels.ndim == 1:
        return float(entr(np.bincount(labels) / len(labels)).sum())
    share = labels.mean(axis=0)
    return float((entr(share) + entr(1 - share)).mean())
