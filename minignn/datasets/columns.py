"""A table of text, and how to find a column in it and read that column as numbers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from minignn.arrays import Dense, Indices
from minignn.errors import InputError, unknown

Column = str | int  # a name, or a position counted from 1; -1 is the last

TEXT = np.dtypes.StringDType()
MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "?", "-", "–", "—", "."}
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_WORDS |= dict.fromkeys([*MISSING, "none"], np.nan)

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = {  # thousands, by decimal mark
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([,'’\s]\d{3})+(\.\d+)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([.'’\s]\d{3})+(,\d+)?"),
}
_TWO_WAYS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def simplify(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def counts_rows(values: Dense) -> bool:
    """Whether these numbers are 0, 1, 2, ... or 1, 2, 3, ..., for too long to be chance."""
    return len(values) >= 10 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


@dataclass(eq=False)
class Table:
    """The cells of a file, or the attributes of a graph."""

    source: str
    cells: Dense  # (rows, columns) of text
    lines: Indices | None = None  # (rows,): where each row is in the file
    delimiter: str = ","
    names: list[str] | None = None  # the header
    titles: list[list[str]] = field(default_factory=list)  # rows skipped above the table
    comments: list[str] = field(default_factory=list)  # those above the table

    @property
    def width(self) -> int:
        return int(self.cells.shape[1])

    def name(self, j: int) -> str:
        """A column's name, or else its position."""
        return self.names[j] if self.names and self.names[j] else f"column {j + 1}"

    def listing(self, columns: Iterable[int]) -> str:
        names = [self.name(j) for j in columns]
        return ", ".join(names[:6]) + (f" and {len(names) - 6:,} more" if names[6:] else "")

    def error(self, row: int, problem: str) -> InputError:
        line = "" if self.lines is None else f", line {self.lines[row]}"
        return InputError(f"{self.source}{line}: {problem}")

    def take_header(self) -> None:
        """Make the first row the header. Files joined end to end repeat it further down."""
        self.names = self.cells[0].tolist()
        repeats = np.flatnonzero(self.cells[:, -1] == self.names[-1])
        self._drop_rows(repeats[(self.cells[repeats] == self.cells[0]).all(axis=1)])

    def drop_blanks(self, *, inner: bool) -> None:
        """Drop empty rows and unnamed empty columns: at the sides, or `inner` ones too."""
        filled = self.cells != ""
        self._drop_rows(np.flatnonzero(~filled.any(axis=1)))
        kept = filled.any(axis=0) | np.array(self.names or [""], bool)
        if not inner:
            kept = np.maximum.accumulate(kept) & np.maximum.accumulate(kept[::-1])[::-1]
        if not kept.all():
            self.cells = self.cells[:, kept]
            self.names = self.names and [self.names[j] for j in np.flatnonzero(kept)]

    def _drop_rows(self, rows: Indices) -> None:
        if rows.size and self.lines is not None:
            kept = (
                slice(1, None) if rows.tolist() == [0] else np.delete(range(len(self.lines)), rows)
            )
            self.cells, self.lines = self.cells[kept], self.lines[kept]

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for j in range(self.width):
            for key in {self.name(j), self.name(j).casefold()}:
                places.setdefault(key, []).append(j)
        return places

    def find(self, column: Column, *, by_position: bool = True) -> int:
        """The index of a column, given its name in any letter case or its position."""
        text = str(column).strip()
        places = self._places.get(text) or self._places.get(text.casefold(), [])
        places = [j for j in places if self.name(j) == text] or places
        if isinstance(column, str) and len(places) == 1:
            return places[0]
        if isinstance(column, str) and places:
            raise InputError(f"{self.source} has {len(places)} columns called {text!r}; rename one")
        if by_position and re.fullmatch(r"-?\d+", text):
            if not 0 < abs(int(text)) <= self.width:
                raise InputError(
                    f"{self.source} has no column {text}; count from 1 to {self.width}, "
                    "or back from -1"
                )
            return int(text) - 1 if int(text) > 0 else self.width + int(text)
        if not self.names:
            raise InputError(
                f"{self.source} has no header and so no {text!r}; add one, or give a position"
            )
        raise InputError(f"{self.source}: {unknown('column', text, self.names[:50])}")

    def numbers(self, j: int, *, required: bool = False) -> Dense | None:
        """Column j as numbers, with NaN where one is missing, or None if it is mostly text."""
        cells = self.cells[:, j]
        try:
            if "," in self._marks or "_" in "".join(cells[:10].tolist()):
                raise ValueError  # Python would misread 1.234 and 1_2
            values = cells.astype(np.float64)
        except ValueError:
            words = cells.tolist()
            marks = _decimal_marks(distinct := set(words)) or self._marks
            parsed = {word: _parse(word, "," if marks == {","} else ".") for word in distinct}
            wrong = [i for i, word in enumerate(words) if parsed[word] is None]
            values = np.array([parsed[word] for word in words], np.float64)
            if wrong and not required and np.isfinite(values).sum() < len(wrong):
                return None
            if wrong and not required and not any(map(_has_digit, distinct)):
                return None  # yes, no and maybe
            if wrong:
                raise self._not_a_number(wrong[0], j) from None
            for i, word in enumerate(words if len(marks) != 1 else ()):
                if "," in word and _TWO_WAYS.fullmatch(_bare(word)):
                    problem = f"{word!r} could be thousands or a decimal; write it without a comma"
                    raise self.error(i, problem) from None
        if np.isinf(values).any():
            raise self._not_a_number(int(np.isinf(values).argmax()), j)
        return values

    def _not_a_number(self, row: int, j: int) -> InputError:
        problem = f"{self.cells[row, j]!r} in {self.name(j)} is not a finite number"
        return self.error(row, f"{problem}; correct it, or choose other columns")

    @cached_property
    def _marks(self) -> set[str]:
        """The decimal marks that the first rows use. Semicolons suggest a comma."""
        words = set(self.cells[:100].ravel().tolist())
        has_commas = any("," in word and is_number(word) for word in words)
        return _decimal_marks(words) or ({","} if self.delimiter == ";" and has_commas else set())


def _has_digit(word: str) -> bool:
    return any(map(str.isdigit, word))


def _bare(word: str) -> str:
    """Without a currency or percent sign, and with a plain minus."""
    return re.sub(r"\s?[$€£¥%]\s?", "", word).replace("−", "-")


def _decimal_marks(words: Iterable[str]) -> set[str]:
    """The marks that some word can only be read with: 1,5 and 1.234,5 but not 1,234."""
    numbers = (_bare(word) for word in words if "," in word or "." in word)
    return {
        mark
        for word in numbers
        for mark, grouped in _GROUPED.items()
        if not _TWO_WAYS.fullmatch(word)
        and (grouped.fullmatch(word) or mark in word and is_number(word))
    }


def _parse(word: str, mark: str) -> float | None:
    if word.casefold() in _WORDS:
        return _WORDS[word.casefold()]
    text = _bare(word)
    if _GROUPED[mark].fullmatch(text):
        text = re.sub(rf"[^-\d{mark}]", "", text)
    return float(text.replace(",", ".")) / (100 if "%" in word else 1) if is_number(text) else None
