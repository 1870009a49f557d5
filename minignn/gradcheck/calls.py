"""Check one recorded call by itself, at the arguments that it was really given."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from minignn.arrays import Dense
from minignn.gradcheck.centred import numerical_gradient
from minignn.gradcheck.conventions import Misfit, call_backward
from minignn.gradcheck.hints.example import measure
from minignn.gradcheck.hints.reporting import report_with_hints, with_one_mistake
from minignn.gradcheck.numerics.differences import Objective
from minignn.gradcheck.numerics.rounding import noise_of
from minignn.gradcheck.problem import flat
from minignn.gradcheck.readings import judge_call, problem_of
from minignn.gradcheck.report import Report
from minignn.gradcheck.tracing.nudging import changing_outputs
from minignn.gradcheck.tracing.recording import BackwardCall, Call
from minignn.gradcheck.tracing.values import as_dense, copy_of, is_real

_UNMATCHED = "Its gradients could not be paired with its arguments, so it was not checked."


def check_call(call: Call, *, needed: Sequence[str] = (), seed: int = 0) -> Report:
    """The report on one call, with hints but with no search for a culprit inside it.

    A gradient of None is taken to mean data, except for the arguments that `needed` names.
    """
    if judgement := judge_call(call, seed, needed):
        report = report_with_hints(judgement, call.function)
        return with_one_mistake(report) if call.children else report
    return Report(call.function, notes=(_UNMATCHED,))


def named_gradients(back: BackwardCall) -> dict[str, Any]:
    """What a recorded `backward` returned, by the name of the array that each gradient is for."""
    problem = problem_of(back.call)
    try:
        return problem.named(back.output) if problem else {}
    except Misfit:
        return {}


def expected_gradients(back: BackwardCall) -> dict[str, Dense]:
    """What it should have returned, by finite differences on every entry. NaN marks a kink."""
    problem = problem_of(back.call)
    if problem is None:
        return {}
    names = [name for name, G in named_gradients(back).items() if G is not None]
    problem = problem.only(*(name for name in names if is_real(problem.arrays[name])))
    rng, u = np.random.default_rng(0), flat(back.upstream)
    with np.errstate(all="ignore"):
        f = Objective(problem, u[None], noise_of(problem, rng), np.zeros((1, problem.x.size)))
        (slopes,), _ = measure(f, np.arange(problem.x.size), rng)
    expected = problem.at(slopes).arrays
    return {name: expected[name] for name in problem.checked}


def expected_upstream(whole: BackwardCall, inner: Call) -> Dense:
    """The gradient that `whole` should hand to the backward of `inner`. NaN marks a kink.

    That is the derivative by inner's output, so run the forward pass with that output nudged.
    """

    def objective(nudge: Dense) -> float:
        with changing_outputs(whole.call, {inner: inner.output + nudge}):
            output, _ = whole.call.again()
        return float(flat(whole.upstream) @ flat(output))

    return numerical_gradient(objective, np.zeros(inner.output.shape), mark_kinks=True)


def claimed_jacobian(call: Call) -> dict[str, Dense]:
    """By the call's own backward pass, the slope of each output in each entry of each array.

    An array of shape s gets shape (outputs, *s). The result is empty if `backward` is broken.
    """
    problem = problem_of(call)
    if problem is None:
        return {}
    try:
        backward = partial(call_backward, problem.call()[1])
        units = map(problem.as_upstream, np.eye(problem.y().size))
        rows = [copy_of(problem.named(backward(unit))) for unit in units]
        return {
            name: np.array([as_dense(row[name]) for row in rows])
            for name, A in problem.arrays.items()
            if all(row[name] is not None and np.shape(row[name]) == np.shape(A) for row in rows)
        }
    except Exception:
        return {}
