"""Faults that make finite differences meaningless: impurity, loose randomness, wrong shapes."""

import linecache
import re
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from minignn.arrays import Dense
from minignn.errors import InputError
from minignn.gradcheck.conventions import call_backward
from minignn.gradcheck.problem import Problem, flat
from minignn.gradcheck.report import Mistake
from minignn.gradcheck.tracing.recording import is_library
from minignn.gradcheck.tracing.values import (
    copy_of,
    is_array,
    is_real,
    leaves,
    map_leaves,
    with_leaves,
)

KEEPS_STATE = "It keeps state: {}. Keep what backward needs in local variables, and cache nothing."
_SHAPES = "A gradient has its input's shape: check the transposes, the order and the summed axes."
_DOT = "np.dot does not understand a sparse matrix: write @."
_BROADCAST = "A sum that is to broadcast against a matrix needs its axis and keepdims=True."


def forward_fault(problem: Problem, notes: list[str]) -> Mistake | None:
    """What, if anything, stops the forward pass from being a fixed function of its arguments."""
    arguments = copy_of(problem.inputs | problem.constants)
    problem.call_on(arguments)
    if fault := _changed_argument(problem, arguments, "The forward pass", notes):
        return fault
    if not np.isfinite(problem.y()).all() or (problem.masked.size and problem.masked.all()):
        hint = "The output holds NaN or infinity. Is the input in the function's domain?"
        return Mistake("not finite", hint)
    # A small random mask can repeat by chance, so look several times.
    if not all(_same(flat(problem.output), flat(problem.call()[0])) for _ in range(4)):
        hint = "Two calls gave different outputs: draw all randomness from the `rng` argument."
        return Mistake("randomness", hint)
    return None


def backward_fault(problem: Problem, u: Dense, notes: list[str]) -> Mistake | None:
    """What, if anything, stops `backward` from being a pure function of its argument."""
    arguments, given = copy_of(problem.inputs | problem.constants), problem.as_upstream(u)
    output, backward = problem.call_on(arguments)
    output_before, state_before = flat(output), _generator_states(arguments)
    first = copy_of(problem.named(call_backward(backward, given)))
    if fault := _changed_argument(problem, arguments, "backward", notes):
        return fault
    if not _same(flat(given), flat(problem.as_upstream(u))):
        return Mistake("mutation", "backward changed the gradient that it was given, in place.")
    if not _same(flat(output), output_before):
        return Mistake("mutation", "backward changed the output, in place.")

    def repeats(gradients: dict[str, Any]) -> bool:
        return all(_same(first[name], gradients[name]) for name in first)

    if _generator_states(arguments) != state_before or not all(
        repeats(problem.returned(u)) for _ in range(2)
    ):
        return Mistake("randomness", "backward draws anew: it must reuse the forward pass's draws.")
    if not repeats(problem.named(call_backward(backward, problem.as_upstream(u)))):
        hint = "Calling backward twice gave two answers: it changes saved state."
        return Mistake("mutation", hint)
    return None


def state_fault(problem: Problem, u: Dense) -> Mistake | None:
    """Two calls must leave each other alone, since a network uses an op more than once."""
    alone, y = copy_of(problem.returned(u)), flat(problem.call()[0])
    output, gradients = interrupted(problem, u)
    if not _same(y, flat(output)):
        return Mistake("state", KEEPS_STATE.format("a second pass changes the first's output"))
    if not all(_same(alone[name], gradients[name]) for name in alone):
        return Mistake("state", KEEPS_STATE.format("a second pass changes the first's gradients"))
    return None


def interrupted(problem: Problem, u: Dense) -> tuple[Any, dict[str, Any]]:
    """A call's output and gradients, if a call on other arguments comes before its backward."""

    def other(A: Any) -> Any:
        """The same entries, moved along and a little smaller, are likely to be in the domain."""
        if isinstance(A, np.random.Generator):
            return np.random.default_rng(A.integers(2**32))
        if isinstance(A, np.ndarray) and A.ndim:
            A = np.roll(A, 1, axis=tuple(range(A.ndim)))
        return 0.9 * A if is_real(A) else A

    output, backward = problem.call()
    with suppress(Exception):
        problem.call_on(map_leaves(other, copy_of(problem.inputs | problem.constants)))
    return output, problem.named(call_backward(backward, problem.as_upstream(u)))


def gradient_fault(problem: Problem, name: str, G: Any) -> Mistake | None:
    """What, if anything, stops G from being compared with the slopes of the array `name`."""
    A = problem.arrays[name]
    if G is None:
        hint = f"backward gives no gradient for {name}: None, or a dict with no key {name!r}. "
        return Mistake("term", hint + f"Return one, or if it needs none, pass data=[{name!r}].")
    G = G if is_array(G) else np.array(G, dtype=object if isinstance(G, tuple) else None)
    if G.dtype.kind not in "fiub":
        hint = "backward returned something other than one array of real numbers for this input."
        return Mistake("shape", f"{hint} {_DOT}" if any(map(sp.issparse, np.ravel(G))) else hint)
    fits = G.shape == np.shape(A) or (sp.issparse(A) and G.shape == (A.nnz,))
    if not fits and not (np.ndim(A) == 0 and G.size == 1):
        return Mistake("shape", f"Wrong shape: {G.shape} for an input of {np.shape(A)}. {_SHAPES}")
    if (bad := np.flatnonzero(~np.isfinite(problem.entries_of(G, name)))).size:
        where = problem.entry_name(name, bad[0])
        hint = (
            f"backward returned NaN or infinity, first at {where}: look for 0 / 0 or an overflow."
        )
        return Mistake("not finite", hint)
    return None


def reaches_the_caller(error: Exception) -> bool:
    """Whether an exception says nothing of the gradient: a refusal, or unwritten code."""
    if isinstance(error, NotImplementedError):  # SciPy raises it too, for a misused sparse matrix
        return not is_library(traceback.extract_tb(error.__traceback__)[-1].filename)
    return isinstance(error, InputError | MemoryError)


def exception_fault(error: Exception, who: str) -> Mistake:
    """An exception in one line, with the last line of the user's code that it came through."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if not is_library(f.filename) and not is_checker(f.filename)]
    message = " ".join(str(error).split())[:300].rstrip(".")
    hint = f"{who} raised {type(error).__name__}: {message}."
    if own:
        file, line = own[-1].filename, own[-1].lineno or 0
        source = linecache.getline(file, line).strip()
        hint += f" It came from line {line} of {Path(file).name}" + (
            f": `{source}`." if source else "."
        )
        hint += f" {_DOT}" if "np.dot(" in source else ""
    if "broadcast" in message:  # NumPy has no class of exception for shapes that do not fit
        return Mistake("shape", f"{hint} {_SHAPES} {_BROADCAST}")
    if re.search("shape|dimension|axis|size|indices", message):
        return Mistake("shape", f"{hint} {_SHAPES}")
    return Mistake("exception", hint)


def is_checker(file: str) -> bool:
    return Path(file).is_relative_to(Path(__file__).parent)


def _changed_argument(
    problem: Problem, arguments: dict[str, Any], who: str, notes: list[str]
) -> Mistake | None:
    """An argument that changed in place is a fault, unless it is a constant that is never read."""
    after = dict(leaves(arguments))
    for path, before in leaves(problem.inputs | problem.constants):
        if is_array(before) and not _same(before, after.get(path)):
            name = path[-1] if isinstance(path[-1], str) else path[0]
            if path[0] in problem.inputs or _is_read(problem, path):
                hint = f"{who} changed its input {name} in place; work on a copy."
                return Mistake("mutation", hint)
            notes.append(f"The constant {name} changed in place. The output does not read it.")
    return None


def _is_read(problem: Problem, path: tuple[Any, ...]) -> bool:
    """Whether the output changes when the constant at this path does."""

    def scrambled(A: Any) -> Any:
        if sp.issparse(A):
            return 2 * A
        return (1 + np.arange(A.size).reshape(A.shape) - 2 * A).astype(A.dtype)

    given = problem.inputs | problem.constants
    other = with_leaves(given, (scrambled(A) if p == path else A for p, A in leaves(given)))
    try:
        first, second = (flat(problem.call_on(copy_of(one))[0]) for one in (given, other))
    except Exception:
        return True
    return not _same(first, second)


def _generator_states(arguments: dict[str, Any]) -> list[str]:
    generators = [v for _, v in leaves(arguments) if isinstance(v, np.random.Generator)]
    return [repr(generator.bit_generator.state) for generator in generators]


def _same(A: Any, B: Any) -> bool:
    if sp.issparse(A) and sp.issparse(B):  # the same matrix, in whatever order it is stored
        return A.shape == B.shape and (A != B).nnz <= np.isnan(A.tocoo().data).sum()
    if isinstance(A, np.ndarray | float) and isinstance(B, np.ndarray | float):
        kind = np.asarray(A).dtype.kind
        return kind == "O" or np.array_equal(A, B, equal_nan=kind == "f")
    return type(A) is type(B)
