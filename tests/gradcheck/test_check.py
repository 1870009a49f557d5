import numpy as np
import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from minignn import InputError, check_gradients, check_model, engine
from minignn.gradcheck import strategies
from minignn.graph import is_symmetric
from minignn.models import GAT, GCN, GCNII
from minignn.models.shared.stack import Stack
from tests.gradcheck.planted import op_bugs, op_bugs_held_out


@pytest.mark.slow
@pytest.mark.parametrize(
    "feature",
    [
        lambda A: A.nnz and (A + A.T).sum(axis=1).min() == 0,
        lambda A: A.nnz > 2 and connected_components(A, connection="weak")[0] > 1,
        lambda A: len(set(A.data)) > 1,
        lambda A: A.nnz and is_symmetric(A),
    ],
)
def test_the_graph_strategy_covers_the_awkward_cases(feature):
    assert feature(find(strategies.graphs(), feature, settings=settings(max_examples=200)))


@pytest.mark.slow
@pytest.mark.parametrize("bugs", [op_bugs, op_bugs_held_out])
def test_every_planted_bug_is_caught_and_nine_in_ten_are_named(bugs, rng):
    named = []
    for kind, fn, arrays, constants in bugs.cases(rng):
        report = check_gradients(fn, *arrays, constants=constants)
        assert not report.ok, fn.__name__
        named.append(report.mistake.kind == kind)
    assert np.mean(named) >= 0.9


def test_hints_give_the_factor_or_admit_ignorance(rng):
    S, W = rng.standard_normal((5, 3)), rng.standard_normal((3, 3))
    report = check_gradients(op_bugs.forgets_beta, S, W, constants={"beta": 0.4})
    assert report["S"].ok and "2.5 times" in str(report) and "1 / beta" in str(report)
    assert "no common mistake" in str(check_gradients(op_bugs.differentiates_another_function, S))


@pytest.mark.parametrize("shape", [(3, 4), (300, 40)])
def test_a_failure_names_the_array_the_entry_and_both_values(shape, rng):
    def one_bad_entry(Z):
        def backward(dloss):
            dZ = np.ones_like(Z)
            dZ[2, 3] = 3
            return dloss * dZ

        return Z.sum(), backward

    report = check_gradients(one_bad_entry, rng.standard_normal(shape))
    entry, claimed, measured = report["Z"].worst
    assert entry == (2, 3) and claimed == pytest.approx(3 * measured, rel=1e-4)
    for text in (str(report), report._repr_html_()):
        assert "Z[2, 3]" in text and f"{claimed:.6g}" in text and f"{measured:.6g}" in text


def test_kinks_are_skipped_and_reported():
    for report, name in [
        (check_gradients(engine.relu, [0.0, 1.0, -1.0]), "Z"),
        (check_gradients(lambda Z: _first(engine.soft_threshold(Z, 0.5)), [0.5, 2.0]), "Z"),
        (check_gradients(lambda Z: _first(engine.soft_threshold(Z, 0.5)), [-0.5, 2.0]), "Z"),
        (check_gradients(engine.maximum, [1.0, 2.0], [1.0, 0.0]), "input 2"),
    ]:
        assert report.ok and report[name].kinks == 1 and "kink" in str(report)


def _first(result):
    return result[0], lambda dH: result[1](dH)[0]


def test_nothing_but_kinks_is_not_a_pass():
    for size in (3, 500):
        report = check_gradients(engine.relu, np.zeros(size))
        assert not report.ok and report["Z"].verdict == "unchecked" and report.mistake is None


def test_kinks_in_a_large_array_hide_no_bug(rng):
    Z = rng.integers(-3, 4, size=(40, 40))
    assert check_gradients(engine.relu, Z).ok
    assert not check_gradients(lambda Z: (np.maximum(Z, 0), lambda dH: dH), Z).ok


def test_float32_is_checked_in_float64(rng):
    def op(Z, *, scale):
        assert Z.dtype == scale.dtype == np.float64
        return engine.sigmoid(Z)

    Z = rng.standard_normal(5).astype(np.float32)
    assert check_gradients(op, Z, constants={"scale": Z}).ok


@pytest.mark.parametrize("size", [4, 400])
def test_each_array_is_judged_on_its_own_scale(size, rng):
    def op(A, B, *, factor):
        return A + 1e-6 * B, lambda dZ: (dZ, factor * 1e-6 * dZ)

    A, B = rng.standard_normal((2, size))
    assert check_gradients(op, A, B, constants={"factor": 1})["B"].verdict == "ok"
    wrong = check_gradients(op, A, B, constants={"factor": 2})
    assert wrong["A"].ok and wrong["B"].verdict == "wrong" and wrong.mistake.kind == "factor"


def test_zero_and_vanishing_gradients_raise_no_alarm(rng):
    A, B = rng.standard_normal((2, 4))
    assert check_gradients(lambda A, B: (2 * A, lambda d: (2 * d, 0 * d)), A, B).ok
    assert check_gradients(lambda x: (x**2, lambda d: 2 * x * d), np.zeros(2)).ok
    assert check_gradients(lambda x: (x**3, lambda d: 3 * x**2 * d), np.zeros(2)).ok
    tiny = check_gradients(lambda A, B: (A + 1e-18 * B, lambda d: (d, 1e-18 * d)), A, B)
    assert tiny.ok and tiny["B"].right == 4
    labels = {"labels": np.array([0]), "nodes": np.array([0])}
    assert check_gradients(engine.softmax_cross_entropy, [[60.0, 0.0]], constants=labels).ok


def test_the_callers_arrays_and_generator_are_left_alone(rng):
    Z, state = np.array([-1.0, 1.0]), rng.bit_generator.state
    check_gradients(op_bugs.clips_its_input, Z)
    check_gradients(engine.dropout, Z, constants={"rate": 0.5, "rng": rng})
    assert Z[0] == -1 and rng.bit_generator.state == state


def test_a_function_outside_the_convention_is_told_so():
    with pytest.raises(InputError, match="backward"):
        check_gradients(lambda Z: 2 * Z, np.ones(2))


def test_a_backward_that_takes_no_gradient_is_told_so():
    report = check_gradients(lambda Z: (Z.sum(), lambda: np.ones_like(Z)), np.ones(2))
    assert report.mistake.kind == "upstream" and "one argument" in str(report)


def test_the_report_says_how_much_was_confirmed():
    Z = np.tile([1.0, 2.0, -1.0, 0.0], 500)
    line = "1,500 of 2,000 confirmed, 500 of them as zero, 500 skipped at a kink"
    assert line in str(check_gradients(engine.relu, Z))


def test_the_slope_at_the_wrong_value_is_no_missing_term():
    for seed in range(20):
        Z = np.random.default_rng(seed).standard_normal((5, 3))
        report = check_gradients(lambda Z: (np.tanh(Z), lambda dH: dH * (1 - Z**2)), Z)
        assert report.mistake.kind == "unknown"


def test_names_stay_text_in_html():
    assert "<i>" not in check_gradients(engine.sigmoid, [1.0], names=["<i>"])._repr_html_()


def test_check_model_finds_a_bug_in_ones_own_model():
    class Untransposed(Stack):
        def convolve(self, l, H, W, P, rng):
            return P @ (H @ W), lambda dZ: (P @ dZ @ W.T, H.T @ (P @ dZ))

    assert check_model(Untransposed()).mistake.kind == "transpose"


@pytest.mark.slow
@pytest.mark.parametrize("model", [GCN(layers=64), GCNII(layers=64, hidden=16)])
def test_64_layers_raise_no_alarm(model):
    assert check_model(model).ok


@pytest.mark.exhaustive
@pytest.mark.slow
@settings(max_examples=300)
@given(
    strategies.models(), strategies.graphs(), st.integers(1, 30), st.booleans(), strategies.seeds
)
def test_no_false_alarm_in_three_hundred_searches(model, A, features, training, seed):
    X = np.random.default_rng(seed + 1).standard_normal((A.shape[0], features))
    report = check_model(model, A, X, training=training, seed=seed)
    assert report.ok, report


@pytest.mark.exhaustive
@pytest.mark.slow
@pytest.mark.parametrize("layers", [8, 12])
def test_a_signal_that_sinks_into_an_ops_rounding_is_not_called_wrong(layers, monkeypatch):
    def elu(Z):
        slopes = np.exp(np.minimum(Z, 0))
        return Z.clip(0) + (slopes - 1), lambda dH: dH * slopes  # 0 for Z above -1e-16

    class Faint(GAT):
        def draw(self, name, shapes, rng):
            return 0.1 * super().draw(name, shapes, rng)

    monkeypatch.setattr("minignn.models.gat.elu", elu)
    assert not check_model(Faint(layers=layers, heads=1)).wrong


def test_a_factor_is_called_a_count_only_if_it_follows_the_size(rng):
    Z = rng.standard_normal((4, 3))
    cube = check_gradients(lambda Z: (Z**3, lambda dH: dH * Z**2), Z)
    assert cube.mistake.kind == "factor" and "0.333333 times" in str(cube)
    mean = check_gradients(lambda Z: (Z.mean(axis=1), lambda d: d[:, None] + 0 * Z), Z)
    assert mean.mistake.kind == "mean" and "the count, 3" in str(mean)


def test_one_entry_in_thousands_that_is_a_thousandth_off_is_found(rng):
    slip = np.where(np.arange(5000) == 777, 1.001, 1)
    report = check_gradients(
        lambda x: (np.sin(x), lambda d: slip * d * np.cos(x)), rng.normal(size=5000)
    )
    assert report["x"].worst.entry == (777,) and report["x"].example.differs.sum() == 1


def test_kinks_under_a_loss_hide_no_slip_and_raise_no_alarm(rng):
    x = np.r_[1, rng.standard_normal(500).round()]
    report = check_gradients(lambda x: (abs(x).sum(), lambda d: d * np.sign(x)), x)
    assert report.ok and report["x"].kinks == np.sum(x == 0) and not report["x"].too_small
    assert check_gradients(
        lambda x: (abs(x).sum(), lambda d: d * np.r_[0, np.sign(x[1:])]), x
    ).wrong
    assert check_gradients(lambda x: (3 * x, lambda d: 3 * d * (x != 0)), x).wrong


@pytest.mark.parametrize("scale", [1e-20, 1e-12, 1e-6, 30])
def test_an_output_that_moves_in_stairs_is_no_dead_zone(scale, rng):
    def exp_less_one(Z):
        return np.exp(np.minimum(Z, 0)) - 1 + Z.clip(0), lambda d: d * np.exp(np.minimum(Z, 0))

    def shrink(Z):
        return engine.soft_threshold(Z, scale / 2)[0], lambda d: d

    Z = scale * rng.standard_normal(30)
    assert check_gradients(exp_less_one, Z).ok and check_gradients(shrink, Z).wrong


def test_a_forgotten_float32_branch_is_found(rng):
    def residual(Z, *, share):
        H = np.tanh(Z.astype(np.float32))
        return Z + H, lambda d: d * (1 + share * (1 - H**2))

    Z = rng.standard_normal(12)
    assert check_gradients(residual, Z, constants={"share": 1}).ok
    assert check_gradients(residual, Z, constants={"share": 0}).wrong
