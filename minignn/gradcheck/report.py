"""The result of a gradient check."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from minignn.arrays import Dense
from minignn.gradcheck.inputs import Case
from minignn.gradcheck.printing import Part, Row, as_html, as_text, listed, side_by_side, values_of
from minignn.gradcheck.tracing.recording import BackwardCall

Verdict = Literal["ok", "wrong", "unchecked", "too small to check", "approximate", "no gradient"]

_ROWS = 12
_COUNTS = ("right", "zero", "kinks", "too_small")
_ADVICE = {
    "unchecked": "nothing could be checked: move the input off the kinks",
    "too small to check": "rounding in the output hides these slopes: try a better scaled input",
    "no gradient": "taken as data",
}


class Mistake(NamedTuple):
    """What the evidence fits. docs/gradient-checks.md lists the kinds."""

    kind: str
    hint: str


class Mismatch(NamedTuple):
    """An entry where the two derivatives differ."""

    entry: tuple[int, ...]
    claimed: float
    measured: float


@dataclass(frozen=True, eq=False)
class Example:
    """On these `arguments`, `backward(upstream)` gives `returned` for a `part` of one array."""

    part: str
    expected: Dense  # by finite differences; NaN at a kink
    returned: Dense
    differs: Dense
    arguments: dict[str, Any]
    upstream: Any

    def __str__(self) -> str:
        title = f"the gradient of {self.part}, for a random upstream gradient:"
        return f"{title}\n{side_by_side(self.expected, self.returned, self.differs)}"


@dataclass(frozen=True)
class ArrayReport:
    """The verdict on one array's gradient. The counts are of entries."""

    name: str
    verdict: Verdict
    right: int = 0
    zero: int = 0  # confirmed to be zero, or too near it to matter
    kinks: int = 0
    too_small: int = 0
    worst: Mismatch | None = None
    example: Example | None = None
    mistake: Mistake | None = None

    @property
    def ok(self) -> bool:
        return self.verdict in ("ok", "no gradient")

    @property
    def confirmed(self) -> int:
        return self.right + self.zero

    @property
    def details(self) -> list[str]:
        lines = []
        if total := self.confirmed + self.kinks + self.too_small:
            counts = {
                "of them as zero": self.zero,
                "skipped at a kink": self.kinks,
                "too small to check": self.too_small,
            }
            parts = [f"{count:,} {what}" for what, count in counts.items() if count]
            lines.append(", ".join([f"{self.confirmed:,} of {total:,} confirmed", *parts]))
        if self.verdict == "ok" and self.kinks and not self.confirmed:
            lines.append("right on both sides of the kink, which moves only part of the gradient")
        if self.worst:
            entry, claimed, measured = self.worst
            where = f"{self.name}{list(entry) or ''}"
            lines.append(
                f"at {where}, backward gives {claimed:.6g} and finite differences {measured:.6g}"
            )
        if self.verdict in _ADVICE:
            lines.append(_ADVICE[self.verdict])
        if self.mistake:
            lines.append(f"hint: {self.mistake.hint}")
        return lines


@dataclass(frozen=True)
class Stretch:
    """The part of a backward pass that leads from a confirmed gradient to a wrong one."""

    array: str  # the wrong one's variable, if it has one; "dW" for the gradient returned for W
    handed_to: BackwardCall | None  # None if it is returned
    wrong: str  # where it is, and what it should be
    confirmed: str
    lines: range
    kept: tuple[int, ...]  # the lines of the forward pass that set what those lines read
    marked: tuple[int, ...]  # the lines of a statement that is shown to be wrong; usually none

    def __str__(self) -> str:
        first, last = self.lines[0], self.lines[-1]
        where = f"lines {first} to {last}" if last > first else f"line {first}"
        if self.kept:
            lines = f"line{'s' * (len(self.kept) > 1)} {', '.join(map(str, self.kept))}"
            where += f", or in what the forward pass keeps for use there ({lines})"
        return (
            f"The first gradient shown to be wrong is {self.wrong}.\n"
            f"The slip lies between that and {self.confirmed}, which is right: in {where}."
        )


@dataclass(frozen=True)
class Culprit:
    """A function that is wrong, though nothing that it calls was found wrong."""

    function: str
    file: str
    line: int  # where the function starts
    backward_line: int | None
    right: tuple[str, ...]  # the functions that it calls; if there are none, those called beside it
    unchecked: tuple[str, ...]  # those that it calls, on which there was no verdict
    stretch: Stretch | None
    wiring: bool  # it joins parts that are right
    inner: bool  # it is called by the function under test, and is not that function itself
    report: "Report"  # on the call that showed it

    def __str__(self) -> str:
        verdict = "only nearly right" if self.report.nearly_right else "wrong"
        text = f"Your `{self.function}` is {verdict}"
        if self.right:
            text += f"; {listed(self.right)} {'is' if len(self.right) == 1 else 'are'} right"
        if self.wiring and not self.report.nearly_right:
            text += ". So the slip is in its wiring, the lines that join them"
        if self.unchecked:
            text += f". Or else the slip is in {listed(self.unchecked)}, which could not be checked"
        text += f'.\n  File "{self.file}", line {self.line}'
        text += f"; its backward starts on line {self.backward_line}" if self.backward_line else ""
        return f"{text}\n{self.stretch}" if self.stretch and self.wiring else text


@dataclass(frozen=True, repr=False)
class Report:
    """The result of a check: a verdict on each array's gradient. It prints as a table.

    `fault` is something wrong with the function as a whole, and `error` what it raised. After a
    search, `tried` says what passed, or `failing_input` holds the smallest failure's arguments.
    """

    subject: str
    arrays: tuple[ArrayReport, ...] = ()
    fault: Mistake | None = None
    error: Exception | None = None
    culprits: tuple[Culprit, ...] = ()
    notes: tuple[str, ...] = ()
    fault_in_backward: bool = False
    tried: str = ""
    failing_input: dict[str, Any] | None = None
    case: Case | None = None  # from which `failing_input` was made

    @property
    def ok(self) -> bool:
        """Whether every gradient was confirmed."""
        all_hold = self.fault is None and all(array.ok for array in self.arrays)
        return all_hold and any(array.confirmed for array in self.arrays)

    @property
    def wrong(self) -> bool:
        """Whether something was found wrong. A check can also fail for want of evidence."""
        return self.fault is not None or any(array.verdict == "wrong" for array in self.arrays)

    @property
    def backward_is_wrong(self) -> bool:
        """Whether what was found wrong is in the backward pass, and not in the forward pass."""
        return self.fault_in_backward or any(array.verdict == "wrong" for array in self.arrays)

    @property
    def nearly_right(self) -> bool:
        """Whether the check failed, but only by under 1% or by a tolerance that the caller set."""
        kinds = {array.mistake and array.mistake.kind for array in self.arrays if not array.ok}
        return self.fault is None and kinds in ({"nearly right"}, {"tolerance"})

    @property
    def culprit(self) -> Culprit | None:
        return self.culprits[0] if self.culprits else None

    @property
    def mistake(self) -> Mistake | None:
        """The most telling diagnosis, or None if nothing was found wrong."""
        if self.culprit and self.culprit.inner:
            return self.culprit.report.mistake
        found = filter(None, [self.fault, *(array.mistake for array in self.arrays)])
        return min(found, key=lambda mistake: mistake.kind == "unknown", default=None)

    def __bool__(self) -> bool:
        return self.ok

    def __getitem__(self, name: str) -> ArrayReport:
        return {array.name: array for array in self.arrays}[name]

    def __repr__(self) -> str:
        return as_text(self._headline(), self._parts())

    def _repr_html_(self) -> str:
        return as_html(self._headline(), self._parts())

    def _headline(self) -> str:
        line = f"{self.subject}: gradient check {'passed' if self.ok else 'FAILED'}"
        if self.fault:
            return f"{line}. {self.fault.hint}"
        if self.nearly_right and self.wrong:
            return f"{line}, though the gradient is nearly right"
        if not self.ok and not self.wrong:
            return f"{line} for want of evidence, though nothing was found wrong"
        data = [array.name for array in self.arrays if array.verdict == "no gradient"]
        return f"{line}, with no gradient for {', '.join(data)}" if self.ok and data else line

    def _parts(self) -> Iterator[Part]:
        if self.arrays:  # an inner culprit's own example says more
            yield _rows(self.arrays, examples=not any(one.inner for one in self.culprits))
        yield from filter(None, [self.tried, *self.notes])
        for culprit in self.culprits:
            yield str(culprit)
            if culprit.inner and culprit.report.arrays:
                yield _rows(culprit.report.arrays, examples=True)
            if culprit.report.fault and culprit.report.fault != self.fault:
                yield culprit.report.fault.hint
        if self.failing_input:
            yield f"The smallest failing input:\n{values_of(self.failing_input)}"


def _rows(arrays: tuple[ArrayReport, ...], *, examples: bool) -> list[Row]:
    """A row for each array. In a long table, arrays with the same findings share one."""
    groups: dict[object, list[ArrayReport]] = {}
    for array in arrays:
        key = (array.verdict, array.mistake, array.worst) if len(arrays) > _ROWS else array.name
        groups.setdefault(key, []).append(array)
    rows = []
    for first, *others in groups.values():
        counts: Any = {k: sum(getattr(one, k) for one in (first, *others)) for k in _COUNTS}
        name = f"{first.name} and {len(others)} more" if others else first.name
        is_near = first.mistake and first.mistake.kind == "nearly right"
        verdict = "nearly right" if is_near else first.verdict
        example = str(first.example) if examples and first.example else ""
        rows.append(Row(name, verdict, first.ok, replace(first, **counts).details, example))
    return rows
