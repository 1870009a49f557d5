"""Arrays as they are typed at a prompt, with answers that are worked out by hand."""

import math

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.linalg import ArpackNoConvergence

from minignn import InputError, analysis, engine, graph
from minignn.analysis import eigensolver, spectral
from minignn.datasets import generators
from minignn.errors import Diverged, ShapeError
from minignn.gradcheck.strategies import graphs, seeds
from minignn.models import fastgcn, gat, ista, ppnp, sage
from minignn.models.shared.rows import as_distinct_rows

P = graph.propagation_matrix(generators.path(3))
H = np.array([[1], [2], [4]])
units = st.integers(-30, 30).map(lambda power: 10.0**power)


def test_integers():
    assert_allclose(engine.propagate(H, P=P)[0].ravel(), [1.3165, 2.7079, 2.8165], atol=1e-4)
    assert engine.soft_threshold(np.array([3, -2, 1]), 0.5)[0].tolist() == [2.5, -1.5, 0.5]
    assert engine.linear(H, np.ones((1, 1), np.float32))[0].dtype == np.float32


@pytest.mark.parametrize(("M", "total"), [(np.ones(3, bool), 3), (np.full(3, 100, np.uint8), 300)])
def test_a_sum_neither_saturates_nor_overflows(M, total):
    assert engine.scatter_add(M, receivers=[0, 0, 0], n=1)[0].tolist() == [total]


def unsorted():
    M = generators.path(5) @ generators.path(5)
    assert not M.has_sorted_indices
    return M


@pytest.mark.parametrize("normalise", [graph.normalise, graph.normalise_rows])
def test_sorting_a_result_leaves_the_argument_alone(normalise):
    M = unsorted()
    normalise(M).max()
    assert M.toarray()[1].tolist() == [0, 2, 0, 1, 0]


def test_an_edge_op_refuses_an_unsorted_operator_and_its_remedy_works():
    M = unsorted()
    with pytest.raises(InputError, match=r"P.sum_duplicates\(\)"):
        engine.propagate_edges(M.data, np.eye(5), P=M)
    M.sum_duplicates()
    assert_array_equal(engine.propagate_edges(M.data, np.eye(5), P=M)[0], M.toarray())


def test_a_node_whose_edges_are_all_off_gets_zeros():
    E = np.array([-np.inf, -np.inf, 0, -np.inf, 0, 1, 1])
    A, backward = engine.edge_softmax(E, P=P)
    assert A.tolist() == [0, 0, 0.5, 0, 0.5, 0.5, 0.5]
    assert backward(np.arange(7)).tolist() == [0, 0, -0.5, 0, 0.5, -0.25, 0.25]


def test_a_stored_zero_is_neither_attended_to_nor_sampled(rng):
    M = P.copy()
    M.setdiag(0)
    assert gat.attention(H, [[0, 0]], P=M)[0].ravel().tolist() == [2, 2.5, 2]
    assert sage.sample_neighbours(M, 1, rng).sum(axis=1) == pytest.approx([1, 1, 1])


def test_a_sample_of_a_matrix_of_zeros_is_zeros(rng):
    P_sample, columns = fastgcn.sample_columns(np.zeros((2, 3)), 2, rng)
    assert (P_sample @ H[columns]).tolist() == [[0], [0]]


def loss(labels, nodes):
    return engine.softmax_cross_entropy(np.eye(3, 2), labels=labels, nodes=nodes)[0]


def test_labels_and_nodes_in_any_form():
    expected = np.log(1 + np.e) - 0.5  # node 0 is wrong, and node 1 is right
    for labels in [1, 1, 0], [1.0, 1.0, 0.0], [True, True, False]:
        for nodes in (0, 1), range(2), slice(2), [True, True, False], {0, 1}:
            assert loss(labels, nodes) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: engine.normalise_edges([1, -2, 1, 1, 1, 1, 1], P=P), "negative"),
        (lambda: graph.normalise([[0, -1], [-1, 0]]), "negative"),
        (lambda: engine.normalise_edges(np.ones(6), P=sp.csr_array(np.ones((3, 2)))), r"\(n, n\)"),
        (lambda: engine.propagate_edges(P.data, H[:, 0], P=P), r"x\[:, None\]"),
        (lambda: engine.linear([1, 2], np.eye(2)), r"x\[None\]"),
        (lambda: engine.linear([[1, 2], [3]], np.eye(2)), "equal length"),
        (lambda: engine.initial_residual(H, H[:, 0], alpha=0.1), "same shape"),
        (lambda: engine.propagate(H, P=P, steps=-1), "steps"),
        (lambda: engine.dropout(H, rate=50, rng=np.random.default_rng(0)), "from 0 to 1"),
        (lambda: engine.dropout(H, rate=0.5, rng=0), "default_rng"),
        (lambda: engine.binary_cross_entropy(H, labels=[0, 1, 1], nodes=[0, 1]), "shape"),
        (lambda: engine.Adam({"b": H}, lr=1).step({"b": H}, {"b": H.T}), "same shape"),
        (lambda: loss([0, 1, 2], [2]), "from 0 to 1"),
        (lambda: loss([0, 0.5, 1], [1]), "whole"),
        (lambda: loss(np.eye(3, 2), [1]), "shape"),
        (lambda: loss([0, 1, 1], []), "one or more"),
        (lambda: loss([0, 1, 1], [3]), "from 0 to 2"),
        (lambda: as_distinct_rows([0, 0], 3), "twice"),
        (lambda: ppnp.pagerank(H, P=P, alpha=0), "inverted"),
        (lambda: ppnp.pagerank(H[:2], P=[[0, 2], [2, 0]], alpha=0.5), "inverted"),
        (lambda: ista.ista([1, np.nan], B=np.eye(2), lam=1), "finite"),
        (lambda: ista.ista([1, 1], B=np.zeros((2, 2)), lam=1), "not all 0"),
    ],
)
def test_the_rest_is_refused_in_one_line(call, words):
    with pytest.raises((InputError, ShapeError), match=words) as refusal:
        call()
    assert "\n" not in str(refusal.value)


def test_what_networkx_gives():
    nx = pytest.importorskip("networkx")
    G = nx.path_graph(3)
    for A in nx.adjacency_matrix(G), nx.to_numpy_array(G), graph.from_edges(G.edges, 3):
        assert_allclose(graph.propagation_matrix(A).toarray(), P.toarray())
        assert analysis.effective_resistance(A, G.edges) == pytest.approx([1, 1])
    with pytest.raises(InputError, match="to_scipy_sparse_array"):
        graph.propagation_matrix(G)


@given(seeds, units, units)
def test_the_lasso_in_other_units(seed, of_x, of_y):
    rng = np.random.default_rng(seed)
    B, y = rng.standard_normal((8, 3)), rng.standard_normal(8)
    x = ista.ista(of_y * y, B=B * of_y / of_x, lam=0.3 * of_y**2 / of_x)
    assert_allclose(x / of_x, ista.ista(y, B=B, lam=0.3), atol=1e-7)


@given(graphs(min_nodes=3, directed=False), units)
def test_a_graphs_solvers_in_other_units(A, unit):
    x, P = np.arange(A.shape[0]), graph.propagation_matrix(A)
    Z, _ = ppnp.pagerank(unit * x, P=P, alpha=0.1)
    assert_allclose(Z / unit, ppnp.pagerank(x, P=P, alpha=0.1)[0], atol=1e-12)
    values = analysis.spectrum(unit * A, loops=False)  # a loop's weight of 1 would have units
    assert_allclose(values, analysis.spectrum(A, loops=False), atol=1e-12)
    assert_allclose(analysis.rewire(unit * A, 1).toarray() / unit, analysis.rewire(A, 1).toarray())


def test_an_eigensolver_that_fails_says_so_in_one_line(monkeypatch):
    def eigsh(*arguments, **options):
        raise ArpackNoConvergence("no convergence", [], [])

    for module in (eigensolver, spectral):
        monkeypatch.setattr(module, "eigsh", eigsh)
    with pytest.raises(Diverged):
        analysis.spectral_gap(generators.path(400))
    with pytest.raises(Diverged):
        analysis.smoothing_rate(generators.cycle(3))


def test_labels_may_be_a_list_but_not_words():
    path = [[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0]]
    assert analysis.homophily(path, [0, 0, 1, 1]) == pytest.approx(2 / 3)
    with pytest.raises(InputError, match="whole numbers"):
        analysis.homophily(path, list("aabb"))


@pytest.mark.parametrize("response", [math.exp, lambda lam: 1 if lam < 1 else 0])
def test_a_response_that_takes_one_number_is_refused(response):
    with pytest.raises(InputError, match="array of eigenvalues"):
        analysis.apply_filter([1, 0], [[0, 1], [1, 0]], response)
