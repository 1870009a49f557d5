"""Mark one answer: its output against the starter's, and its backward pass by the checker."""

import io
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from textwrap import indent
from typing import Any

import numpy as np

from minignn.course.compare import as_dense, same
from minignn.course.display import present
from minignn.course.exercise import Answer, Exercise, Specification, Work, catalogue, load
from minignn.course.flags import functions_run, shortcut
from minignn.errors import InputError, unknown
from minignn.gradcheck import Case, Report, cases, search, typical_case
from minignn.gradcheck.tracing.values import copy_of

STUDENT = "answer"  # the module name under which a student's file runs
_PRINTED = 2000  # characters of a student's own output to show


@dataclass(frozen=True)
class Mark:
    """The verdict on one answer. tutorials/README.md lists the statuses."""

    status: str
    hint: str = ""
    kind: str | None = None  # the checker's name for the mistake
    wrong: tuple[str, ...] = ()  # the arrays whose gradients are wrong
    smallest_input: dict[str, Any] | None = None
    printed: str = ""  # what the answer prints in one forward and backward pass on that input
    report: str = ""  # the checker's, on that input

    def details(self, *, with_report: bool = False) -> list[str]:
        lines = [self.report] if with_report and self.report else []
        if self.wrong and not lines:
            lines.append(f"wrong gradient for: {', '.join(self.wrong)}")
        if self.hint and self.hint.rpartition(": ")[2] not in "".join(lines):
            lines.append(self.hint if self else f"hint: {self.hint}")
        if self.smallest_input:
            lines.append("smallest failing input:")
            lines += [f"  {name} = {value}" for name, value in self.smallest_input.items()]
        if self.printed:
            lines += ["on which your code prints:", indent(self.printed.rstrip(), "  ")]
        return lines

    def __bool__(self) -> bool:
        return self.status == "passed"

    def _ipython_display_(self) -> None:
        """`mark` has shown it already, so a cell that ends with `mark(fn)` shows it only once."""


class Marker:
    """How `mark` finds an exercise and judges an answer. The gradebook puts its own in place."""

    def find(self, name: str) -> Exercise:
        known = {key: one for one in catalogue().values() for key in (one.name, one.function)}
        if name not in known and not name.endswith(".py"):
            raise unknown("exercise", name, known)
        return known.get(name) or load(Path(name))

    def judge(self, exercise: Exercise, work: Work) -> Mark:
        return judge(exercise, work)


current = Marker()


def mark(answer: Answer | str, exercise: str | Path | None = None) -> Mark:
    """Mark a function, and show the result. A wrong or unfinished answer raises nothing.

    The function's name says which exercise it answers, unless `exercise` gives a name or a file.
    A name alone, as in `mark("stage1")`, marks what the notebook has defined for that exercise.
    """
    if not callable(answer) and not isinstance(answer, str):
        raise InputError("mark needs the function itself, with no brackets after it: mark(tanh)")
    chosen = current.find(str(exercise or getattr(answer, "__name__", str(answer))))
    work = sys._getframe(1).f_globals if isinstance(answer, str) else {chosen.function: answer}

    result = current.judge(chosen, work)
    headline = f"{chosen.name}: {result.status}"
    details = "\n".join(result.details(with_report=True))
    colour = {"passed": "#009E73", "not started": "#888888"}.get(result.status, "#D55E00")
    html = f'<div style="border-left:4px solid {colour};padding:.5em"><b>{escape(headline)}</b>'
    html += f'<pre style="white-space:pre-wrap;margin:0">{escape(details)}</pre></div>'
    present(f"{headline}\n{indent(details, '    ')}".rstrip(), html=html)
    return result


def judge(exercise: Exercise, work: Work) -> Mark:
    """The mark for what a student has defined. Nothing that their code prints gets out."""
    if exercise.is_stage:
        return judge_stage(exercise.contents["CHECKS"], work)
    if not callable(answer := work.get(exercise.function)):
        return Mark("error", f"The answer must define the function {exercise.function}.")
    return _quietly(judge_backward, exercise.specification, answer)


def _quietly(check: Callable[..., Mark], *arguments: Any) -> Mark:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()), np.errstate(all="ignore"):
        try:
            return check(*arguments)
        except (Exception, SystemExit) as error:
            return from_error(error)


def judge_stage(checks: dict[str, Callable[[Work], Mark]], work: Work) -> Mark:
    """Check each part that the student has written, and stop at the first that fails."""
    remarks, to_write = [], []
    for name, check in checks.items():
        is_stand_in = getattr(work.get(name), "__module__", "").startswith("minignn.")
        is_written = callable(work.get(name)) and not is_stand_in
        result = _quietly(check, work) if is_written else Mark("not started")
        if result.status == "not started":
            to_write.append(name)
        elif result:
            remarks += [f"{name} is right.", result.hint]
        else:
            status = "wrong" if result.status == "forward changed" else result.status
            return replace(result, status=status, hint=f"{name}: {result.hint}")
    remarks += [f"Still to write: {', '.join(to_write)}."] if to_write else []
    return Mark("not started" if to_write else "passed", " ".join(filter(None, remarks)))


def borrowing(run: Callable[[], Any], module: str) -> Mark:
    """For an answer that is right: flagged if `run()` has this module do the work."""
    if used := functions_run(run, lambda name, frame: name.startswith(module)):
        return Mark("flagged", f"It calls {used[0]}. Write your own.", "library")
    return Mark("passed")


def judge_backward(asked: Specification, answer: Answer) -> Mark:
    """The checker's search for a wrong gradient; then the output; then how the answer got them."""
    report = search(answer, asked.inputs)
    result = from_error(report.error) if report.error else _from_report(report)
    if result.status == "not started":
        return result
    # If the forward pass has changed, say that first: its gradients do not matter.
    if asked.is_output_fixed and report.fault is None and (changed := _wrong_output(asked, answer)):
        return _with_input(*changed, asked, answer)
    if (result or report.nearly_right) and (found := shortcut(asked, answer)):
        return Mark("flagged", found[1], found[0])
    return result or _with_input(result, report.case or typical_case(), asked, answer)


def _wrong_output(asked: Specification, answer: Answer) -> tuple[Mark, Case] | None:
    """The smallest case on which the answer's output is not the reference's, and its mark."""
    for case in cases():
        arrays, constants = asked.inputs(case)
        try:
            with np.errstate(all="raise"):
                expected = asked.reference(*copy_of(arrays).values(), **copy_of(constants))[0]
        except (ArithmeticError, ValueError):  # the formula itself overflows here, or the like
            continue
        try:
            output = answer(*arrays.values(), **constants)[0]
        except (Exception, SystemExit) as error:
            return from_error(error), case
        if np.shape(output) != np.shape(expected) or not same(output, expected, 1e-9):
            hint = "The forward pass does not compute the formula that was set. On the input "
            hint += f"below it gives {plain(output)}, and should give {plain(expected)}."
            return Mark("forward changed", hint), case
    return None


def _from_report(report: Report) -> Mark:
    if report.mistake is None:
        hint = "" if report.ok else "The checker could not confirm the gradient."
        return Mark("passed" if report.ok else "wrong", hint, report=str(report))
    wrong = tuple(array.name for array in report.arrays if array.verdict == "wrong")
    hint, text = report.mistake.hint, str(replace(report, culprits=(), failing_input=None))
    judged = report.culprit.report if report.culprit else report
    alike = [array.name for array in judged.arrays if array.mistake == report.mistake]
    if 0 < len(alike) < sum(bool(array.mistake) for array in judged.arrays):
        hint = f"For {', '.join(alike)}: {hint}"  # the other arrays are wrong in other ways
    if (culprit := report.culprit) and culprit.inner:  # the report on that call says enough
        text = f"{culprit}\n{culprit.report}"
        hint = hint if culprit.wiring else f"The mistake is in {culprit.function}. {hint}"
    if culprit and culprit.wiring and culprit.stretch:
        hint = f"{hint} {culprit.stretch}".replace("\n", " ")
        text = text if culprit.inner else f"{text}\n\n{culprit}"
    return Mark("wrong", hint, report.mistake.kind, wrong, report=text)


def from_error(error: BaseException) -> Mark:
    """For code that raised: the error in one line, with its place in the student's code."""
    message = " ".join(str(error).split())[:_PRINTED]
    place, module = "", ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        module = frame.f_globals.get("__name__", "")
        if module == STUDENT:
            place = f"{Path(frame.f_code.co_filename).name}, line {line}: "
        elif module == "__main__":  # a notebook's cell has no name
            place = f"in {frame.f_code.co_name}, line {line}: "
    if isinstance(error, NotImplementedError) and not module.startswith(("numpy.", "scipy.")):
        return Mark("not started")
    if isinstance(error, SyntaxError):
        file = Path(error.filename or "").name  # a cell's is made up, as in <ipython-input-1>
        place = f"{file}, " if file.endswith(".py") else ""
        place, message = f"{place}line {error.lineno}: ", error.msg
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return Mark("error", f"{place}{kind}{message}")


def _with_input(result: Mark, case: Case, asked: Specification, answer: Answer) -> Mark:
    """The mark, with the input that it failed on and what the answer prints there."""
    arrays, constants = asked.inputs(case)
    inputs = {name: plain(value) for name, value in (arrays | constants).items()}
    with redirect_stdout(io.StringIO()) as text, suppress(Exception, SystemExit):
        output, backward = answer(*arrays.values(), **constants)
        backward(np.ones_like(output))
    return replace(result, smallest_input=inputs, printed=text.getvalue()[:_PRINTED])


def plain(value: Any) -> Any:
    """An input as JSON can hold it."""
    if isinstance(value, np.random.Generator):
        return "a random generator"
    M = as_dense(value)
    if M.dtype.kind not in "fiub":
        return repr(value)
    if M.size > 200:  # too many entries to read
        return f"an array of shape {M.shape}"
    return (M.round(4) if M.dtype.kind == "f" else M).tolist()
