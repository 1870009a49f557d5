"""Find where a gradient goes wrong: record the pass, and check its calls from the inside out."""

from contextlib import suppress
from dataclasses import replace
from types import CodeType

import numpy as np

from minignn.gradcheck.calls import evidence_on
from minignn.gradcheck.contract import is_checker
from minignn.gradcheck.conventions import call_backward
from minignn.gradcheck.evidence import DIAGNOSED, NOT_A_VERDICT, Evidence
from minignn.gradcheck.mistakes import UNKNOWN
from minignn.gradcheck.problem import Problem
from minignn.gradcheck.recording import Call, record
from minignn.gradcheck.report import ArrayReport, Culprit, Mistake, Report
from minignn.gradcheck.values import copy_of


def check(problem: Problem, subject: str, seed: int) -> Report:
    """The report on a problem, with its culprits if it is wrong."""
    evidence = Evidence(problem, seed)
    if not evidence.fault and not evidence.wrong:
        return evidence.report(subject)

    outermost = _recorded(evidence.witness)
    search = _Search(seed)
    for call in outermost.children if outermost else []:
        search.is_wrong(call)
    culprits = [search.blame(call, report, inner=True) for call, report in search.guilty.values()]
    # Hints on a whole deep model are slow, and the culprit's own are better.
    is_deep = len(evidence.wrong) > DIAGNOSED
    report = evidence.report(subject, DIAGNOSED if not is_deep else 0 if culprits else 2)
    if outermost and not culprits:
        culprits = [search.blame(outermost, report, inner=False)]
    arrays = tuple(_with_hint(array, culprits) for array in report.arrays)
    return replace(report, arrays=arrays, culprits=tuple(culprits))


def _recorded(problem: Problem) -> Call | None:
    """The user's outermost call, with all that ran inside it, up to any exception."""
    with np.errstate(all="ignore"), suppress(Exception):
        upstream = problem.as_upstream(np.ones(problem.masked.size))
    with np.errstate(all="ignore"), record() as recording, suppress(Exception):
        _, backward = problem.fn(copy_of(problem.inputs | problem.constants))
        call_backward(backward, upstream)
    return next(
        (s for s in recording.walk() if isinstance(s, Call) and not is_checker(s.file)), None
    )


class _Search:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.guilty: dict[CodeType, tuple[Call, Report]] = {}  # the first wrong call of each
        self.right: set[Call] = set()
        self.unchecked: set[Call] = set()

    def is_wrong(self, call: Call) -> bool:
        """Check the parts first. A function with a wrong part is not to blame."""
        if not call.backward_calls:  # it played no part in the gradient
            return False
        if sum(map(self.is_wrong, call.children)) or call.code in self.guilty:
            return True
        try:
            evidence = evidence_on(call, self.seed)
        except NOT_A_VERDICT:
            evidence = None
        if evidence and (evidence.fault or evidence.wrong):
            self.guilty[call.code] = call, evidence.report(call.function)
            return True
        (self.right if evidence and evidence.report("").ok else self.unchecked).add(call)
        return False

    def blame(self, call: Call, report: Report, *, inner: bool) -> Culprit:
        parts = [part for part in call.children if part.backward_calls]
        guilty = {wrong.function for wrong, _ in self.guilty.values()}
        candidates = parts or sorted(self.right, key=lambda other: other.started)
        right = [c.function for c in candidates if c in self.right and c.function not in guilty]
        unchecked = [c.function for c in parts if c in self.unchecked and c.function not in right]
        own = [back.line for back in call.backward_calls if back.file == call.file]
        return Culprit(
            call.function,
            call.file,
            call.line,
            backward_line=own[0] if own and not call.delegates else None,
            right=tuple(dict.fromkeys(right)),
            unchecked=tuple(dict.fromkeys(unchecked)),
            wiring=bool(parts and right),
            inner=inner,
            report=report,
        )


def _with_hint(array: ArrayReport, culprits: list[Culprit]) -> ArrayReport:
    """A wrong array that has no hint of its own is sent to the place that has."""
    if array.verdict != "wrong" or array.mistake not in (None, UNKNOWN):
        return array
    if inner := [culprit for culprit in culprits if culprit.inner]:
        names = " or ".join(f"`{culprit.function}`" for culprit in inner)
        kind = (inner[0].report.mistake or UNKNOWN).kind if len(inner) == 1 else UNKNOWN.kind
        return replace(array, mistake=Mistake(kind, f"Put {names} right first: see below."))
    later = Mistake(
        UNKNOWN.kind,
        "A slip spoils every gradient after it: start with the last array that is wrong.",
    )
    return replace(array, mistake=array.mistake or later)
