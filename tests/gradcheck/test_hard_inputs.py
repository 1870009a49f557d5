"""Inputs on which gradient checkers pass a wrong gradient, or fail a right one. 20 seeds each."""

import numpy as np
import pytest
import scipy.sparse as sp

from minignn import InputError, check_gradients, check_model, engine
from minignn.graph import from_edges, propagation_matrix
from minignn.models import GCN, FastGCN, GraphSAGE
from tests.gradcheck.planted import op_bugs

pytestmark = pytest.mark.slow
SEEDS = range(20)


def on_every_seed(test):
    """Run `test(rng, check)` with new inputs, and new draws in the checker, for each seed."""

    def run():
        for seed in SEEDS:

            def check(fn, *arrays, seed=seed, **constants):
                return check_gradients(fn, *arrays, constants=constants, seed=seed)

            test(np.random.default_rng(seed), check)

    run.__name__ = test.__name__
    return run


def one_way_operator(n, rng):
    edges = np.vstack([[(i, i + 1) for i in range(n - 1)], rng.integers(1, n, size=(n, 2))])
    return propagation_matrix(from_edges(edges, n, directed=True))


def softmax_with(backward):
    def softmax(Z, *, mask=0.0):
        E = np.exp(Z + mask - (Z + mask).max(axis=1, keepdims=True))
        p = E / E.sum(axis=1, keepdims=True)
        return p, lambda d: backward(p, d)

    return softmax


right_softmax = softmax_with(lambda p, d: p * (d - (p * d).sum(axis=1, keepdims=True)))
zero_softmax = softmax_with(lambda p, d: 0 * d)
diagonal_softmax = softmax_with(lambda p, d: p * (1 - p) * d)


@on_every_seed
def test_p_for_its_transpose_shows_on_an_asymmetric_operator(rng, check):
    H, P = rng.standard_normal((5, 2)), one_way_operator(5, rng)
    assert check(op_bugs.forgets_to_transpose, H, P=P).mistake.kind == "transpose"
    assert check(op_bugs.forgets_to_transpose, H, P=P + P.T).ok


@on_every_seed
def test_a_softmax_that_returns_zeros(rng, check):
    assert check(zero_softmax, rng.standard_normal((4, 3))).wrong


@on_every_seed
def test_kinks_are_skipped_and_nothing_but_kinks_is_no_pass(rng, check):
    Z = rng.standard_normal(6)
    for fn, arrays, name in [
        (engine.relu, [np.r_[0, Z]], "Z"),
        (engine.soft_threshold, [np.r_[0.1, Z, 2, 3], 0.1], "Z"),
        (engine.soft_threshold, [np.r_[-0.1, Z, 2, 3], 0.1], "Z"),
        (engine.maximum, [np.r_[1, Z], np.r_[1, -Z]], "input 2"),
    ]:
        report = check(fn, *arrays)
        assert not report.wrong and report[name].ok and report[name].kinks == 1, report
    for report in check(engine.relu, 0 * Z), check(engine.maximum, Z, Z):
        assert not report.ok and not report.wrong and "kink" in str(report)
    report = check(lambda A, B: (abs(A) + B, lambda d: (np.sign(A) * d, d)), 0 * Z, Z)
    assert not report.ok and report["A"].verdict == "unchecked" and report["B"].ok


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "model", [GCN(hidden=4, drop_edge=0.4), FastGCN(hidden=4), GraphSAGE(hidden=4, first_samples=2)]
)
def test_dropout_dropedge_and_sampling_draw_the_same_at_every_evaluation(model):
    for seed in SEEDS:
        assert check_model(model, seed=seed).ok


@on_every_seed
def test_float32_inputs_are_checked_in_float64(rng, check):
    Z = rng.standard_normal(5).astype(np.float32)
    assert check(engine.sigmoid, Z).ok
    assert check(lambda Z: (np.sin(Z), lambda d: 1.0001 * d * np.cos(Z)), Z).wrong


@on_every_seed
def test_each_array_is_judged_on_its_own_scale(rng, check):
    report = check(lambda A, B: (A + 1e-6 * B, lambda d: (d, 2e-6 * d)), *rng.normal(size=(2, 5)))
    assert report["A"].ok and report["B"].verdict == "wrong"


@on_every_seed
def test_a_gradient_that_is_zero_or_below_the_noise_raises_no_alarm(rng, check):
    def shifted(Z, c):
        p, backward = right_softmax(Z + c)
        return p, lambda d: (backward(d), backward(d).sum(axis=1, keepdims=True))

    def faint(A, B):
        return A + 1e-13 * np.tanh(B), lambda d: (d, 1e-13 * d / np.cosh(B) ** 2)

    A, B = rng.standard_normal((2, 4, 3))
    assert check(lambda A, B: (2 * A, lambda d: (2 * d, 0 * d)), A, B).ok
    assert check(shifted, A, B[:, :1]).ok
    assert check(faint, A, B).ok
    assert check(lambda A, B: (A + 1e-18 * B, lambda d: (d, 1e-18 * d)), A, B)["B"].right == 12
    assert check(lambda A, B: (A + 1e-18 * B, lambda d: (d, 2e-18 * d)), A, B).wrong


@on_every_seed
def test_a_masked_softmax(rng, check):
    Z, hidden = rng.standard_normal((4, 4)), np.triu(np.ones((4, 4), bool), 2)
    for low in (-1e9, -np.inf):
        inputs = [(np.where(hidden, low, Z), 0.0), (Z, np.where(hidden, low, 0))]
        for scores, mask in inputs:
            assert check(right_softmax, scores, mask=mask)["Z"].confirmed == 16
        for fn in (zero_softmax, diagonal_softmax):
            assert check(fn, inputs[0][0]).wrong


@on_every_seed
def test_nan_is_never_a_kink(rng, check):
    def row_norms(H):
        r = np.linalg.norm(H, axis=1, keepdims=True)
        return r, lambda d: d * H / r

    H = rng.standard_normal((30, 4))
    H[rng.integers(30)] = 0
    assert check(row_norms, H).mistake.kind == "not finite"


@on_every_seed
def test_one_kink_does_not_hide_a_forgotten_row(rng, check):
    def relu(Z):
        return np.maximum(Z, 0), lambda d: d * (Z > 0) * (np.arange(100) < 99)[:, None]

    Z = rng.standard_normal((100, 16))
    Z[rng.integers(99), rng.integers(16)] = 0
    assert check(relu, Z)["Z"].worst.entry[0] == 99
    assert check(engine.relu, Z)["Z"].confirmed == 1599


@on_every_seed
def test_one_huge_column_does_not_hide_the_others(rng, check):
    def linear(W, *, X):
        return X @ W, lambda d: X.T @ d * (np.arange(4) == 0)[:, None]

    X, W = rng.standard_normal((6, 4)) * [1e6, 1, 1, 1], rng.standard_normal((4, 3))
    assert check(linear, W, X=X).wrong


@on_every_seed
def test_tiny_inputs_hide_nothing(rng, check):
    H, tiny = rng.standard_normal((4, 3)), 1e-12 * rng.standard_normal(3)
    assert check(lambda x: (np.exp(x), lambda d: -d * np.exp(x)), tiny).mistake.kind == "sign"
    assert check(lambda H, b: (H + b, lambda d: (d, 0 * b)), H, tiny)["b"].verdict == "wrong"
    assert check(lambda x: (np.exp(x), lambda d: d * np.exp(x)), tiny).ok


@on_every_seed
def test_a_clamped_logarithm(rng, check):
    p = np.array([0.9, 0.1, 1e-9])
    report = check(lambda p: (np.log(p), lambda d: d / np.maximum(p, 1e-6)), p)
    assert report["p"].worst.entry == (2,)
    assert check(lambda p: (np.log(p), lambda d: d / p), p)["p"].right == 3


@on_every_seed
def test_a_huge_offset_does_not_make_zeros_right(rng, check):
    x = rng.standard_normal(5)
    for offset in (1e12, 1e20):
        assert not check(lambda x, c: (x @ x + c, lambda d: 0 * x), x, c=offset).ok
        assert not check(lambda x, c: (np.sin(x).sum() + c, lambda d: 0 * x), x, c=offset).ok
        assert not check(lambda x, c: (x @ x + c, lambda d: 2 * d * x), x, c=offset).wrong


@on_every_seed
def test_data_alone_is_no_pass(rng, check):
    X = sp.csr_array(rng.standard_normal((3, 3)))
    report = check(lambda X: (X @ np.ones(3), lambda d: None), X)
    assert not report.ok and not report.wrong


@on_every_seed
def test_a_fast_sine_and_dense_data_pass(rng, check):
    X, W = rng.standard_normal((6, 4)) * [1e6, 1, 1, 1], rng.standard_normal((4, 3))
    assert check(lambda X: (np.sin(X), lambda d: d * np.cos(X)), X)["X"].right == 24
    report = check_gradients(engine.linear, X, W, constants={"is_data": True}, data=["H"])
    assert report.ok and report["H"].verdict == "no gradient"


@on_every_seed
def test_a_cast_to_float32_inside(rng, check):
    def tanh(Z, *, out, slope=1):
        H = np.tanh(Z.astype(np.float32))
        return H.astype(out), lambda d: slope * d * (1 - H**2)

    Z = rng.standard_normal((5, 3))
    for out in (np.float32, np.float64):
        report = check(tanh, Z, out=out)
        assert report.ok and "float32" in str(report) and not report["Z"].kinks, report
        assert not check(tanh, Z, out=out, slope=0).ok


@on_every_seed
def test_dicts_tuples_and_indices(rng, check):
    def lookup(params, rows, *, slip):
        E = params["E"][rows]

        def backward(dZ, dpenalty):
            dE = np.zeros_like(params["E"])
            np.add.at(dE, rows, dZ @ params["W"].T + slip * dpenalty * 2 * E)
            return {"W": E.T @ dZ, "E": dE}, None

        return (E @ params["W"], (E**2).sum()), backward

    params = {"E": rng.standard_normal((4, 3)), "W": rng.standard_normal((3, 2))}
    rows = rng.integers(4, size=6)
    assert check(lookup, params, rows, slip=1).ok
    verdicts = [array.verdict for array in check(lookup, params, rows, slip=0).arrays]
    assert verdicts == ["wrong", "ok", "no gradient"]


@on_every_seed
def test_complex_input_is_refused(rng, check):
    with pytest.raises(InputError, match="Z is complex"):
        check(engine.identity, rng.standard_normal(3) + 1j)


def gcnii_layer(H, W, *, P, H0, alpha, beta, transposes):
    S = (1 - alpha) * (P @ H) + alpha * H0
    M = (1 - beta) * np.eye(len(W)) + beta * W
    back = P.T if transposes else P
    return S @ M, lambda dZ: ((1 - alpha) * (back @ (dZ @ M.T)), S.T @ dZ)


@on_every_seed
def test_two_slips_get_a_hint_each_and_no_constant_is_named_by_chance(rng, check):
    H, H0, W = rng.standard_normal((4, 2)), rng.standard_normal((4, 2)), rng.standard_normal((2, 2))
    constants = {"P": one_way_operator(4, rng), "H0": H0, "alpha": 0.1, "beta": 0.1}
    report = check(gcnii_layer, H, W, **constants, transposes=False)
    assert "1 / beta" in report["W"].mistake.hint and "alpha" not in str(report)
    assert report["H"].mistake.kind == "transpose"
    for i, name in enumerate("HW"):  # the example can be run again, and really shows the slip
        example = report[name].example
        assert np.array_equal(
            gcnii_layer(**example.arguments)[1](example.upstream)[i], example.returned
        )
        assert not np.allclose(example.expected, example.returned, rtol=0.01)
    right = gcnii_layer(H, W, **constants, transposes=True)[1](report["H"].example.upstream)[0]
    assert np.allclose(report["H"].example.expected, right, rtol=1e-4)


@on_every_seed
def test_hints_name_the_axis_the_broadcast_and_the_line_of_an_exception(rng, check):
    def gather(H, *, P):
        def backward(dZ):
            return np.dot(P.T, dZ).astype(float)

        return P @ H, backward

    no_axis = softmax_with(lambda p, d: p * (d - (p * d).sum()))
    no_keepdims = softmax_with(lambda p, d: p * (d - (p * d).sum(axis=1)))
    for fn, shape in (no_axis, (4, 3)), (no_keepdims, (4, 3)), (no_keepdims, (3, 3)):
        hint = check(fn, rng.standard_normal(shape)).mistake.hint
        assert "axis" in hint and "broadcast" in hint
    report = check(gather, rng.standard_normal((4, 2)), P=one_way_operator(4, rng))
    assert f"line {gather.__code__.co_firstlineno + 2} of test_hard_inputs.py" in str(report)
    assert isinstance(report.error, Exception) and report.culprit.function == "gather"
