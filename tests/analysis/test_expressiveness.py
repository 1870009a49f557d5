import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from minignn import InputError, analysis
from minignn.datasets import generators
from minignn.gradcheck.strategies import graphs
from minignn.graph import propagation_matrix
from minignn.models import GCNII


@given(graphs(), st.lists(st.floats(-3, 3), min_size=1, max_size=6), st.floats(0.05, 0.95))
@example(generators.path(3), [0.0, 1.0], 0.1)  # L = I - P has a negative coefficient
@example(generators.path(3), [1.0, -2.0, 1.0], 0.1)  # P² has two that are zero
def test_gcnii_applies_any_polynomial(A, theta, alpha):
    P, n = propagation_matrix(A), A.shape[0]
    x, L = np.random.default_rng(0).standard_normal((n, 1)), np.eye(n) - P.toarray()
    expected = sum(t * np.linalg.matrix_power(L, k) @ x for k, t in enumerate(theta))
    model, params = analysis.polynomial_gcnii(theta, alpha=alpha)
    assert type(model) is GCNII
    assert model.layers == len(theta) + 1
    assert {name: W.shape for name, W in params.items()} == model.shapes(1, 1)
    assert_allclose(model.forward(params, x, P)[0], expected, atol=1e-10)


def test_the_usual_argument_would_divide_by_zero_or_lose_a_sign_to_the_relu(path_graph):
    assert analysis.in_powers_of_p([1, -2, 1]).tolist() == [0, 0, 1]
    assert analysis.in_powers_of_p([0, 1]).tolist() == [1, -1]
    # A layer ends in a ReLU, so one channel cannot hold L x even for x ≥ 0.
    assert (analysis.laplacian(path_graph) @ np.array([1, 0, 0])).min() < 0


@pytest.mark.parametrize(("theta", "alpha"), [([], 0.1), ([1], 0), ([1], 1)])
def test_what_the_construction_cannot_do_is_refused(theta, alpha):
    with pytest.raises(InputError, match="alpha"):
        analysis.polynomial_gcnii(theta, alpha=alpha)
