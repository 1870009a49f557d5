"""Mark one answer: its forward pass against the catalogue, its backward against the checker."""

import io
import traceback
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp
from hypothesis import Phase, find, settings
from hypothesis.errors import Flaky, NoSuchExample

from minignn import InputError, check_gradients

from .catalogue import CASES, TYPICAL, Case, Exercise

Status = Literal["passed", "wrong", "forward changed", "error", "not started", "missing", "timeout"]

_SEARCH = settings(
    max_examples=25, phases=[Phase.generate, Phase.shrink], database=None, deadline=None
)
_PRINTED = 2000  # characters of a student's own output to show


@dataclass(frozen=True)
class Mark:
    status: Status
    hint: str = ""
    kind: str | None = None  # the checker's name for the mistake
    wrong: tuple[str, ...] = ()  # the arrays whose gradients are wrong
    smallest_input: dict[str, Any] | None = None
    printed: str = ""  # what the answer prints in one forward and backward pass on that input


def judge(exercise: Exercise, folder: Path) -> Mark:
    """The mark for the exercise's file in `folder`. Nothing that the file prints gets out."""
    path = folder / f"{exercise.name}.py"
    if not path.is_file():
        return Mark("missing", f"There is no {path.name} in {folder}.")
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        namespace: dict[str, Any] = {"__name__": exercise.name, "__file__": str(path)}
        try:
            exec(compile(path.read_bytes(), path, "exec"), namespace)
        except (Exception, SystemExit) as error:
            return Mark("error", _describe(error, path))
        if not callable(answer := namespace.get(exercise.function)):
            return Mark("error", f"{path.name} must define the function {exercise.function}.")
        return _Attempt(exercise, answer, path).mark()


@dataclass(frozen=True)
class _Attempt:
    exercise: Exercise
    answer: Callable[..., Any]
    path: Path

    def mark(self) -> Mark:
        failure = self.failure(TYPICAL)
        if failure and failure.status == "not started":
            return failure
        case = TYPICAL
        # An answer with randomness of its own can fail on a case and then pass on it: Flaky.
        with suppress(NoSuchExample, Flaky):
            case = find(CASES, self.failure, settings=_SEARCH, random=Random(0))
            # Describe the input that is shown, unless it is too small to name the fault.
            smallest = self.failure(case)
            if failure is None or (smallest and smallest.kind and smallest.kind == failure.kind):
                failure = smallest
        if failure is None:
            return Mark("passed")
        arrays, constants = self.exercise.inputs(case)
        inputs = {name: _plain(value, case) for name, value in (arrays | constants).items()}
        return replace(failure, smallest_input=inputs, printed=self.printed(case))

    def failure(self, case: Case) -> Mark | None:
        """What is wrong on this case, if anything. A case that sits on a kink is no evidence."""
        try:
            arrays, constants = self.exercise.inputs(case)
            report = check_gradients(
                self.answer, *arrays.values(), constants=constants, names=list(arrays)
            )
            if report.fault is None and not self.has_right_output(case):
                hint = "The forward pass no longer computes the formula at the top of the file."
                return Mark("forward changed", f"{hint} Restore it, and change only backward.")
        except NotImplementedError:
            return Mark("not started")
        except (Exception, SystemExit) as error:
            return Mark("error", _describe(error, self.path))
        if report.mistake is None:
            return None
        wrong = tuple(array.name for array in report.arrays if array.verdict == "wrong")
        return Mark("wrong", report.mistake.hint, report.mistake.kind, wrong)

    def call(self, function: Callable[..., Any], case: Case) -> Any:
        arrays, constants = self.exercise.inputs(case)
        return function(*arrays.values(), **constants)

    def has_right_output(self, case: Case) -> bool:
        output, expected = self.call(self.answer, case)[0], self.call(self.exercise.forward, case)
        return np.shape(output) == np.shape(expected) and np.allclose(output, expected, rtol=1e-9)

    def printed(self, case: Case) -> str:
        with redirect_stdout(io.StringIO()) as text, suppress(Exception, SystemExit):
            output, backward = self.call(self.answer, case)
            backward(np.ones_like(output))
        return text.getvalue()[:_PRINTED]


def _describe(error: BaseException, path: Path) -> str:
    """The error in one line, with its place in the student's file."""
    if isinstance(error, SyntaxError):
        return f"{path.name}, line {error.lineno}: {type(error).__name__}: {error.msg}"
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    place = f"{path.name}, line {lines[-1]}" if lines else path.name
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return f"{place}: {kind}{error}"


def _plain(value: Any, case: Case) -> Any:
    """An input as JSON can hold it."""
    if isinstance(value, np.random.Generator):
        return f"np.random.default_rng({case.seed})"
    return (value.toarray().round(4) if sp.issparse(value) else np.asarray(value)).tolist()
