import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

from minignn import InputError, analysis
from minignn.datasets import Dataset, generators
from minignn.gradcheck.strategies import graphs, seeds
from minignn.graph import from_edges
from minignn.models import APPNP, GCN

STEPS = np.arange(21)


def signal(A, seed, *columns):
    return np.random.default_rng(seed).standard_normal((A.shape[0], *columns))


def errors(x, A):
    return analysis.lazy_walk(x, A, STEPS[-1]) - analysis.stationary(x, A)


def test_the_limit_on_the_path(path_graph):
    limit = np.array([2, np.sqrt(6), 2]) / 7
    assert_allclose(analysis.stationary([1, 0, 0], path_graph), limit)
    assert_allclose(analysis.lazy_walk([1, 0, 0], path_graph, 200)[-1], limit)


@given(graphs(directed=False, weighted=False), seeds)
def test_the_papers_bound_holds_without_weights(A, seed):
    x = signal(A, seed)
    assert (np.abs(errors(x, A)).max(axis=1) <= analysis.paper_bound(x, A, STEPS) + 1e-12).all()


@given(graphs(directed=False), seeds)
def test_the_sharp_bound_holds_on_any_undirected_graph(A, seed):
    x = signal(A, seed)
    assert (np.linalg.norm(errors(x, A), axis=1) <= analysis.sharp_bound(x, A, STEPS) + 1e-12).all()


def test_the_sharp_bound_is_attained():
    A = generators.barbell(4, 2)
    x = analysis.eigenpairs(A, 2)[1][:, 1]
    assert_allclose(np.linalg.norm(errors(x, A), axis=1), analysis.sharp_bound(x, A, STEPS))


def test_the_sum_of_a_signed_signal_is_no_bound(path_graph):
    x = np.array([1.0, 0, -1])
    error = analysis.node_errors(x, path_graph, 1).absolute.max()
    assert error == pytest.approx(0.75)
    assert x.sum() < error < analysis.paper_bound(x, path_graph, 1)


def test_the_papers_bound_fails_with_weights():
    A, x = from_edges([(0, 1)], 2, weights=[3]), np.array([1.0, 0])
    assert analysis.node_errors(x, A, 2).absolute.max() == pytest.approx(0.03125)
    assert (1 - analysis.spectral_gap(A) ** 2 / 2) ** 2 == pytest.approx(0.015625)
    with pytest.raises(InputError, match="sharp_bound"):
        analysis.paper_bound(x, A, 2)


def test_a_disconnected_graph_has_a_limit_for_each_component():
    A = from_edges([(0, 1), (2, 3)], 4)
    assert_allclose(analysis.stationary([1, 0, 0, 0], A), [0.5, 0.5, 0, 0])


def test_relative_error_is_absolute_error_over_root_degree(rng):
    degree, absolute, relative = analysis.node_errors(rng.random(9), generators.star(9), 3)
    assert degree.tolist() == [8] + [1] * 8
    limit_per_root = absolute / relative / np.sqrt(degree + 1)
    assert_allclose(limit_per_root, limit_per_root[0])


@given(graphs(directed=False), seeds)
def test_oono_and_suzukis_bound_holds_for_a_gcn(A, seed):
    X, model = signal(A, seed, 3), GCN(layers=5, hidden=3)
    params = model.init(3, 2, np.random.default_rng(seed), np.float64)
    distances = analysis.trace(model, Dataset(A, X, np.zeros(len(X))), params).measure("distance")
    bound = analysis.oono_suzuki_bound(X, A, list(params.values()))
    assert (distances <= bound[1:] + 1e-12).all()


def test_an_initial_residual_escapes_oono_and_suzukis_bound(path_graph):
    t = analysis.trace(APPNP(layers=20), Dataset(path_graph, np.eye(3), [0, 1, 0]))
    bound = analysis.oono_suzuki_bound(t.embeddings[0], path_graph, [np.eye(2)] * 20)
    assert t.measure("distance")[-1] > 1000 * bound[-1]


def test_the_papers_bound_on_the_path(path_graph):
    # The gap is 1/2, so each step multiplies ‖x‖₁ = 3 by 1 - (1/2)² / 2.
    bound = analysis.paper_bound(np.array([2.0, 0, -1]), path_graph, np.arange(3))
    assert_allclose(bound, [3, 3 * 7 / 8, 3 * 49 / 64])


def test_oono_and_suzukis_bound_is_attained(path_graph):
    x = np.array([[1.0], [0], [-1]])  # P x = x / 2
    bound = analysis.oono_suzuki_bound(x, path_graph, [np.array([[3.0]]), np.diag([0.5, 0.1])])
    assert_allclose(bound, np.sqrt(2) * np.array([1, 3 / 2, 3 / 8]))


def test_a_walk_of_no_steps_is_its_start(path_graph):
    assert analysis.lazy_walk([1, 0, 0], path_graph, 0).tolist() == [[1, 0, 0]]
