"""The graphs that the explorer offers. They are small, so that every node can be seen."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from minignn.analysis import components
from minignn.analysis.layout import layout
from minignn.arrays import Dense, Indices, Sparse
from minignn.datasets import Dataset, Split, generators, load, per_class_split, stratified_split
from minignn.experiments.figures.subgraph import Part, connected_part
from minignn.graph import is_symmetric, symmetrise

MAX_NODES = 300
ROW_LENGTH = 3  # of a user's features, as a root mean square over the nodes
NOISY = "Features are a noisy sign of the class."
DISTANCE = 5  # from a class to its label, on the long paths


class Drawn(NamedTuple):
    """A data set, where its nodes go on the page, and the node whose signal is followed."""

    data: Dataset
    positions: Dense  # (n, 2)
    source: int
    about: str


def built_in_graphs() -> list[Drawn]:
    karate = load("karate")
    karate = replace(karate, name="karate club", splits=[_testing_on_the_rest(karate.splits[0])])
    about = "A club that split in two. Features say only which node is which."
    return [
        Drawn(karate, layout(karate.adjacency), 16, about),
        _barbell(),
        _grid(),
        _blocks("homophilous blocks", 0.9, "Homophilous: neighbours tend to share a class."),
        _blocks("mixed blocks", 0.5, "Mixed: about half of a node's neighbours share its class."),
        _blocks("heterophilous blocks", 0.1, "Heterophilous: neighbours tend to differ in class."),
        _long_paths(),
    ]


def _testing_on_the_rest(split: Split, name: str = "") -> Split:
    return Split(split.train, split.val[:0], np.union1d(split.val, split.test), name)


def _barbell(clique: int = 12, bridge: int = 4) -> Drawn:
    A = generators.barbell(clique, bridge)
    angles = 2 * np.pi * np.arange(1, clique + 1) / clique  # the last node faces the bridge
    left = np.column_stack([np.cos(angles) - 2, np.sin(angles)])
    bar = np.column_stack([np.linspace(-1, 1, bridge + 2)[1:-1], np.zeros(bridge)])
    positions = np.vstack([left, bar, -left[::-1]])
    labels = (positions[:, 0] > 0).astype(int)
    about = f"Two fully connected groups, joined by a thin bridge. {NOISY}"
    return Drawn(_with_noisy_features("barbell", A, labels), positions, clique, about)


def _grid(rows: int = 7, columns: int = 9) -> Drawn:
    row, column = np.divmod(np.arange(rows * columns), columns)
    data = _with_noisy_features("grid", generators.grid(rows, columns), 3 * column // columns)
    about = f"A grid whose classes are three stripes. {NOISY}"
    return Drawn(data, np.column_stack([column, row]), rows * columns // 2, about)


def _blocks(name: str, homophily: float, meaning: str, n: int = 72, classes: int = 3) -> Drawn:
    blocks = generators.block_model(n, classes, degree=6, homophily=homophily)
    # Each class is a spiral of evenly spaced nodes, and the spirals stand in a ring.
    place, labels = np.divmod(np.arange(n), classes)
    spirals = np.sqrt((place + 0.5) * classes / n) * np.exp(2.4j * place)
    points = spirals + 1.5j * np.exp(2j * np.pi * labels / classes)
    about = f"Three classes, with random edges. {meaning} {NOISY}"
    data = _with_noisy_features(name, blocks.adjacency, labels)
    return Drawn(data, np.column_stack([points.real, points.imag]), _typical(data), about)


def _long_paths(copies: int = 36, rows: int = 12) -> Drawn:
    data = generators.transfer(DISTANCE, copies=copies)
    train, test = np.split(np.flatnonzero(data.labelled), [6])
    data = replace(data, name="long paths", splits=[Split(train, train[:0], test)])
    copy, place = np.divmod(np.arange(data.n_nodes), DISTANCE + 1)
    column, row = np.divmod(copy, rows)
    about = (
        "Only the left end of each path is labelled. Its class is written in the features of the "
        f"right end, {DISTANCE} hops away, and all other features are 0. Paths of one class are "
        "alike, so scores move in thirds."
    )
    return Drawn(data, np.column_stack([place + (DISTANCE + 2) * column, -row]), DISTANCE, about)


def _with_noisy_features(name: str, A: Sparse, labels: Indices) -> Dataset:
    """Eight features of noise, with the one that bears the node's class number raised by 2."""
    X = np.random.default_rng(0).standard_normal((len(labels), 8)) + 2 * np.eye(8)[labels]
    split = per_class_split(labels, per_class=5, val=0, test=len(labels))
    return Dataset(A, X, labels, [split], name=name)


def _typical(data: Dataset) -> int:
    """A node with the median number of neighbours."""
    return int(np.argsort(np.diff(data.adjacency.indptr), kind="stable")[data.n_nodes // 2])


def _drawable_part(data: Dataset) -> Part:
    """The largest component, cut down if it must be, and as many other whole ones as fit."""
    A, nodes = symmetrise(data.adjacency), connected_part(data, MAX_NODES).nodes
    others, labelled = components(A)[1:], data.labelled
    np.random.default_rng(0).shuffle(others)  # a file may list one class after another
    for component in sorted(others, key=lambda component: not labelled[component].any()):
        if len(nodes) + len(component) <= MAX_NODES:
            nodes = np.union1d(nodes, component)
    name = data.name if is_symmetric(data.adjacency) else f"undirected {data.name}"
    return Part(nodes, A[nodes][:, nodes], f"part of {name}" if len(nodes) < data.n_nodes else name)


def users_graph(data: Dataset) -> Drawn:
    """As much of `data` as can be drawn. Without classes to learn, it has no split."""
    nodes, A, name = _drawable_part(data)
    X = sp.csr_array(data.features[nodes])
    X = X[:, np.union1d(X.indices, [0])]  # features that are 0 throughout would only cost time
    # A short training barely moves from small features, so scale them as the built-in ones are.
    X = X * (ROW_LENGTH * len(nodes) ** 0.5 / (float(np.linalg.norm(X.data.astype(float))) or 1))
    labels = np.full(len(nodes), -1) if data.is_multilabel else data.labels[nodes]
    is_whole = len(nodes) == data.n_nodes
    own = [split for split in data.splits if is_whole and split.test.size]
    split = own[0] if own else _testing_on_the_rest(stratified_split(labels), "seeded 60/40 split")
    can_train = len(np.unique(labels[labels >= 0])) > 1 and split.test.size

    about = "" if is_whole else f"Only {len(nodes)} of its {data.n_nodes:,} nodes are used. "
    if can_train:
        about += f"Scores are on the {split.name}."
    else:
        about += "Nothing is trained: these nodes have too few labels, or several each."
    part = Dataset(
        A,
        X,
        labels,
        # With no validation nodes, `fit` keeps the last epoch. A few would often choose the first.
        [replace(split, val=split.val[:0])] if can_train else [],
        node_ids=[data.node_ids[node] for node in nodes],
        class_names=() if data.is_multilabel else data.class_names,
        name=name,
    )
    return Drawn(part, layout(A), _typical(part), about)
