"""What `best-depth` and `degree` share: accuracy against depth, both measured and predicted."""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from minignn import analysis
from minignn.arrays import Dense, Indices, Sparse
from minignn.datasets import Dataset
from minignn.datasets.splits import Split
from minignn.errors import InputError
from minignn.models import SGC
from minignn.training import fit, node_outputs

DEPTHS = np.array([0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128])
POWERS = np.eye(DEPTHS[-1] + 1)[DEPTHS]  # the coefficients of P^K, for each of the depths
SPLITS, DRAWS = 5, 20


def class_scores(data: Dataset) -> list[tuple[Dense, Indices]]:
    """A logistic regression's (n, classes) scores and training nodes, for each of SPLITS splits.

    It never sees the graph. The first split is the data's own, and the rest have the same sizes.
    """
    if data.is_multilabel or not data.splits or len(np.unique(data.labels[data.labelled])) < 2:
        raise InputError(f"this figure needs two classes or more, one to a node, in {data.name}")
    own, rng, results = data.splits[0], np.random.default_rng(0), []
    for index in range(SPLITS):
        moved = within_classes(data.labels, rng) if index else np.arange(data.n_nodes)
        split = Split(moved[own.train], moved[own.val], moved[own.test])
        alone = replace(data, adjacency=0 * data.adjacency, splits=[split])
        run = fit(SGC(layers=1), alone, progress=False)
        results.append((node_outputs(run.model, run.params, alone).astype(float), split.train))
    return results


def within_classes(
    labels: Indices, rng: np.random.Generator, keep: Indices | None = None
) -> Indices:
    """A random order of the nodes that moves each within its class, except those to `keep`."""
    order = np.arange(len(labels))
    free = order.copy() if keep is None else np.setdiff1d(order, keep)
    for c in np.unique(labels):
        members = free[labels[free] == c]
        order[members] = rng.permutation(members)
    return order


def is_right(P: Sparse, Z: Dense, labels: Indices, train: Indices | None = None) -> Dense:
    """(depths, n): 1 where a node's largest entry of P^K Z is its class, and 0 where it is not.

    It is NaN at the nodes that are not scored: the unlabelled ones, and those in `train`.
    """
    right = []
    for K in range(DEPTHS[-1] + 1):
        if K in DEPTHS:
            right.append(np.where(labels >= 0, Z.argmax(axis=1) == labels, np.nan))
        Z = P @ Z
    scored = np.array(right)
    scored[:, [] if train is None else train] = np.nan
    return scored


def simulated(P: Sparse, labels: Indices, signal: float) -> Dense:
    """`is_right` for the formula's own features, signal Y + N: the mean over DRAWS draws of N."""
    Y, rng = labels[:, None] == np.arange(labels.max() + 1), np.random.default_rng(0)
    draws = (signal * Y + rng.standard_normal(Y.shape) for _ in range(DRAWS))
    return np.asarray(sum(is_right(P, X, labels) for X in draws)) / DRAWS


def fitted_signal(right: Dense, data: Dataset) -> float:
    """The signal at which the formula, with no steps, is right as often as the scored nodes are."""
    classes = np.arange(data.labels.max() + 1)
    scored = right[~np.isnan(right)]
    accuracy = scored.sum() / (scored.size + 1)  # a little under 100%, for a finite signal
    if accuracy <= 1 / len(classes):
        raise InputError(
            f"this figure needs features that beat chance with no graph; {data.name}'s do not"
        )

    def excess(signal: float) -> float:
        no_edges = np.eye(len(classes))
        chance = analysis.expected_accuracy(no_edges, classes, [1], signal=signal, nodes=0)
        return float(chance[0] - accuracy)

    return float(brentq(excess, -1, 20))


def at_most(nodes: Indices, count: int) -> Indices:
    """A seeded sample of the nodes, or all of them. The formula takes a walk from each one."""
    return np.sort(np.random.default_rng(0).permutation(nodes)[:count])


def short_name(data: Dataset) -> str:
    """Cora for planetoid-cora. A user's graph keeps its name."""
    is_named = not data.is_user_graph and " " not in data.name
    return data.name.split("-")[-1].capitalize() if is_named else data.name


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
