import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

from minignn import InputError, analysis
from minignn.datasets import generators
from minignn.graph import from_edges


def test_homophily_skips_unlabelled_nodes():
    A = generators.path(4)
    assert analysis.homophily(A, np.array([0, 0, 1, -1])) == 0.5
    assert analysis.homophily(A, np.array([[1, 1], [1, 0], [1, 0], [-1, -1]])) == 0.75
    assert np.isnan(analysis.homophily(A, np.full(4, -1)))


def test_degree_bins_double():
    A = from_edges([(0, 1), (0, 2), (0, 3), (0, 4), (1, 2), (1, 3)], 6)  # degrees 4 3 2 2 1 0
    correct = np.array([True, True, False, False, False, True])
    low, nodes, accuracy = analysis.accuracy_by_degree(correct, A)
    assert (low.tolist(), nodes.tolist()) == ([0, 1, 2, 4], [1, 1, 3, 1])
    assert_allclose(accuracy, [1, 0, 1 / 3, 1])
    for given in (correct, correct[[1, 2]]):
        assert analysis.accuracy_by_degree(given, A, [1, 2]).accuracy.tolist() == [0.5]
    with pytest.raises(InputError, match="entries"):
        analysis.accuracy_by_degree(correct[:3], A, [1, 2])


def test_the_silhouette_of_points_on_a_line():
    points, labels = np.array([0.0, 1, 4, 9]), np.array([0, 0, 1, -1])
    assert analysis.silhouette(points, labels) == pytest.approx((3 / 4 + 2 / 3 + 0) / 3)
    assert analysis.silhouette(np.zeros(4), labels) == 0


def test_the_principal_plane_keeps_a_flat_clouds_shape(rng):
    H = rng.standard_normal((20, 2)) @ rng.standard_normal((2, 5))
    points = analysis.principal_plane(1e-200 * H)
    assert_allclose(pdist(points) / pdist(points).max(), pdist(H) / pdist(H).max())
    assert np.abs(points).max() == 1
    assert analysis.principal_plane(H[:, :1]).shape == (20, 2)


def test_the_principal_plane_is_centred_with_its_long_tail_to_the_right():
    for sign in (1, -1):
        H = sign * np.array([[0.0, 0], [1, 1], [1, -1], [10, 0]])
        points = analysis.principal_plane(H)
        assert_allclose(points[:, 0], [-1, -0.8, -0.8, 1])
        assert_allclose(np.abs(points[:, 1]), [0, 0.2, 0.2, 0], atol=1e-12)


def test_the_silhouette_of_odd_classes(monkeypatch):
    assert np.isnan(analysis.silhouette(np.arange(3.0), np.zeros(3, int)))
    points, labels = np.array([0.0, 1, 2, 6, 8]), np.array([0, 0, 0, 5, 5])
    expected = np.mean([5.5 / 7, 5 / 6, 3.5 / 5, 3 / 5, 5 / 7])
    monkeypatch.setattr(analysis.classes, "MAX_SILHOUETTE", 5)
    assert analysis.silhouette(points, labels) == pytest.approx(expected)
    with pytest.raises(InputError, match="sample"):
        analysis.silhouette(np.arange(6.0), np.arange(6) % 2)
