"""Graphs made to order: adjacency matrices of simple shapes, and a block model to train on."""

import numpy as np

from minignn.arrays import Indices, Sparse
from minignn.datasets.dataset import Dataset
from minignn.datasets.splits import stratified_split
from minignn.errors import InputError, require_count
from minignn.graph import from_edges


def _joined(n: int, *ends: tuple[Indices, Indices]) -> Sparse:
    """The graph with an edge from each entry of one array to the same entry of its partner."""
    return from_edges(np.vstack([np.column_stack([i.ravel(), j.ravel()]) for i, j in ends]), n)


def path(n: int) -> Sparse:
    """0 - 1 - ... - (n - 1)."""
    require_count("n", n)
    return grid(1, n)


def cycle(n: int) -> Sparse:
    """A path whose ends are joined."""
    require_count("n", n, least=3)
    return _joined(n, (np.arange(n), np.roll(np.arange(n), 1)))


def grid(rows: int, columns: int) -> Sparse:
    """A rectangular lattice, numbered row by row."""
    require_count("rows", rows)
    require_count("columns", columns)
    node = np.arange(rows * columns).reshape(rows, columns)
    return _joined(node.size, (node[:, :-1], node[:, 1:]), (node[:-1], node[1:]))


def star(n: int) -> Sparse:
    """Node 0 joined to each of the n - 1 others."""
    require_count("n", n)
    return _joined(n, (np.zeros(n - 1, int), np.arange(1, n)))


def barbell(clique: int, bridge: int = 0) -> Sparse:
    """Two complete graphs of `clique` nodes, joined by a path through `bridge` more nodes."""
    require_count("clique", clique, least=2)
    require_count("bridge", bridge, least=0)
    second = clique + bridge  # the second clique's first node
    i, j = np.triu_indices(clique, 1)
    bar = np.arange(clique - 1, second)
    return _joined(second + clique, (i, j), (i + second, j + second), (bar, bar + 1))


def block_model(
    n: int = 600,
    classes: int = 3,
    *,
    degree: float = 10,
    homophily: float = 0.8,
    features: int = 16,
    signal: float = 1.5,
    seed: int = 0,
) -> Dataset:
    """A stochastic block model, in which node i has class i mod `classes`.

    Each of n degree / 2 random edges stays inside a class with probability `homophily`; repeats
    merge, so a dense graph has a few less. A node's features are standard normal noise about its
    class's mean, a random vector of length `signal`.
    """
    require_count("classes", classes, least=2)
    require_count("n", n, least=2 * classes)
    require_count("features", features)
    require_count("seed", seed, least=0)
    if not (0 <= homophily <= 1 and 0 <= degree < n):
        raise InputError(f"homophily must be from 0 to 1, and degree from 0 to {n - 1}")
    rng = np.random.default_rng(seed)
    labels, m = np.arange(n) % classes, round(n * degree / 2)

    # Draw the edges themselves: a coin for every pair of nodes would take time n².
    sources = rng.integers(n, size=m)
    shift = np.where(rng.random(m) < homophily, 0, rng.integers(1, classes, size=m))
    target_class = (labels[sources] + shift) % classes
    targets = target_class + classes * rng.integers(np.bincount(labels)[target_class])

    means = rng.standard_normal((classes, features))
    means *= signal / np.linalg.norm(means, axis=1, keepdims=True)
    X = (means[labels] + rng.standard_normal((n, features))).astype(np.float32)
    splits = [stratified_split(labels, seed)]
    return Dataset(_joined(n, (sources, targets)), X, labels, splits, name="block model")
