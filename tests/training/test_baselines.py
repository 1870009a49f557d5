import numpy as np
import pytest

from minignn.datasets import Dataset, Split
from minignn.graph import from_edges
from minignn.training.baselines import label_propagation, majority
from minignn.training.scores import confusion, macro_f1, recalls


def dataset(edges, labels, train, val, test):
    split = Split(*(np.array(nodes, int) for nodes in (train, val, test)))
    data = Dataset(from_edges(edges, len(labels)), np.ones((len(labels), 1)), labels, [split])
    return data, data.splits[0]


def test_the_majority_is_that_of_the_training_nodes():
    assert majority(*dataset([(0, 1)], [0, 0, 1, 1, 1, 1, 0], [0, 1, 2], [], [3, 4, 5, 6])) == 0.25


def test_labels_spread_from_the_nearer_end_and_a_lone_node_gets_the_majority():
    path = [(i, i + 1) for i in range(7)]
    labels = [0, 0, 0, 0, 1, 1, 1, 1, 1, 1]
    assert label_propagation(*dataset(path, labels, [0, 7, 8], [], [1, 2, 3, 4, 5, 6, 9])) == 1


def test_only_training_labels_spread():
    edges = [(0, 2), (2, 3), (2, 4), (2, 5)]
    assert label_propagation(*dataset(edges, [0, 1, 1, 1, 1, 1], [0, 1], [3, 4], [2, 5])) == 0


def test_the_number_of_steps_is_chosen_on_validation():
    """Nodes 1 and 2 touch node 0, of class 0. Later steps bring more votes from class 1."""
    edges = [(0, 1), (0, 2), *((i, hub) for i in (1, 2) for hub in (3, 4, 5))]
    edges += [(hub, far) for hub in (3, 4, 5) for far in (6, 7)]
    labels = [0, 0, 0, -1, -1, -1, 1, 1]
    assert label_propagation(*dataset(edges, labels, [0, 6, 7], [1], [2])) == 1
    assert label_propagation(*dataset(edges, labels, [0, 6, 7], [], [2])) == 0


def test_recall_and_macro_f1():
    counts = confusion(np.array([0, 0, 1, 1, 2]), np.array([0, 0, 0, 1, 1]), 4)
    np.testing.assert_allclose(recalls(counts), [2 / 3, 1 / 2, np.nan, np.nan])
    assert macro_f1(counts) == pytest.approx((4 / 5 + 1 / 2 + 0) / 3)
