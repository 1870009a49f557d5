"""Faults that make finite differences meaningless: impurity, loose randomness, wrong shapes."""

import inspect
import re
from typing import Any

import numpy as np
import scipy.sparse as sp

from minignn.arrays import Dense
from minignn.gradcheck.problem import Problem, as_dense
from minignn.gradcheck.report import Mistake

_SHAPES = "A gradient has its input's shape: check the transposes, the order and the summed axes."


def forward_fault(problem: Problem) -> Mistake | None:
    """What, if anything, stops the forward pass from being a fixed function of its arguments."""
    trial = problem.copy()
    output = as_dense(trial.call()[0])
    if fault := _changed_operand(problem, trial, "The forward pass"):
        return fault
    if not np.isfinite(output).all():
        return Mistake("not finite", "The output holds NaN or infinity.")
    # A small random mask can repeat by chance, so look several times.
    if not all(_same(output, problem.output()) for _ in range(4)):
        hint = "Two calls gave different outputs: draw all randomness from the `rng` argument."
        return Mistake("randomness", hint)
    return None


def backward_fault(problem: Problem, upstream: Dense) -> Mistake | None:
    """What, if anything, stops `backward` from being a pure function with a result per input."""
    trial, given = problem.copy(), upstream.copy()
    output, backward = trial.call()
    output_before, state_before = as_dense(output), _generator_states(trial)
    try:
        inspect.signature(backward).bind(given)
    except TypeError:
        hint = "backward must take one argument: the output's gradient, a number if that is a loss."
        return Mistake("upstream", hint)
    try:
        first = problem.unpack(backward(given[()]))
        second = problem.unpack(backward(upstream.copy()[()]))
    except (ValueError, IndexError) as error:
        if not re.search("shape|dimension|axis|size|broadcast|indices", str(error)):
            raise
        return Mistake("shape", f"backward raised {error!r}. {_SHAPES}")

    if len(first) != len(problem.arrays):
        expected = ", ".join(problem.names)
        return Mistake("shape", f"backward returned {len(first)} gradient(s) for ({expected}).")
    if fault := _changed_operand(problem, trial, "backward"):
        return fault
    if not _same(given, upstream):
        return Mistake("mutation", "backward changed the gradient that it was given, in place.")
    if not _same(as_dense(output), output_before):
        return Mistake("mutation", "backward changed the output, in place.")
    repeatable = all(all(map(_same, first, problem.gradients(upstream))) for _ in range(2))
    if _generator_states(trial) != state_before or not repeatable:
        return Mistake("randomness", "backward draws anew: it must reuse the forward pass's draws.")
    if not all(map(_same, first, second)):
        return Mistake(
            "mutation", "Calling backward twice gave two answers: it changes saved state."
        )
    return None


def shape_mistake(G: Dense | None, x: Dense) -> Mistake | None:
    if G is None:
        return Mistake("term", "backward returned None for this input.")
    if G.shape != x.shape and not (x.ndim == 0 and G.size == 1):
        return Mistake("shape", f"Wrong shape: {G.shape} for an input of {x.shape}. {_SHAPES}")
    return None


def _changed_operand(problem: Problem, trial: Problem, who: str) -> Mistake | None:
    after = trial.operands()
    for name, before in problem.operands().items():
        if not _same(before, after[name]):
            return Mistake("mutation", f"{who} changed its input {name} in place; work on a copy.")
    return None


def _generator_states(problem: Problem) -> list[str]:
    generators = [v for v in problem.constants.values() if isinstance(v, np.random.Generator)]
    return [repr(generator.bit_generator.state) for generator in generators]


def _same(A: Any, B: Any) -> bool:
    if A is None or B is None:
        return A is B
    if sp.issparse(A):
        return bool(A.shape == B.shape and (A != B).nnz == 0)
    return np.array_equal(A, B, equal_nan=A.dtype.kind == "f")
