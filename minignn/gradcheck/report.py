"""The result of a gradient check, for a terminal and for a notebook."""

from dataclasses import dataclass
from html import escape
from typing import Literal, NamedTuple

Kind = Literal[
    "transpose",
    "factor",
    "sign",
    "mask",
    "term",
    "mean",
    "shape",
    "mutation",
    "randomness",
    "upstream",
    "order",
    "not finite",
    "unknown",
]
Verdict = Literal["ok", "wrong", "unchecked", "too small to check", "no gradient"]


class Mistake(NamedTuple):
    """What the evidence fits."""

    kind: Kind
    hint: str


class Mismatch(NamedTuple):
    """An entry, or None for a random direction, where the two derivatives differ."""

    entry: tuple[int, ...] | None
    claimed: float
    measured: float


@dataclass(frozen=True)
class ArrayReport:
    """The verdict on one array's gradient. The counts are of entries or random directions."""

    name: str
    verdict: Verdict
    right: int = 0
    wrong: int = 0
    kinks: int = 0
    too_small: int = 0
    worst: Mismatch | None = None
    mistake: Mistake | None = None
    by_direction: bool = False

    @property
    def ok(self) -> bool:
        return self.verdict not in ("wrong", "unchecked")

    @property
    def details(self) -> list[str]:
        counts = {
            "agree": self.right,
            "differ": self.wrong,
            "skipped at a kink": self.kinks,
            "too small to check": self.too_small,
        }
        lines = [", ".join(f"{count} {what}" for what, count in counts.items() if count)]
        if self.by_direction:
            lines[0] = f"random directions: {lines[0]}"
        if self.worst:
            entry, claimed, measured = self.worst
            where = "a random direction" if entry is None else f"{self.name}{list(entry) or ''}"
            lines.append(
                f"worst at {where}: backward gives {claimed:.6g}, finite differences {measured:.6g}"
            )
        if self.verdict == "unchecked":
            lines.append("nothing could be checked: move the input off the kinks")
        if self.mistake:
            lines.append(f"hint: {self.mistake.hint}")
        return [line for line in lines if line]


@dataclass(frozen=True, repr=False)
class Report:
    """A verdict for each array. `fault` is something wrong with the function as a whole."""

    subject: str
    arrays: tuple[ArrayReport, ...] = ()
    fault: Mistake | None = None

    @property
    def ok(self) -> bool:
        return self.fault is None and all(array.ok for array in self.arrays)

    @property
    def mistake(self) -> Mistake | None:
        """The most telling diagnosis, or None if no gradient was found wrong."""
        found = [m for m in (self.fault, *(array.mistake for array in self.arrays)) if m]
        return min(found, key=lambda mistake: mistake.kind == "unknown", default=None)

    def __bool__(self) -> bool:
        return self.ok

    def __getitem__(self, name: str) -> ArrayReport:
        return {array.name: array for array in self.arrays}[name]

    def _headline(self) -> str:
        line = f"{self.subject}: gradient check {'passed' if self.ok else 'FAILED'}"
        return f"{line}. {self.fault.hint}" if self.fault else line

    def __repr__(self) -> str:
        names = max((len(array.name) for array in self.arrays), default=0)
        verdicts = max((len(array.verdict) for array in self.arrays), default=0)
        lines = [self._headline()]
        for array in self.arrays:
            start = f"  {array.name:{names}}  {array.verdict:{verdicts}}  "
            lines.append((start + f"\n{' ' * len(start)}".join(array.details)).rstrip())
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        cell = '<td style="text-align:left;vertical-align:top">'
        rows = "".join(
            f"<tr>{cell}<code>{escape(array.name)}</code></td>"
            f"{cell}{'✓' if array.ok else '✗'} {array.verdict}</td>"
            f"{cell}{'<br>'.join(map(escape, array.details))}</td></tr>"
            for array in self.arrays
        )
        return f"<p><b>{escape(self._headline())}</b></p><table>{rows}</table>"
