"""When the ops are right and the whole is wrong, a report says only what it can show."""

import inspect
import re
import runpy

import numpy as np
import pytest

from minignn import check_gradients, check_model, engine
from minignn.engine.iteration import iterate
from tests.gradcheck.planted import wiring_bugs, wiring_bugs_held_out
from tests.gradcheck.planted.model_bugs import Miswired


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("cls", "array"), wiring_bugs.FIRST_WRONG.items())
def test_the_first_wrong_array_is_named_and_the_stretch_holds_the_slip(cls, array, seed):
    report = check_model(cls(), seed=seed)
    stretch = report.culprit.stretch
    assert report.culprit.wiring and stretch.array == array and str(stretch) in str(report)
    assert wiring_bugs.line_of_slip(cls) in stretch.lines and not stretch.marked
    assert report.mistake.kind == ("order" if cls is wiring_bugs.Swapped else "wiring")


@pytest.mark.slow
@pytest.mark.parametrize("slip", ["relu", "propagate", "forward order"])
def test_a_skipped_op_or_a_loop_in_the_wrong_order_gets_a_stretch(slip):
    stretch = check_model(Miswired(slip=slip)).culprit.stretch
    lines, first = inspect.getsourcelines(Miswired)
    assert f'== "{slip}"' in "".join(lines[n - first] for n in stretch.lines)


def test_a_stretch_leaves_out_what_is_confirmed_and_says_what_the_array_should_be():
    def chain(x):
        a, first_back = engine.tanh(x)
        b, second_back = engine.tanh(3 * a)
        c, third_back = engine.tanh(b)

        def backward(dc):
            db = third_back(dc)
            dz = second_back(db)
            da = 2 * dz
            dx = first_back(da)
            return dx

        return c, backward

    stretch = check_gradients(chain, [0.1]).culprit.stretch
    first = inspect.getsourcelines(chain)[1]
    assert stretch.array == "da" and stretch.lines == range(first + 7, first + 10)
    assert "`db`" in stretch.confirmed
    (da,) = stretch.handed_to.upstream
    assert f"is {da:.4g}, and should be {1.5 * da:.4g}" in stretch.wrong


def test_a_line_is_marked_only_if_all_that_it_reads_is_right(rng):
    def product(H, W):
        def backward(dZ):
            return dZ @ W, H.T @ dZ

        return H @ W, backward

    def keeps_a_wrong_mask(Z):
        mask = Z < 0
        return Z.clip(0), lambda dH: dH * mask

    H, W = rng.standard_normal((2, 3, 3))
    assert check_gradients(product, H, W).culprit.stretch.marked == (
        inspect.getsourcelines(product)[1] + 2,
    )
    stretch = check_gradients(keeps_a_wrong_mask, H).culprit.stretch
    assert not stretch.marked and stretch.kept == (
        inspect.getsourcelines(keeps_a_wrong_mask)[1] + 1,
    )


def test_a_backward_that_raises_is_followed_to_the_gradient_of_the_wrong_shape(rng):
    def two_layers(H, V, W):
        S, first_back = engine.linear(H, V)
        Z, second_back = engine.linear(S, W)
        return Z, lambda dZ: second_back(first_back(dZ)[0])

    report = check_gradients(two_layers, *map(rng.standard_normal, [(5, 4), (4, 3), (3, 2)]))
    assert "has shape (5, 2), and should have shape (5, 3)" in report.culprit.stretch.wrong


def test_a_function_with_no_source_gets_no_stretch():
    namespace = {}
    exec("def double(x):\n    return 2 * x, lambda d: d", namespace)
    assert check_gradients(namespace["double"], np.ones(2)).culprit.stretch is None


@pytest.mark.parametrize("by_solver", [False, True])
def test_a_backward_that_stands_for_many_calls_confirms_nothing(by_solver):
    def step(H, X):
        return engine.initial_residual(H, X, alpha=0.5)

    def solver(X):
        H = iterate(lambda H: step(H, X)[0], X, tol=None, contraction=0.5, max_steps=99)
        H, step_back = step(H, X)

        def backward(dH):
            G = dH  # the slip: G = dH + G / 2 is 2 dH
            _, dX = step_back(G)
            return dX

        return H, backward

    def loop(X):
        H = X
        for _ in range(40):
            H, step_back = step(H, X)

        def backward(dH):
            G = dH  # the slip
            _, dX = step_back(G)
            return dX

        return H, backward

    settle = solver if by_solver else loop
    stretch = check_gradients(settle, np.ones(2)).culprit.stretch
    lines, first = inspect.getsourcelines(settle)
    assert any("the slip" in lines[n - first] for n in stretch.lines) and not stretch.marked


def test_a_pair_of_gradients_that_is_not_unpacked_fails_the_check(rng):
    def layer(H, W):
        S, relu_back = engine.relu(H)
        Z, linear_back = engine.linear(S, W)
        return Z, lambda dZ: (relu_back(linear_back(dZ)), linear_back(dZ)[1])

    report = check_gradients(layer, rng.standard_normal((5, 4)), rng.standard_normal((4, 3)))
    assert report.wrong and report.culprit.function == "layer"


def report_on(subject, shapes):
    if shapes is None:
        return check_model(subject())
    rng = np.random.default_rng(0)
    P = rng.random((5, 5)) * (rng.random((5, 5)) < 0.5) + 0.4 * np.eye(5)
    return check_gradients(subject, *map(rng.standard_normal, shapes), constants={"P": P})


@pytest.mark.slow
def test_slips_written_without_sight_of_the_checker_are_placed_rightly_or_not_at_all(tmp_path):
    source = inspect.getsource(wiring_bugs_held_out)
    mended = re.sub(r"(?m)^( *)\S.*  # slip: (.*)$", r"\1\2", source)
    (tmp_path / "mended.py").write_text(mended, encoding="utf-8")
    twins = runpy.run_path(str(tmp_path / "mended.py"))["CASES"]
    assert all(report_on(*twin).ok for twin in twins)

    reports = {}
    for subject, shapes in wiring_bugs_held_out.CASES:
        report = reports[subject.__name__] = report_on(subject, shapes)
        lines, first = inspect.getsourcelines(subject)
        (slip,) = [first + i for i, line in enumerate(lines) if "# slip:" in line]
        assert report.wrong
        if stretch := report.culprit.stretch:
            assert slip in stretch.lines and (not stretch.marked or slip in stretch.marked)
    assert [name for name in reports if not reports[name].culprit.stretch] == ["late_binding"]
