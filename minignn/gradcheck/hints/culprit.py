"""Find where a gradient goes wrong: record the pass, and check its calls from the inside out."""

from contextlib import suppress
from dataclasses import replace
from types import CodeType

import numpy as np

from minignn.errors import InputError
from minignn.gradcheck.contract import is_checker
from minignn.gradcheck.conventions import call_backward
from minignn.gradcheck.hints.reporting import HINTED, report_with_hints
from minignn.gradcheck.hints.wiring import arguments_that_move, wiring_slips
from minignn.gradcheck.numerics.judgement import Judgement
from minignn.gradcheck.problem import Problem
from minignn.gradcheck.readings import judge_call
from minignn.gradcheck.report import ArrayReport, Culprit, Mistake, Report
from minignn.gradcheck.tracing.recording import Call, record
from minignn.gradcheck.tracing.values import copy_of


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
    culprits = culprits or [calls.blame(outermost, report)]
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
            problem = judgement.witness
            self.needed = arguments_that_move(outermost, problem, sorted(problem.needed))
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
        (self.right if judgement and judgement.ok else self.unchecked).add(call)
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
            slips=() if report.nearly_right else tuple(wiring_slips(call)),
            wiring=bool(parts and right),
            inner=call in self.caller,
            report=report,
        )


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
    has_hint = array.mistake and array.mistake.kind != "unknown"
    slips = [slip for culprit in culprits if not culprit.inner for slip in culprit.slips]
    if slips and (not has_hint or slips[0].kind == "out of order"):  # which mimics any mistake
        return replace(array, mistake=Mistake("wiring", slips[0].text))
    if has_hint:
        return array
    if inner := [culprit for culprit in culprits if culprit.inner]:
        names = " and ".join(f"`{culprit.function}`" for culprit in inner)
        mistake = inner[0].report.mistake if len(inner) == 1 else None
        kind = mistake.kind if mistake else "unknown"
        return replace(array, mistake=Mistake(kind, f"Put {names} right first: see below."))
    hint = "One slip spoils every gradient that follows it. Start with the arrays that have hints."
    return replace(array, mistake=array.mistake or Mistake("unknown", hint))
