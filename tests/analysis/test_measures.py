import numpy as np
import pytest
from hypothesis import given

from minignn import InputError, analysis
from minignn.gradcheck.strategies import graphs
from minignn.graph import propagation_matrix


def test_the_energy_of_a_spreading_impulse(path_graph):
    P, e0 = propagation_matrix(path_graph).toarray(), np.array([1.0, 0, 0])
    signals = [np.linalg.matrix_power(P, k) @ e0 for k in (0, 1, 100)]
    energies = [analysis.dirichlet_energy(h, path_graph) for h in signals]
    assert energies == pytest.approx([0.5, 0.069444, 0], abs=1e-6)
    assert analysis.dirichlet_energy(np.ones(3), path_graph) > 0.03  # the limit is not constant


@given(graphs(directed=False))
def test_the_energy_is_the_trace(A):
    H = np.random.default_rng(0).standard_normal((A.shape[0], 3))
    expected = np.trace(H.T @ (analysis.laplacian(A) @ H))
    assert analysis.dirichlet_energy(H, A) == pytest.approx(expected)
    assert analysis.rayleigh_quotient(H, A) == pytest.approx(expected / (H**2).sum())


def test_the_energy_keeps_its_precision_beside_the_limit(path_graph):
    h = np.sqrt([2, 3, 2]) + 1e-10 * np.array([1, 0, 0])
    assert analysis.dirichlet_energy(h, path_graph) / 1e-20 == pytest.approx(0.5, rel=1e-4)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_ranks_and_the_quotient_ignore_scale(path_graph, scale):
    H = scale * np.diag([3.0, 1, 0])
    assert analysis.numerical_rank(H) == pytest.approx(10 / 9)
    assert analysis.effective_rank(H) == pytest.approx(0.75**-0.75 * 0.25**-0.25)
    assert analysis.rayleigh_quotient(H, path_graph) == pytest.approx((9 / 2 + 2 / 3) / 10)


def test_an_embedding_of_zeros(path_graph):
    H = np.zeros((3, 2))
    assert analysis.numerical_rank(H) == analysis.effective_rank(H) == 0
    assert np.isnan(analysis.rayleigh_quotient(H, path_graph))


@pytest.mark.parametrize("H", [np.ones((4, 2)), np.ones((3, 2, 2)), np.full((3, 2), np.nan)])
def test_an_unusable_embedding_is_refused(path_graph, H):
    with pytest.raises(InputError, match="3 nodes|NaN"):
        analysis.dirichlet_energy(H, path_graph)
