import inspect
from pathlib import Path

import numpy as np
import pytest

from benchmarks import checker
from benchmarks.mutation import applied, in_backward, mutants
from minignn import check_gradients
from minignn.engine import identity_map, ops

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the inputs are extreme


def test_a_mutant_changes_one_place_and_keeps_the_line_numbers():
    source = "def f(β, x):\n    return (β *\n        x) + 1\n\nlast = 2 * 3\n"
    found = list(mutants(source))
    assert {"β / x", "β * x - 1", "β * x", "2"} <= {mutant.after for mutant in found}
    assert all(mutant.source.splitlines()[4] == "last = 2 * 3" for mutant in found)


def test_a_mutated_backward_reaches_its_importers_and_is_put_back():
    source = Path(inspect.getfile(ops)).read_text("utf-8")
    own = [m for m in mutants(source, in_backward) if m.function == "identity_map"]
    mutant = next(m for m in own if m.kind == "transpose dropped")
    S, W = np.random.default_rng(0).standard_normal((2, 3, 3))
    Z, backward = identity_map(S, W, beta=0.3)
    with applied(mutant, ops):
        same_Z, other_backward = identity_map(S, W, beta=0.3)
    assert np.array_equal(Z, same_Z) and not np.allclose(backward(S), other_backward(S))
    assert np.array_equal(identity_map(S, W, beta=0.3)[1](S), backward(S))


@pytest.mark.slow
def test_no_mutant_that_changes_a_gradient_passes_and_most_are_placed():
    """A sixteenth of the benchmark's mutants."""
    placed = []
    for mutant, module, trial, _, what in checker.mutated_trials(every=16):
        if what == checker.CHANGED:
            with applied(mutant, module):
                report = checker.ours(trial)
            assert not report.ok, mutant
            placed.append(checker.is_placed(report, mutant, module))
    assert len(placed) > 40 and np.mean(placed) >= 0.95


@pytest.mark.exhaustive
@pytest.mark.slow
def test_correct_code_is_never_called_wrong_and_passes_on_ordinary_inputs():
    for i, subject, kind, trial in checker.correct_trials(900):
        report = checker.ours(trial)
        assert report.ok if kind == "ordinary" else not report.wrong, (i, subject, report)


def test_a_kink_hidden_under_rounding_and_curvature_is_not_called_wrong():
    """The output is so large that only steps far past the kink of |x| move it."""

    def op(x, *, slip):
        return 4e17 + (x**2 + abs(x)).sum(), lambda d: d * (2 * x + np.sign(x)) * slip

    for seed in range(20):
        x = np.random.default_rng(seed).normal(size=6)
        assert not check_gradients(op, x, constants={"slip": 1}).wrong
        assert not check_gradients(op, x, constants={"slip": 2}).ok


def test_one_confirmed_entry_does_not_pass_those_whose_slopes_are_in_dispute():
    def op(x):
        return (x**2 + 0.4 * abs(x)).sum(), lambda d: d * (2 * x + np.sign(x))  # 0.4 is missing

    for seed in range(20):
        x = np.random.default_rng(seed).normal(size=6) * [1e7, 1, 1, 1, 1, 1]
        assert not check_gradients(op, x).ok
