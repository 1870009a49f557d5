from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from minignn import InputError, check_gradients
from minignn.gradcheck.strategies import seeds
from minignn.models import ista

LAM = 0.1


def problem(seed, n):
    """B is 20 x 50 with unit columns, and a tenth of each signal is not zero."""
    rng = np.random.default_rng(seed)
    B = rng.standard_normal((20, 50))
    B /= np.linalg.norm(B, axis=0)
    X = rng.standard_normal((n, 50)) * (rng.random((n, 50)) < 0.1)
    return B, X, X @ B.T


@given(seeds, st.floats(0.01, 1))
def test_the_step_is_an_identity_mapping_plus_an_initial_residual(seed, mu):
    B, (x, _), (_, y) = problem(seed, 2)
    z = x - mu * B.T @ B @ x + mu * B.T @ y
    textbook = np.sign(z) * np.maximum(np.abs(z) - mu * LAM, 0)
    assert_allclose(ista.ista_step(x, y, B=B, lam=LAM, step=mu), textbook, atol=1e-12)


def test_the_objective_by_hand_and_never_rising():
    assert ista.lasso_objective(np.array([1, -2]), np.array([0, 1]), B=np.eye(2), lam=0.5) == 6.5
    B, _, Y = problem(0, 5)
    iterates = islice(ista.ista_iterates(Y, B=B, lam=LAM), 100)
    values = [ista.lasso_objective(X, Y, B=B, lam=LAM) for X in iterates]
    assert (np.diff(values, axis=0) <= 1e-12).all()


def test_the_solution_meets_the_optimality_conditions():
    B, _, Y = problem(0, 10)
    X = ista.ista(Y, B=B, lam=LAM)
    correlation = (Y - X @ B.T) @ B
    assert_allclose(correlation[X != 0], LAM * np.sign(X[X != 0]), rtol=0, atol=1e-6)
    assert np.abs(correlation[X == 0]).max() <= LAM + 1e-6
    with pytest.raises(InputError, match="converge"):
        ista.ista(Y, B=B, lam=LAM, max_steps=3)


def test_fista_and_ista_by_hand():
    def second_entries(iterates):
        return [X[1] for X in islice(iterates([2, 0.2], B=np.diag([1, 0.2]), lam=0.01), 4)]

    fast, plain = second_entries(ista.fista_iterates), second_entries(ista.ista_iterates)
    assert_allclose(fast, [0.03, 0.0588, 0.094238, 0.135235], atol=1e-6)
    assert_allclose(plain, [0.03, 0.0588, 0.086448, 0.11299], atol=1e-6)


def excess_over_fistas_bound(iterates, seed, lam, smallest):
    """(F(X_k) - F(x)) / (2 ‖B‖₂² ‖x‖² / (k + 1)²) at its worst, where x is known to be optimal."""
    rng = np.random.default_rng(seed)
    U, V = (np.linalg.qr(rng.standard_normal((6, 6)))[0] for _ in range(2))
    B, x = U * np.geomspace(1, smallest, 6) @ V, rng.standard_normal(6) * (np.arange(6) < 4)
    y = B @ x + lam * np.linalg.solve(B.T, np.sign(x))  # so Bᵀ (y - B x) = lam sign(x)
    X = np.array(list(islice(iterates(y, B=B, lam=lam), 200)))
    values = ista.lasso_objective(np.vstack([x, X]), np.tile(y, (201, 1)), B=B, lam=lam)
    return ((values[1:] - values[0]) * np.arange(2, 202) ** 2 / (2 * x @ x)).max()


@given(seeds, st.floats(0, 0.3), st.floats(0.01, 1))
def test_fista_keeps_to_its_rate(seed, lam, smallest):
    assert excess_over_fistas_bound(ista.fista_iterates, seed, lam, smallest) <= 1


def test_ista_does_not_keep_to_fistas_rate():
    assert excess_over_fistas_bound(ista.ista_iterates, 0, 1e-4, 0.01) > 1


@pytest.mark.parametrize("units", [1, 1e-4, 1e6])
def test_the_solution_is_the_same_in_any_units(units):
    B, y = np.diag([1, 0.2]), np.array([2, 0.2])
    assert_allclose(ista.ista(units * y, B=units * B, lam=0.01 * units**2), [1.99, 0.75], 1e-7)


def test_a_faint_column_or_signal_is_solved_too_or_refused():
    B, Y = np.diag([1, 0.2]), np.array([[2e9, 0], [2, 0.2]])
    assert_allclose(ista.ista(Y, B=B, lam=0.01)[1], [1.99, 0.75], 1e-7)
    with pytest.raises(InputError, match="converge"):  # x_2 = 1 is 10^10 steps away
        ista.ista([1, 1e-5], B=np.diag([1, 1e-5]), lam=0, max_steps=100)


@given(seeds, st.integers(1, 4))
def test_lista_gradients(seed, steps):
    B, _, Y = problem(seed, 3)
    model = ista.LISTA(steps=steps)
    params = model.init(B, LAM)

    def forward(*values):
        X, backward = model.forward(dict(zip(params, values, strict=True)), Y)
        return X, lambda dX: tuple(backward(dX)[name] for name in params)

    report = check_gradients(forward, *params.values())
    assert report.ok, report


@pytest.mark.slow
def test_lista_starts_as_ista_and_learns_to_halve_its_error(rng):
    B, X, Y = problem(0, 6000)
    model, held_out = ista.LISTA(steps=10), slice(5000, None)
    params = model.init(B, LAM)
    *_, by_ista = islice(ista.ista_iterates(Y[held_out], B=B, lam=LAM), 10)
    assert_allclose(model.forward(params, Y[held_out])[0], by_ista, atol=1e-12)
    by_lista, _ = model.forward(model.train(params, Y[:5000], X[:5000], rng), Y[held_out])
    assert ((by_lista - X[held_out]) ** 2).mean() <= 0.5 * ((by_ista - X[held_out]) ** 2).mean()


def test_watch_sees_each_step_of_lista_both_ways(rng):
    B, lista, seen = rng.standard_normal((3, 5)), ista.LISTA(steps=2), []
    X, backward = lista.forward(
        lista.init(B, 0.1), rng.standard_normal((4, 3)), watch=lambda *call: seen.append(call[:2])
    )
    backward(X)
    assert seen == [("H", 1), ("H", 2), ("dH", 2), ("dH", 1)]


def test_the_objective_scores_many_guesses_against_one_signal():
    values = ista.lasso_objective([[0, 0], [2, 1], [1, 0]], [2, 1], B=np.eye(2), lam=0.5)
    assert_allclose(values, [2.5, 1.5, 1.5])
