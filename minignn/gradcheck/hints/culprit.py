"""Find where a gradient goes wrong: record the pass, and check its calls from the inside out."""

from contextlib import suppress
from dataclasses import replace
from types import CodeType

import numpy as np

from minignn.errors import InputError
from minignn.gradcheck.contract import is_checker
from minignn.gradcheck.conventions import call_backward
from minignn.gradcheck.hints.reporting import HINTED, report_with_hints, with_one_mistake
from minignn.gradcheck.hints.wiring import find_stretch
from minignn.gradcheck.numerics.judgement import Judgement
from minignn.gradcheck.problem import Problem
from minignn.gradcheck.readings import judge_call
from minignn.gradcheck.report import ArrayReport, Culprit, Mistake, Report, Stretch
from minignn.gradcheck.tracing.lines import trace
from minignn.gradcheck.tracing.nudging import changed_arguments
from minignn.gradcheck.tracing.recording import BackwardCall, Call, record
from minignn.gradcheck.tracing.values import copy_of, is_real, map_leaves


def report_with_culprits(judgement: Judgement, subject: str) -> Report:
    """The full report: verdicts, and if one is wrong, hints and the functions to blame."""
    plain = judgement.report(subject)
    is_outside_domain = plain.fault and plain.fault.kind == "not finite"
    if not plain.wrong or is_outside_domain:
        return plain
    outermost = _recorded(judgement.witness)
    if outermost is None:
        return report_with_hints(judgement, subject)

    calls = _CallVerdicts(outermost, judgement)
    culprits = [calls.blame(call, report) for call, report in calls.wrong.values()]
    # Hints on a whole deep model are slow, and the culprit's own are better.
    is_deep = len(judgement.wrong) > HINTED
    report = report_with_hints(judgement, subject, HINTED if not is_deep else 0 if culprits else 2)
    if not culprits:
        culprits = [calls.blame(outermost, report)]
        report = culprits[0].report
    arrays = tuple(_with_hint(array, culprits) for array in report.arrays)
    return replace(report, arrays=arrays, culprits=tuple(culprits))


def _recorded(problem: Problem) -> Call | None:
    """The user's outermost call, with all that ran inside it; None if the forward pass raises."""
    with np.errstate(all="ignore"):
        try:
            upstream = problem.as_upstream(np.ones(problem.masked.size))
        except Exception:
            return None
        with record() as recording, suppress(Exception):
            _, backward = problem.fn(copy_of(problem.inputs | problem.constants))
            call_backward(backward, upstream)
    calls = (step for step in recording.walk() if isinstance(step, Call))
    return next((call for call in calls if not is_checker(call.file)), None)


class _CallVerdicts:
    """Sorts the calls inside `outermost` into the right, the wrong and the unchecked."""

    def __init__(self, outermost: Call, judgement: Judgement) -> None:
        self.seed = judgement.seed
        self.wrong: dict[CodeType, tuple[Call, Report]] = {}  # each function's first wrong call
        self.right: set[Call] = set()
        self.unchecked: set[Call] = set()
        self.caller: dict[Call, Call] = {}
        # An op may give None for its data, but not for an argument that depends on a needed array.
        self.needed: dict[Call, list[str]] = {}
        with np.errstate(all="ignore"), suppress(Exception):
            self.needed = _arguments_that_move(outermost, judgement.witness)
        self._has_wrong_part(outermost)

    def _has_wrong_part(self, call: Call) -> bool:
        self.caller |= dict.fromkeys(_parts(call), call)
        return any([self._is_wrong(part) for part in _parts(call)])  # noqa: C419 (find them all)

    def _is_wrong(self, call: Call) -> bool:
        """Check the parts first. A function with a wrong part is not to blame."""
        if self._has_wrong_part(call) or call.code in self.wrong:
            return True
        try:
            judgement = judge_call(call, self.seed, self.needed.get(call, ()))
        except (InputError, NotImplementedError):
            judgement = None
        if judgement and judgement.found_wrong:
            self.wrong[call.code] = call, report_with_hints(judgement, call.function)
            return True
        is_right = judgement and (judgement.ok or judgement.tolerance)
        (self.right if is_right else self.unchecked).add(call)
        return False

    def blame(self, call: Call, report: Report) -> Culprit:
        parts = _parts(call)
        others = parts or _parts(self.caller.get(call, call))
        right = [c for c in others if c in self.right and c.code not in self.wrong]
        unchecked = [c for c in parts if c in self.unchecked and c.function not in _names(right)]
        own = [back.line for back in call.backward_calls if back.file == call.file]
        return Culprit(
            call.function,
            call.file,
            call.line,
            backward_line=own[0] if own and not call.delegates else None,
            right=tuple(name for name in _names(right) if name != call.function),  # as with super()
            unchecked=_names(unchecked),
            stretch=_stretch(call, report),
            wiring=bool(parts and right),
            inner=call in self.caller,
            report=with_one_mistake(report) if parts and right else report,
        )


def _arguments_that_move(call: Call, problem: Problem) -> dict[Call, list[str]]:
    """For each call inside `call`, its arguments that depend on the problem's needed arrays."""
    names = [name for name in sorted(problem.needed) if is_real(problem.arrays[name])]
    with record() as recording:
        problem.only(*names).nudged().call()
    again = next(step for step in recording.walk() if step.code == call.code)
    return dict(changed_arguments(call, again))


def _stretch(call: Call, report: Report) -> Stretch | None:
    """Run the call again, line by line, with a random upstream gradient."""
    rng = np.random.default_rng(0)
    with np.errstate(all="ignore"), trace() as tracer, suppress(Exception):
        output, backward = call.again()
        call_backward(backward, map_leaves(lambda Z: rng.normal(size=np.shape(Z))[()], output))
    backs = (s for s in tracer.recording.walk() if isinstance(s, BackwardCall))
    back = next((one for one in backs if one.call.code is call.code), None)
    return find_stretch(back, tracer.runs, report) if back else None


def _parts(call: Call) -> list[Call]:
    """The calls that play a part in this one's gradient, with any that its backward makes anew."""
    steps = [step for one in (call, *call.backward_calls[:1]) for step in one.children]
    return [step for step in steps if isinstance(step, Call) and step.backward_calls]


def _names(calls: list[Call]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(call.function for call in calls))


def _with_hint(array: ArrayReport, culprits: list[Culprit]) -> ArrayReport:
    """A wrong array that has no hint of its own is sent to the place that has."""
    if array.verdict != "wrong":
        return array
    if array.mistake and array.mistake.kind != "unknown":
        return array
    if inner := [culprit for culprit in culprits if culprit.inner]:
        names = " and ".join(f"`{culprit.function}`" for culprit in inner)
        mistake = inner[0].report.mistake if len(inner) == 1 else None
        # A part may be nearly right while the whole is far off.
        kind = mistake.kind if mistake and mistake.kind != "nearly right" else "unknown"
        return replace(array, mistake=Mistake(kind, f"Put {names} right first: see below."))
    hint = "One slip spoils every gradient that follows it. Start with the arrays that have hints."
    return replace(array, mistake=array.mistake or Mistake("unknown", hint))
