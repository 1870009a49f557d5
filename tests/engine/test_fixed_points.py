"""The fixed point: its value, its gradient, its tolerance, and what it refuses."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from minignn import InputError, check_gradients, datasets, engine, falsify
from minignn.engine.iteration import anderson
from minignn.gradcheck.strategies import operators, seeds, shares, widths
from minignn.graph import from_edges, propagation_matrix
from minignn.models import Implicit, implicit
from minignn.models.implicit import gcnii_layer, shrink
from minignn.models.ppnp import pagerank
from tests.engine.verifying import normals, verify

norm = np.linalg.norm


def appnp_step(H, H0, *, P, alpha):
    return (1 - alpha) * (P @ H) + alpha * H0, lambda dZ: ((1 - alpha) * (P.T @ dZ), alpha * dZ)


def affine(H, *, slope, shift):
    return slope * H + shift, lambda dZ: slope * dZ


@pytest.mark.parametrize("dtype, atol", [(np.float64, 2e-6), (np.float32, 1e-5)])
def test_the_fixed_point_of_appnp_is_ppnp_and_so_is_its_gradient(path_graph, dtype, atol):
    P, e0 = propagation_matrix(path_graph).astype(dtype), np.eye(3, 1, dtype=dtype)
    step = partial(appnp_step, P=P, alpha=0.1)
    H, backward = engine.fixed_point(e0, step=step, start=0 * e0)
    assert_allclose(H.ravel(), [0.395257, 0.319499, 0.213439], atol=atol)
    dH = np.array([[1], [-2], [0.5]], dtype)
    assert_allclose(backward(dH), pagerank(e0, P=P, alpha=0.1)[1](dH), atol=atol)
    assert H.dtype == backward(dH).dtype == dtype


@pytest.mark.parametrize("slope", [2, 1, -1])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_map_that_does_not_converge_gets_one_line(slope, dtype, recwarn):
    step = partial(affine, slope=slope, shift=1)
    with pytest.raises(InputError, match="^the iteration does not converge[^\n]*$"):
        engine.fixed_point(step=step, start=np.zeros(2, dtype), tol=1e-3)
    assert not recwarn


@pytest.mark.parametrize("turn", [[[0.6, 0.8], [-0.8, 0.6]], [[-1, 0], [0, -1]]])
def test_a_contraction_that_rounding_keeps_circling_in_float32_has_converged(turn):
    M, x = 0.99 * np.array(turn, np.float32), np.ones((1, 2), np.float32)

    def step(H, x):
        return H @ M + x, lambda G: (G @ M.T, G)

    H, backward = engine.fixed_point(x, step=step, start=0 * x)
    inverse = np.linalg.inv(np.eye(2) - M)
    assert_allclose([H, backward(x)], [x @ inverse, x @ inverse.T], atol=2e-5)


@pytest.mark.parametrize("fast", [[0.1], np.linspace(-0.5, 0.9, 200)])
@pytest.mark.parametrize("tol", [1e-2, 1e-4])
@pytest.mark.parametrize("slow", [0.999, 0.9999])
def test_a_slow_part_behind_a_fast_one_is_solved_to_the_tolerance(fast, slow, tol):
    slope, shift = np.append(fast, slow), np.append(np.ones(len(fast)), 1 - slow)
    step = partial(affine, slope=slope, shift=shift)
    H, _ = engine.fixed_point(step=step, start=0 * shift, tol=tol)
    assert norm(H - shift / (1 - slope)) <= tol * norm(H)


@given(
    operators(),
    st.sampled_from([0.5, 0.1, 0.01]),
    st.sampled_from([(np.float32, 1e-3), (np.float64, 1e-2), (np.float64, 1e-9)]),
    st.sampled_from([1e-25, 1.0, 1e25]),
    st.booleans(),
    seeds,
)
def test_both_passes_agree_with_a_dense_solve(P, alpha, precision, unit, has_relu, seed):
    """With ReLU, the fixed point solves a linear system on the entries that are active."""
    (dtype, tol), n = precision, P.shape[0]
    X, dH = (unit * array for array in normals(seed, (n,), (n,)))
    J = (1 - alpha) * P.toarray()

    def step(H, X):
        Z = J.astype(dtype) @ H + X
        active = Z > 0 if has_relu else True
        return Z * active, lambda G: (J.T.astype(dtype) @ (G * active), G * active)

    H, backward = engine.fixed_point(X.astype(dtype), step=step, start=np.zeros(n, dtype), tol=tol)
    active = H > 0 if has_relu else np.ones(n)
    inverse = np.linalg.inv(np.eye(n) - active[:, None] * J) * active
    exact, dX = inverse @ X, backward(dH.astype(dtype))
    assert H.dtype == dX.dtype == dtype
    assert not has_relu or norm(np.maximum(J @ exact + X, 0) - exact) <= tol * norm(exact)
    assert norm(H - exact) <= tol * norm(exact)
    assert norm(dX - inverse.T @ dH) <= tol * norm(inverse.T @ dH)


def test_anderson_solves_a_linear_map_of_three_numbers_from_four_steps(rng):
    M, x, Hs = 0.3 * rng.standard_normal((3, 3)), rng.standard_normal(3), rng.random((4, 3))
    Fs = Hs @ M + x
    assert_allclose(anderson(Fs, Fs - Hs), x @ np.linalg.inv(np.eye(3) - M), rtol=1e-9)


def test_a_mix_that_does_not_help_gives_way_to_a_plain_step():
    """The map is nearly a shift far from its limit, so a mix overshoots to a negative H."""
    visited = []

    def step(H):
        visited.append(H.min())
        return H + 0.5 - np.sqrt(H) / 2 / np.sqrt(1 + H / 2), None

    H, _ = engine.fixed_point(step=step, start=np.array([30.0]))
    assert min(visited) < 0
    assert_allclose(H, 2, rtol=1e-12)


def test_a_step_that_works_in_place_gives_the_same_and_leaves_the_start_alone():
    def step(H, x):
        H /= 2
        H += x
        return H, lambda G: (np.divide(G, 2, out=G), 2 * G)

    start, dH = np.zeros(1), np.ones(1)
    H, backward = engine.fixed_point(np.ones(1), step=step, start=start)
    assert_allclose([H, backward(dH)], 2, rtol=1e-12)
    assert_array_equal([start, dH], [[0], [1]])


def test_whole_numbers_give_what_floats_give():
    def step(H, x):
        return H / 2 + x, lambda G: (G / 2, G)

    H, backward = engine.fixed_point(np.array([1, 2]), step=step, start=[0, 0])
    assert_allclose([H, backward([1, 3])], [[2, 4], [2, 6]], rtol=1e-12)


def test_a_step_with_much_rounding_of_its_own_ends_long_before_max_steps():
    calls = []

    def step(H):
        calls.append(H)
        return H / 2 + 1 + 1e-14 * np.sin(len(calls) ** 2), None

    H, _ = engine.fixed_point(step=step, start=np.zeros(1), tol=0)
    assert_allclose(H, 2, rtol=1e-12)
    assert len(calls) < 400


@pytest.mark.parametrize("setting", [{"tol": -1}, {"contraction": 1}, {"max_steps": 0}])
def test_a_setting_out_of_range_is_refused(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        engine.fixed_point(step=partial(affine, slope=0.5, shift=1), start=np.zeros(1), **setting)


def test_a_right_step_passes_the_checker_with_no_setting():
    def equilibrium(X, *, P):
        def step(H, X):
            H, tanh_back = engine.tanh(0.5 * (P @ H) + X)
            return H, lambda dH: (0.5 * (P.T @ tanh_back(dH)), tanh_back(dH))

        return engine.fixed_point(X, step=step, start=0 * X)

    report = falsify(equilibrium, X="n d", P="operator")
    assert report.ok, report


def test_the_implicit_model_converges_at_its_least_alpha_in_float64(rng):
    model, data = Implicit(alpha=0.002, beta=0, hidden=4), datasets.load("karate")
    params, P = model.init(34, 2, rng, np.float64), model.operator(data.adjacency)
    logits, backward = model.forward(params, data.features, P)
    H0 = np.maximum(data.features @ params["W_in"] + params["b_in"], 0)
    H = np.linalg.solve(np.eye(34) - 0.998 * P.toarray(), 0.002 * H0)
    assert_allclose(logits, H @ params["W_out"] + params["b_out"], atol=1e-11)
    assert np.isfinite(backward(logits)["W_in"]).all()


def test_the_implicit_model_takes_under_half_the_97_plain_steps_on_cora(rng, monkeypatch):
    calls = []

    def counted(*arrays, **constants):
        calls.append("forward")
        H, backward = gcnii_layer(*arrays, **constants)
        return H, lambda dH: calls.append("backward") or backward(dH)

    monkeypatch.setattr(implicit, "gcnii_layer", counted)
    data, counts = datasets.load("cora"), []
    for model in (Implicit(), Implicit(tol=1e-5)):
        params, P = model.init(data.n_features, 7, rng), model.operator(data.adjacency)
        logits, backward = model.forward(params, data.features.astype(np.float32), P, rng)
        nodes = data.splits[0].train
        backward(engine.softmax_cross_entropy(logits, labels=data.labels, nodes=nodes)[1]())
        counts.append(len(calls) - sum(counts))
    assert counts[0] < 97 / 2 and counts[1] > counts[0] + 10


@pytest.mark.parametrize("slope, shift", [(0.995, 1), (-0.9, 1e-30), (0.99, 0), (0, 0)])
def test_the_tolerance_bounds_the_error_of_slow_tiny_and_zero_limits(slope, shift):
    step, limit = partial(affine, slope=slope, shift=shift), shift / (1 - slope)
    H, backward = engine.fixed_point(step=step, start=np.full(1, shift or 1.0), tol=1e-4)
    assert_allclose(H, limit, rtol=1.1e-4, atol=0 if shift else 1e-13)
    assert backward(H) == ()


@settings(max_examples=15)
@given(operators(), widths, shares, seeds)
def test_the_implicit_gradient_is_right_and_is_that_of_a_long_unrolled_network(P, d, beta, seed):
    H0, V, dH = normals(seed, (P.shape[0], d), (d, d), (P.shape[0], d))
    verify(shrink, V / np.sqrt(1 + np.sum(V**2)), V)
    W, step = shrink(V)[0], partial(gcnii_layer, P=P, alpha=0.3, beta=beta)
    solve = partial(engine.fixed_point, step=step, start=0 * H0, tol=1e-13)
    report = check_gradients(lambda H0, W: solve(H0, W), H0, W)
    assert report.ok, report

    unrolled, backs = 0 * H0, []
    for _ in range(100):
        unrolled, back = step(unrolled, H0, W)
        backs.append(back)
    G, dH0, dW = dH, 0, 0
    for back in reversed(backs):
        G, dH0_from_layer, dW_from_layer = back(G)
        dH0, dW = dH0 + dH0_from_layer, dW + dW_from_layer
    H, backward = solve(H0, W)
    for solved, expected in zip((H, *backward(dH)), (unrolled, dH0, dW), strict=True):
        assert_allclose(solved, expected, atol=1e-9)


def test_the_implicit_model_converges_on_a_directed_graph_whose_p_stretches(rng):
    A = from_edges([(leaf, 0) for leaf in range(1, 400)] + [(0, 1)], 400, directed=True)
    model = Implicit(hidden=2, alpha=0.05, beta=1.0)
    P, params, seen = model.operator(A), model.init(3, 2, rng, np.float64), {}
    assert np.linalg.norm(P.toarray(), 2) > 9
    params["V"] = np.array([[1e3, 0], [0, 0]])  # so that W's largest singular value is nearly 1
    logits, backward = model.forward(
        params, rng.random((400, 3)), P, watch=lambda kind, l, H: seen.update({(kind, l): H})
    )
    H0, H = seen["H", 0], seen["H", 1]
    assert_allclose(gcnii_layer(H, H0, shrink(params["V"])[0], P=P, alpha=0.05, beta=1)[0], H)
    assert all(np.isfinite(G).all() for G in backward(logits).values())


@given(seeds, st.sampled_from([np.float32, np.float64]), st.integers(1, 3))
def test_anderson_mixes_residuals_that_depend_on_each_other(seed, dtype, rank):
    rng = np.random.default_rng(seed)
    Rs = (rng.standard_normal((4, rank)) @ rng.standard_normal((rank, 500))).astype(dtype)
    mixed = anderson(Rs, Rs)  # the mixed residual itself
    assert np.linalg.norm(mixed) <= np.linalg.norm(Rs, axis=1).min()
