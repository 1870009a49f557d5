import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from minignn import InputError, datasets, graph
from minignn.gradcheck.strategies import graphs, seeds

S = 1 / np.sqrt(6)
ONE_EDGE = [[0.5, 0.5, 0], [0.5, 0.5, 0], [0, 0, 1]]


def P_of(edges, n):
    return graph.propagation_matrix(graph.from_edges(edges, n)).toarray()


def test_known_propagation_matrices():
    assert_allclose(P_of([(0, 1), (1, 2)], 3), [[1 / 2, S, 0], [S, 1 / 3, S], [0, S, 1 / 2]])
    assert_allclose(P_of([(0, 1)], 3), ONE_EDGE)
    assert_allclose(P_of([], 3), np.eye(3))


def test_every_node_gets_exactly_one_loop():
    assert_allclose(P_of([(0, 0), (0, 1)], 2), 0.5)
    assert_allclose(graph.propagation_matrix([[5, 1], [1, 0]]).toarray(), 0.5)


def test_karate_is_unweighted():
    P = graph.propagation_matrix(datasets.load("karate").adjacency).toarray()
    assert P[0, 0] == pytest.approx(1 / 17)
    assert np.linalg.eigvalsh(P)[-2] == pytest.approx(0.896142, abs=1e-6)


@given(graphs())
def test_operators_match_the_dense_formulas_and_leave_A_alone(A):
    before = A.toarray()
    loops = before + np.eye(len(before))
    d = loops.sum(axis=1)
    assert_allclose(graph.propagation_matrix(A).toarray(), loops / np.sqrt(np.outer(d, d)))
    assert_allclose(graph.random_walk_matrix(A).toarray(), loops / d[:, None])
    assert_array_equal(A.toarray(), before)


@pytest.mark.parametrize("weight", [-0.75, np.nan, np.inf])
def test_a_bad_weight_is_refused_naming_the_edge(weight):
    with pytest.raises(InputError, match=r"edge \(1, 2\)"):
        graph.from_edges([(0, 1), (1, 2)], 3, weights=[1, weight])
    with pytest.raises(InputError, match=r"edge \(1, 2\)"):
        graph.propagation_matrix(sp.coo_array(([1, weight], ([0, 1], [1, 2])), (3, 3)))


def test_bad_shapes_and_nodes_are_refused():
    with pytest.raises(InputError, match="node 3"):
        graph.from_edges([(0, 3)], 3)
    with pytest.raises(InputError, match="square"):
        graph.propagation_matrix(np.ones((2, 3)))


def test_a_repeated_edge_keeps_its_largest_weight():
    edges, weights = [(0, 1), (1, 0), (0, 1)], [1, 2, 3]
    assert_array_equal(graph.from_edges(edges, 2, weights=weights).toarray(), [[0, 3], [3, 0]])
    directed = graph.from_edges(edges, 2, weights=weights, directed=True)
    assert_array_equal(directed.toarray(), [[0, 3], [2, 0]])


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(1, 5)), min_size=1))
def test_any_list_of_edges_gives_each_pair_its_largest_weight_or_else_one(edges):
    expected = np.zeros((4, 4))
    for i, j, weight in edges:
        expected[i, j] = max(expected[i, j], weight) * (i != j)
    pairs, weights = np.array(edges)[:, :2], np.array(edges)[:, 2]
    weighted = graph.from_edges(pairs, 4, weights=weights, directed=True)
    assert_array_equal(weighted.toarray(), expected)
    assert_array_equal(graph.from_edges(pairs, 4, directed=True).toarray(), expected > 0)


def test_drop_edges_renormalises_what_is_left(path_graph, rng):
    def P(rate):
        return graph.propagation_matrix(graph.drop_edges(path_graph, rate, rng)).toarray()

    assert_allclose(P(0), graph.propagation_matrix(path_graph).toarray())
    assert_allclose(P(1), np.eye(3))
    halves = [P(0.5) for _ in range(20)]
    without_1_2 = [np.allclose(half, ONE_EDGE) for half in halves]
    without_0_1 = [np.allclose(half, np.flip(ONE_EDGE)) for half in halves]
    assert any(without_1_2) and any(without_0_1) and all(np.logical_xor(without_1_2, without_0_1))


@given(graphs(), st.floats(0, 1), seeds)
def test_drop_edges_removes_its_share_with_both_directions_together(A, rate, seed):
    whole, left = A.toarray(), graph.drop_edges(A, rate, np.random.default_rng(seed)).toarray()
    survives = (left + left.T) > 0
    assert_array_equal(left, whole * survives)
    assert abs(survives.sum() - (1 - rate) * ((whole + whole.T) > 0).sum()) / 2 <= 1


@given(graphs(), st.integers(0, 4))
def test_within_hops_matches_a_matrix_power(A, hops):
    power = np.linalg.matrix_power(A.toarray() + np.eye(A.shape[0]), hops)
    assert_array_equal(graph.within_hops(A, [0], hops), np.flatnonzero(power[0]))


def test_a_million_nodes_need_nothing_dense(rng):
    A = graph.from_edges([(0, 999_999), (5, 6)], 1_000_000)
    assert graph.propagation_matrix(graph.drop_edges(A, 0.5, rng)).nnz == 1_000_002
