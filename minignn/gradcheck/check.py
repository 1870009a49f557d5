"""Check anyone's backward pass against finite differences, at one input."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from minignn.arrays import Backward
from minignn.errors import InputError, require_count, unknown
from minignn.gradcheck.conventions import as_arrays
from minignn.gradcheck.hints.culprit import report_with_culprits
from minignn.gradcheck.numerics.judgement import Judgement
from minignn.gradcheck.problem import Problem, in_float64
from minignn.gradcheck.report import Report
from minignn.gradcheck.tracing.values import is_array, is_real


def check_gradients(
    fn: Callable[..., tuple[Any, Backward]],
    *arrays: Any,
    constants: Mapping[str, Any] | None = None,
    data: Sequence[str] = (),
    names: Sequence[str] | None = None,
    seed: int = 0,
) -> Report:
    """Check `output, backward = fn(*arrays, **constants)`, in float64.

    `backward(doutput)` returns a gradient for each array. It may return None for indices, for a
    sparse matrix, and for the arrays that `data` names. An array, or the output, may be a dict or a
    tuple of arrays. `names` renames the arrays. If `fn` takes an `rng`, every call gets the same
    draws, which `seed` chooses. The report has `.ok`, `.mistake` and `.culprit`.
    """
    subject, constants = name_of(fn), dict(constants or {})
    require_count("seed", seed, least=0)
    if not arrays:
        raise InputError("give the arrays to differentiate after the function")
    if names is None:
        known = positional_names(fn)
        names = [known[i] if i < len(known) else f"input {i + 1}" for i in range(len(arrays))]
    if len(set(names)) != len(arrays) or len(names) != len(arrays) or constants.keys() & set(names):
        raise InputError(
            f"names must have {len(arrays)} different names, none of them a constant's"
        )
    problem = problem_for(fn, dict(zip(names, arrays, strict=True)), constants, data, seed)
    return report_with_culprits(Judgement(problem, seed), subject)


def name_of(fn: Any) -> str:
    if not callable(fn):
        raise InputError("give the function itself, with no brackets after it, and then its arrays")
    return getattr(fn, "__name__", "function")


def positional_names(fn: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(fn).parameters.values()
    return [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]


def problem_for(
    fn: Callable[..., tuple[Any, Backward]],
    arrays: dict[str, Any],
    constants: dict[str, Any],
    data: Sequence[str],
    seed: int,
    positional: Sequence[str] = (),
) -> Problem:
    """`fn(*arrays, **constants)` as a problem. `positional` may put constants among the arrays."""
    signature, constants = inspect.signature(fn), in_float64(constants)
    positional = positional or list(arrays)
    if "rng" in signature.parameters and "rng" not in positional_names(fn)[: len(positional)]:
        constants.setdefault("rng", np.random.default_rng([seed, 1]))
    keywords = [name for name in constants if name not in positional]
    try:
        signature.bind(*positional, **dict.fromkeys(keywords))
    except TypeError as error:
        raise InputError(
            f"{name_of(fn)}: {error}; pass settings as constants={{name: value}}"
        ) from None

    def run(arguments: dict[str, Any]) -> tuple[Any, Backward]:
        return fn(*(arguments[k] for k in positional), **{k: arguments[k] for k in keywords})

    inputs = {name: as_arrays(A, name) for name, A in arrays.items()}
    problem = _with_integers_settled(Problem(run, inputs, constants))
    data = [data] if isinstance(data, str) else data
    for name in data:
        if name not in problem.arrays | inputs | constants:
            raise unknown("array in data,", name, problem.arrays)
    needed = problem.dense_arrays_in(name for name in inputs if name not in data)
    return replace(problem, needed=frozenset(needed) - set(data))


def _with_integers_settled(problem: Problem) -> Problem:
    """Integers become floats, unless backward gives None for them or floats will not do."""
    integers = {k: A for k, A in problem.arrays.items() if A is not None and not is_real(A)}
    if not integers:
        return problem
    floats = {
        k: (A if is_array(A) else np.array(A)).astype(np.float64) for k, A in integers.items()
    }

    with np.errstate(all="ignore"):
        with suppress(Exception):
            as_given = problem.copy()
            returned = as_given.returned(np.ones(as_given.y().size))
            floats = {name: A for name, A in floats.items() if returned[name] is not None}
        chosen: dict[str, Any] = {}
        for changes in [floats, *({name: A} for name, A in floats.items())]:
            with suppress(Exception):
                problem.with_values(chosen | changes).copy().call()
                chosen |= changes
    return problem.with_values(chosen)
