"""Read a recorded call as a problem to check: which of its arguments have gradients?"""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, islice
from typing import Any

import numpy as np
import scipy.sparse as sp

from minignn.gradcheck.conventions import call_backward, shares_keys
from minignn.gradcheck.numerics.judgement import Judgement
from minignn.gradcheck.problem import Problem, in_float64
from minignn.gradcheck.tracing.recording import Call
from minignn.gradcheck.tracing.values import is_array, is_real, leaves, map_leaves, same


def judge_call(call: Call, seed: int, needed: Sequence[str] = ()) -> Judgement | None:
    """The judgement under the first reading of the call that makes it right, or else the first."""
    first = None
    for problem in _readings(call):
        judgement = Judgement(_with_needs(problem, call, needed), seed)
        if not judgement.found_wrong:
            return judgement
        first = first or judgement
    return first


def problem_of(call: Call) -> Problem | None:
    """The call as a function of those arguments that have gradients, if they can be told."""
    readings = _readings(call)
    if len(readings) > 1 and (judgement := judge_call(call, 0)):
        return judgement.problem
    return readings[0] if readings else None


def _with_needs(problem: Problem, call: Call, needed: Sequence[str]) -> Problem:
    """An array in a `needed` argument, or in a dict, needs a gradient if the output reads it."""
    arguments = [
        name
        for name, value in problem.inputs.items()
        if name.partition("[")[0] in needed or isinstance(value, dict)
    ]
    with np.errstate(all="ignore"), suppress(Exception):  # the judgement will report it
        returned, read = problem.named(_returned(call)), set()
        for name in problem.dense_arrays_in(arguments):
            if returned[name] is None and not same(problem.only(name).nudged().y(), problem.y()):
                read.add(name)
        return replace(problem, needed=frozenset(read))
    return problem


def _readings(call: Call) -> list[Problem]:
    """The choices of inputs, among a call's arguments, that best fit what `backward` returned.

    Nothing says which arguments have gradients, as in `convolve(self, l, H, H0, W, P)`. But the
    gradients come in their arguments' order, and have their shapes.
    """
    arguments = in_float64(dict(_spread(call)))
    differentiable = [k for k, v in arguments.items() if any(is_real(A) for _, A in leaves(v))]
    keyword_only = inspect.getargs(call.code).args[call.code.co_argcount :]
    positional = [name for name in differentiable if name not in keyword_only]
    returned = _returned(call)

    if isinstance(returned, dict):
        choices = [
            [k for k in differentiable if k in returned or shares_keys(arguments[k], returned)]
        ]
    elif returned is None or len(positional) == 1 and not isinstance(returned, tuple):
        choices = [positional]
    else:
        parts = returned if isinstance(returned, tuple | list) else (returned,)
        # If there are more gradients than that, some are the None of an index, or for keywords.
        arrays = [k for k, v in arguments.items() if k in differentiable or is_array(v)]
        pools = positional, [k for k in arguments if k not in {*keyword_only, "self"}], arrays
        pool = next((pool for pool in pools if len(pool) >= len(parts)), [])
        fits = {
            names: sum(_fits(arguments[name], G) for name, G in zip(names, parts, strict=True))
            for names in islice(combinations(pool, len(parts)), 100)
        }
        choices = [list(names) for names, fit in fits.items() if fit == max(fits.values())]
        choices.sort(key=lambda names: sum(sp.issparse(arguments[name]) for name in names))

    def run(given: dict[str, Any]) -> Any:
        return call.run(_gathered(call, given))

    return [
        Problem(
            run,
            {k: arguments[k] for k in names},
            {k: v for k, v in arguments.items() if k not in names},
        )
        for names in choices[:4]
        if names
    ]


def _returned(call: Call) -> Any:
    """What the call's backward returned, or would return; None if it raises."""
    if call.backward_calls:
        return call.backward_calls[0].output
    with np.errstate(all="ignore"), suppress(Exception):
        output, backward = call.again()
        return call_backward(backward, map_leaves(lambda Z: np.ones(np.shape(Z))[()], output))
    return None


def _fits(argument: Any, G: Any) -> bool:
    if not any(is_real(leaf) for _, leaf in leaves(argument)):
        return G is None
    if is_array(argument) and is_array(G):
        return G.shape == argument.shape or (sp.issparse(argument) and G.shape == (argument.nnz,))
    return G is None or is_array(argument) == (is_array(G) and G.size > 1)


def _spread(call: Call) -> Iterator[tuple[str, Any]]:
    """The arguments by name, with a function's *Hs as Hs[0], Hs[1] and so on."""
    starred = inspect.getargs(call.code).varargs
    for name, value in call.arguments.items():
        if name == starred:
            yield from ((f"{name}[{i}]", item) for i, item in enumerate(value))
        else:
            yield name, value


def _gathered(call: Call, spread: dict[str, Any]) -> dict[str, Any]:
    starred = inspect.getargs(call.code).varargs
    return {
        name: tuple(spread[f"{name}[{i}]"] for i in range(len(value)))
        if name == starred
        else spread[name]
        for name, value in call.arguments.items()
    }
