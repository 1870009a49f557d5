from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minignn import InputError, check_gradients
from minignn.analysis import deep_linear
from minignn.datasets import generators
from minignn.graph import propagation_matrix

depths, widths, seeds = st.integers(1, 8), st.integers(1, 4), st.integers(0, 2**32 - 1)
radii = st.floats(0, 0.95)


def problem(K, d, rho, seed):
    """K layers that are each exactly rho from the identity, some features, and a target."""
    rng = np.random.default_rng(seed)
    Vs = rng.standard_normal((K, d, d))
    Vs *= rho / np.linalg.norm(Vs, 2, axis=(1, 2), keepdims=True)
    return np.eye(d) + Vs, rng.standard_normal((d + 2, d)), rng.standard_normal((d, d))


def squared_gradient(Ms, **constants):
    return np.sum(deep_linear.product_loss(Ms, **constants)[1]() ** 2)


@given(depths, widths, st.floats(0, 2), seeds)
def test_the_loss_is_the_squared_error_and_its_gradient_is_right(K, d, rho, seed):
    Ms, X, T = problem(K, d, rho, seed)
    constants = {"Sigma": X.T @ X, "T": T}
    loss, _ = deep_linear.product_loss(Ms, **constants)
    assert loss == pytest.approx(np.sum((reduce(np.matmul, Ms, X) - X @ T) ** 2))
    assert check_gradients(deep_linear.product_loss, Ms, constants=constants).ok


@given(depths, widths, radii, seeds)
def test_hardt_and_mas_bound_holds_near_the_identity(K, d, rho, seed):
    Ms, X, T = problem(K, d, rho, seed)
    loss = np.sum((reduce(np.matmul, Ms, X) - X @ T) ** 2)
    bound = 4 * K * (1 - rho) ** (2 * K - 2) * np.linalg.norm(X, -2) ** 2 * loss
    assert deep_linear.hardt_ma_bound(Ms, Sigma=X.T @ X, T=T) == pytest.approx(bound, 1e-6, 0)
    assert squared_gradient(Ms, Sigma=X.T @ X, T=T) >= bound * (1 - 1e-9) > 0


@given(depths, widths, radii, seeds)
def test_the_bound_is_met_when_every_layer_shrinks_all_it_may(K, d, rho, seed):
    Ms = np.array([(1 - rho) * np.eye(d)] * K)
    constants = {"Sigma": 3 * np.eye(d), "T": problem(K, d, rho, seed)[2]}
    bound = deep_linear.hardt_ma_bound(Ms, **constants)
    assert squared_gradient(Ms, **constants) == pytest.approx(bound, 1e-9, 0)


def test_further_from_the_identity_there_are_saddles_and_no_bound():
    Ms, constants = np.array([[[0.0]], [[0.0]], [[3.0]]]), {"Sigma": np.eye(1), "T": np.eye(1)}
    assert deep_linear.product_loss(Ms, **constants)[0] == 1
    assert squared_gradient(Ms, **constants) == deep_linear.hardt_ma_bound(Ms, **constants) == 0


def test_one_step_of_descent_by_pencil():
    constants = {"Sigma": np.eye(1), "T": np.array([[2.0]])}
    Ms, losses = deep_linear.descend(np.ones((2, 1, 1)), **constants, lr=0.1, steps=1)
    np.testing.assert_allclose([*Ms.ravel(), *losses], [1.2, 1.2, 1, 0.3136])


@pytest.mark.filterwarnings("error")
def test_tuning_passes_over_the_rates_that_overflow():
    start, T = np.ones((2, 1, 1)), np.array([[9.0]])
    assert deep_linear.descend(start, Sigma=np.eye(1), T=T, lr=1.0, steps=50)[1][-1] == np.inf
    Ms, losses = deep_linear.tuned_descent(start, T=T, steps=50)
    assert np.prod(Ms) == pytest.approx(9) and losses[-1] < 1e-12


@given(seeds)
def test_the_random_problem_is_fair_to_each_start(seed):
    T, starts = deep_linear.random_problem(64, d=8, seed=seed)
    np.testing.assert_allclose(np.linalg.svd(T)[1], np.geomspace(2, 0.5, 8))
    assert np.linalg.det(T) > 0 > np.linalg.det(starts["one reflection"]).prod()
    for Ms in starts.values():
        assert np.mean(np.sum(Ms**2, axis=2)) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("alpha", [0, 0.1])
def test_conditioning_is_that_of_the_propagated_features(alpha, rng):
    P, H0 = propagation_matrix(generators.path(9)), rng.standard_normal((9, 3))
    Q = (1 - alpha) * P.toarray()
    H = (Q @ Q + alpha * Q + alpha * np.eye(9)) @ H0
    numbers = deep_linear.conditioning(H0, P=P, alpha=alpha, layers=2)
    np.testing.assert_allclose(numbers[[0, 2]], np.linalg.cond([H0.T @ H0, H.T @ H]))


def test_the_residual_keeps_the_conditioning_within_its_limit_and_smoothing_does_not(rng):
    P, H0 = propagation_matrix(generators.cycle(12)), rng.standard_normal((12, 3))
    kept, ruined = (deep_linear.conditioning(H0, P=P, alpha=a, layers=150) for a in (0.1, 0))
    assert kept[-1] < 19**2 * kept[0] < 1e-6 * ruined[-1]
    with pytest.raises(InputError, match="more columns than rows"):
        deep_linear.conditioning(np.ones((12, 13)), P=P, alpha=0.1, layers=1)
