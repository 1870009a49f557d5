import inspect
import sys
from functools import partial, wraps

import numpy as np
import pytest

from minignn import check_gradients, check_model
from minignn.engine import concatenate, linear, propagate, relu, sigmoid
from minignn.gradcheck import check_call, expected_gradients, named_gradients
from minignn.gradcheck.tracing import recording as recorder
from minignn.graph import from_edges, propagation_matrix
from minignn.models import GCNII

P = propagation_matrix(from_edges([(0, 1), (1, 2), (2, 0), (0, 3)], 4, directed=True))
H, W = np.random.default_rng(0).standard_normal((2, 4, 4))


def gate(Z):
    s, sigmoid_back = sigmoid(Z)

    def backward(dG):
        return dG * s  # wrong: s depends on Z too

    return Z * s, backward


def gather(P, H):
    return P @ H, lambda dZ: P @ dZ  # wrong: P.T


def layer(H, W, *, activate=relu, spread=None, skip=1):
    S, linear_back = linear(H, W)
    Z, propagate_back = spread(P, S) if spread else propagate(S, P=P)
    G, activate_back = activate(Z)

    def backward(dG):
        dH, dW = linear_back(propagate_back(activate_back(dG)))
        return dH + skip * dG, dW

    return G + H, backward


def check_layer(**constants):
    return check_gradients(layer, H, W, constants=constants)


def test_the_innermost_wrong_function_is_named_with_its_place():
    report = check_layer(activate=gate)
    culprit, line = report.culprit, inspect.getsourcelines(gate)[1]
    assert (culprit.function, culprit.file, culprit.line) == ("gate", __file__, line)
    assert culprit.backward_line == line + 3 and not culprit.wiring
    for text in str(report), report._repr_html_():
        assert "Your `gate` is wrong; `linear` and `propagate` are right" in text
    assert "with slope" in report.mistake.hint
    assert check_layer().ok and check_layer().culprit is None


def test_right_parts_put_the_blame_on_the_wiring():
    report = check_layer(skip=0)
    assert report.culprit.function == "layer" and report.culprit.wiring
    assert report.culprit.right == ("linear", "propagate", "relu") and "wiring" in str(report)
    assert report["W"].ok and report.culprit.stretch.array == "dH"


def test_two_wrong_functions_are_both_named():
    report = check_layer(activate=gate, spread=gather)
    assert [culprit.function for culprit in report.culprits] == ["gather", "gate"]
    assert report.mistake.kind == "transpose"


def test_a_positional_constant_of_the_inputs_own_shape_is_not_taken_for_it():
    def dense_gather(P, H):
        return P @ H, lambda dZ: P.T @ dZ

    report = check_layer(skip=0, spread=lambda P, S: dense_gather(P.toarray(), S))
    assert report.culprit.function == "layer" and "<lambda>" in report.culprit.right


def test_a_wrong_shape_is_blamed_where_it_is_made_and_not_where_it_raises():
    def summed(Z):
        return 2 * Z, lambda dG: 2 * dG.sum(axis=1)[:3]

    report = check_layer(activate=summed)
    assert isinstance(report.error, ValueError) and report.culprit.function == "summed"
    assert "Wrong shape" in report.mistake.hint


def test_wrappers_and_objects_are_seen_through():
    def logged(fn):
        return wraps(fn)(lambda *arrays, **constants: fn(*arrays, **constants))

    class Doubler:
        def __call__(self, Z):
            return 2 * Z, self.backward

        def backward(self, dG):
            return dG

    for fn in logged(gate), partial(gate):
        assert check_gradients(fn, H).culprit.function == "gate"
    assert check_layer(activate=Doubler()).culprit.function == "Doubler.__call__"


def test_a_part_that_cannot_be_checked_is_not_called_right():
    def with_own_weights(Z):
        return Z @ W, lambda dG: (dG @ W, Z.T @ dG)

    def outer(Z):
        G, back = with_own_weights(Z)
        return G, lambda dG: back(dG)[0]

    culprit = check_gradients(outer, H).culprit
    assert culprit.unchecked == ("with_own_weights",) and "could not be checked" in str(culprit)


@pytest.mark.slow
def test_one_slip_in_a_deep_model_gives_a_short_report_and_a_hint_for_each_array():
    class Gated(GCNII):
        def activate(self, Z):
            return gate(Z)

    report = check_model(Gated(layers=12, hidden=3))
    findings, _, failing_input = str(report).partition("The smallest failing input")
    assert report.culprit.function == "gate"
    assert len(findings.splitlines()) < 30 and len(failing_input.splitlines()) < 20
    assert all(array.mistake for array in report.arrays if array.verdict == "wrong")


def test_a_profiler_survives_the_search():
    def mine(frame, event, result):
        pass

    sys.setprofile(mine)
    try:
        assert check_gradients(gate, H[:1, :2]).culprit and sys.getprofile() is mine
    finally:
        sys.setprofile(None)


@pytest.mark.parametrize(
    ("run", "names"),
    [
        (lambda: linear(H, W, is_data=True), ["H", "W"]),
        (lambda: concatenate(H, W), ["Hs[0]", "Hs[1]"]),
        (lambda: GCNII(hidden=4).convolve(1, H, 2 * H, W, P), ["H", "H0", "W"]),
    ],
)
def test_a_recorded_call_is_checked_and_its_gradients_are_named(run, names, rng):
    with recorder.record() as recording:
        Z, backward = run()
        backward(rng.standard_normal(Z.shape))
    call, back = (step.children[0] for step in recording.steps)
    returned, expected = named_gradients(back), expected_gradients(back)
    assert check_call(call).ok and list(returned) == names
    assert set(expected) == {name for name in names if returned[name] is not None}
    assert all(np.allclose(expected[name], returned[name], rtol=1e-6) for name in expected)


def test_the_expected_gradient_owes_nothing_to_backward_and_marks_kinks():
    def careless_relu(Z):
        return Z.clip(0), lambda dH: -dH

    with recorder.record() as recording:
        careless_relu(np.array([-1.0, 0.0, 2.0]))[1](np.array([3.0, 4.0, 5.0]))
    call, back = recording.steps
    assert np.allclose(expected_gradients(back)["Z"], [0, np.nan, 5], equal_nan=True)
    assert check_call(call).wrong


def test_a_forward_pass_that_raises_blames_none_of_its_parts():
    def unfinished(H):
        Z, _ = linear(H, W)
        return Z[:, 9], None

    report = check_gradients(unfinished, H)
    assert isinstance(report.error, IndexError) and report.culprit is None


def test_a_recorded_call_may_return_none_for_its_indices():
    def pick(H, rows):
        return H[rows], lambda dZ: (np.eye(4)[rows].T @ dZ, None)

    with recorder.record() as recording:
        pick(H, np.array([2, 0]))
    assert check_call(recording.steps[0])["H"].confirmed == 16
