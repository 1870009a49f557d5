from contextlib import suppress
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from minignn import InputError
from minignn.analysis import effective_resistance, resistance, rewire, solvers, spectral_gap
from minignn.datasets import generators, load
from minignn.errors import Diverged
from minignn.gradcheck.strategies import seeds
from minignn.graph import from_edges


def by_the_definition(A):
    """Every R_ij of a connected graph, from the pseudo-inverse."""
    G = np.linalg.pinv(np.diag(A.sum(axis=1)) - A.toarray(), rcond=1e-12, hermitian=True)
    return G.diagonal()[:, None] + G.diagonal() - 2 * G


def weighted_graph(rng, n, extra):
    edges = np.vstack([np.argwhere(generators.path(n)), rng.integers(n, size=(extra, 2))])
    return from_edges(edges, n, weights=10 ** rng.uniform(-1, 1, len(edges)))


@pytest.mark.parametrize(
    ("A", "pair", "R"),
    [
        (generators.path(2), (0, 1), 1),
        (generators.path(20_000), (0, 19_999), 19_999),
        (generators.cycle(6), (0, 3), 1.5),
        (load("karate").adjacency, (0, 33), 0.253802),
        (1e-9 * generators.cycle(6), (4, 1), 1.5e9),
    ],
)
def test_known_resistances(A, pair, R):
    assert effective_resistance(A, [pair]) == pytest.approx([R], rel=2e-6)


def test_each_component_is_a_circuit_of_its_own():
    A = from_edges([(0, 2), (2, 4), (1, 3)], 6)
    pairs = [(0, 1), (4, 0), (1, 3), (5, 5), (5, 0), (2, 2)]
    assert effective_resistance(A, pairs) == pytest.approx([np.inf, 2, 1, 0, np.inf, 0])
    assert effective_resistance(A, []).shape == (0,)


@pytest.mark.parametrize("break_even", [1, 8_000], ids=["iterative", "direct"])
def test_both_solvers_meet_the_definition(break_even, rng, monkeypatch):
    monkeypatch.setattr(resistance, "BREAK_EVEN", break_even)
    monkeypatch.setattr(resistance, "BLOCK", 1_000)
    A, pairs = weighted_graph(rng, 200, 800), rng.integers(200, size=(12, 2))
    expected = by_the_definition(A)[tuple(pairs.T)]
    assert effective_resistance(A, pairs) == pytest.approx(expected, rel=1e-7)


def in_fractions(A, i, j):
    """R_ij exactly: remove each other node in turn, joining its neighbours (star to mesh)."""
    C = np.vectorize(Fraction, otypes=[object])(A.toarray())
    for k in set(range(len(C))) - {i, j}:
        C[k, k] = 0
        C = C + np.outer(C[k], C[k]) / C[k].sum()
        C[k] = C[:, k] = 0
    return float(1 / C[i, j])


@pytest.mark.parametrize("solver", [solvers.direct_solver, solvers.iterative_solver])
@given(seeds, st.integers(0, 20), st.sampled_from([1e-200, 1, 1e200]))
def test_a_resistance_is_right_or_refused_in_any_units(solver, seed, spread, units):
    rng = np.random.default_rng(seed)
    edges = np.vstack([np.argwhere(generators.path(7)), rng.integers(7, size=(3, 2))])
    A = from_edges(edges, 7, weights=10 ** rng.uniform(-spread, 0, len(edges)))
    i, j = rng.permutation(7)[:2]
    with pytest.MonkeyPatch.context() as patch, suppress(*[Diverged] * (spread > 6)):
        patch.setattr(resistance, "_quicker_solver", lambda *_: solver)
        (R,) = effective_resistance(units * A, [(i, j)])
        assert R * units == pytest.approx(in_fractions(A, i, j), rel=3e-6)


def two_far_clusters():
    points = np.random.default_rng(0).standard_normal(20) + np.repeat([0, 14], 10)
    return np.exp(-(np.subtract.outer(points, points) ** 2) / 2)


@pytest.mark.parametrize(
    "A", [from_edges([(0, 1), (1, 2), (2, 3)], 4, weights=[1, 1e-17, 1]), two_far_clusters()]
)
def test_an_edge_that_is_lost_in_the_degrees_rounding_is_refused(A):
    for solve in partial(effective_resistance, pairs=[(2, 3), (0, 3)]), partial(rewire, edges=1):
        with pytest.raises(InputError, match="too uneven"):
            solve(A)


def test_one_faint_edge_to_a_leaf_is_no_trouble():
    A = from_edges([(0, 1), (1, 2), (2, 3)], 4, weights=[1e-17, 1, 1])
    assert effective_resistance(A, [(2, 3), (0, 3)]) == pytest.approx([1, 1e17])


def test_conjugate_gradients_that_stop_short_are_refused(rng, monkeypatch):
    monkeypatch.setattr(solvers, "cg", partial(solvers.cg, maxiter=2))
    M = sp.csr_array(sp.csgraph.laplacian(weighted_graph(rng, 200, 800)) + sp.eye_array(200))
    with pytest.raises(Diverged):
        solvers.iterative_solver(M)(rng.random(200))


def test_a_large_graph_with_64_bit_indices_and_a_long_tail():
    """SciPy's graph routines refuse such indices before version 1.17."""
    rng, tail = np.random.default_rng(0), np.arange(1_999, 2_200)
    edges = np.vstack([rng.integers(2_000, size=(8_000, 2)), np.c_[tail[:-1], tail[1:]]])
    A = from_edges(edges, 2_200)
    wide = A.copy()
    wide.indices, wide.indptr = A.indices.astype(np.int64), A.indptr.astype(np.int64)
    assert effective_resistance(wide, [(1_999, 2_199)]) == pytest.approx([200])
    assert spectral_gap(wide) == pytest.approx(spectral_gap(A))


def test_a_few_pairs_never_wait_for_large_factors():
    for n in (2_000, 8_000, 9_000):
        A = generators.block_model(n, degree=6).adjacency
        assert resistance._quicker_solver(A, solves=2) is solvers.iterative_solver


def test_the_resistances_of_the_edges_add_up_to_one_less_than_the_nodes():
    """Foster's theorem."""
    A = generators.grid(9, 7)
    assert effective_resistance(A, np.argwhere(sp.triu(A))).sum() == pytest.approx(62)


@pytest.mark.parametrize("pairs", [[0, 1], [(0, 3)], [(-1, 0)], [(0.0, 1.0)]])
def test_bad_pairs_are_refused(pairs):
    with pytest.raises(InputError, match="pair"):
        effective_resistance(generators.path(3), pairs)


def test_rewiring_matches_solving_afresh_after_each_edge(rng):
    A = weighted_graph(rng, 30, 10)
    expected = A.toarray()
    for _ in range(8):
        R = by_the_definition(sp.csr_array(expected)) * (expected == 0)
        i, j = np.unravel_index(R.argmax(), R.shape)
        expected[i, j] = expected[j, i] = np.median(A.data)
    assert np.array_equal(rewire(A, 8).toarray(), expected)


def test_each_component_gets_its_own_edges_while_it_has_room():
    parts = [generators.path(n) for n in (6, 3, 2, 1)]
    A = sp.block_diag(parts, format="csr")
    assert np.argwhere(sp.triu(rewire(A, 1) - A)).tolist() == [[0, 5], [6, 8]]
    assert rewire(A, 100).sum(axis=1).tolist() == [5] * 6 + [2] * 3 + [1, 1, 0]
    assert (rewire(A, 0) != A).nnz == 0


def test_rewiring_relieves_a_barbells_bottleneck():
    A = generators.barbell(6, 3)
    ((i, j),) = np.argwhere(sp.triu(rewire(A, 1) - A))
    assert i < 6 and j >= 9
    assert spectral_gap(rewire(A, 1)) > 3 * spectral_gap(A)


def test_a_directed_or_huge_graph_is_refused():
    with pytest.raises(InputError, match="undirected"):
        effective_resistance(sp.triu(generators.path(3)), [(0, 2)])
    with pytest.raises(InputError, match="up to 5,000 nodes"):
        rewire(generators.path(5_001), 1)
