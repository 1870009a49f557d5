"""A table held by pandas: finding a column in it, and reading that column as words or numbers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from textwrap import shorten

import numpy as np
import pandas as pd

from minignn.arrays import Dense, Indices
from minignn.datasets.readers.layout import Layout
from minignn.datasets.recipe import Column
from minignn.datasets.words import NUMBER, UNKNOWN, as_word, decimal_mark, listing, quoted
from minignn.errors import InputError, unknown

WHICH_MARK = "pass --decimal point for the first, or --decimal comma for the second"
_TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


@dataclass(eq=False)
class Table:
    """The cells of a file or a DataFrame, or the attributes of a graph."""

    source: str
    frame: pd.DataFrame
    names: list[str] | None = None  # the header
    layout: Layout = field(default_factory=Layout)
    unit: str | None = None  # what the frame's index counts: "line" or "row"
    has_index: bool = False  # whether column 0 is a DataFrame's index, which has no position
    drawing: Iterable[str] = ()  # the columns that only say how to draw a node
    notes: list[str] = field(default_factory=list)  # on how it was read

    def __post_init__(self) -> None:
        self.width: int = self.frame.shape[1]
        self.is_text = [dtype.kind not in "biuf" for dtype in self.frame.dtypes]  # not numbers
        self.places: dict[str, list[int]] = {}  # the columns of each name, in lower case
        for j in range(self.width):
            self.places.setdefault(self.name(j).casefold(), []).append(j)

    @classmethod
    def of_file(cls, frame: pd.DataFrame, layout: Layout) -> "Table":
        """Without the empty columns that spreadsheets leave at the sides."""
        names = layout.header or [""] * layout.width
        unnamed = frame[[j for j, name in enumerate(names) if not name]]
        used = frame.columns.drop(unnamed.columns[~filled(unnamed).any(axis=0)]).tolist() or [0]
        frame, names = frame.loc[:, used[0] : used[-1]], names[used[0] : used[-1] + 1]
        return cls(layout.source, frame, layout.header and names, layout, "line")

    def __len__(self) -> int:
        return len(self.frame)

    def name(self, j: int) -> str:
        """A column's name, or else its position."""
        return self.names[j] if self.names and self.names[j] else f"column {j + 1}"

    def error(self, row: int, problem: str) -> InputError:
        place = f", {self.unit} {self.frame.index[row]}" if self.unit else ""
        return InputError(f"{self.source}{place}: {problem}")

    def find(self, column: Column, *, by_position: bool = True) -> int:
        """The index of a column, given its name in any letter case or its position."""
        text, count = as_word(column), self.width - self.has_index
        places = self.places.get(text.casefold(), []) if isinstance(column, str) else []
        places = [j for j in places if self.name(j) == text] or places
        if len(places) > 1:
            raise InputError(f"{self.source} has {len(places)} columns called {text!r}; rename one")
        if places:
            return places[0]
        if by_position and re.fullmatch(r"-?\d+", text):
            if not 0 < abs(int(text)) <= count:
                remedy = f"count from 1 to {count}, or back from -1"
                raise InputError(f"{self.source} has no column {text}; {remedy}")
            return int(text) - 1 + self.has_index if int(text) > 0 else self.width + int(text)
        if not self.names:
            raise InputError(f"{self.source} has no header and so no {text!r}; give a position")
        problem = str(unknown("column", text, filter(None, self.names)))
        raise InputError(f"{self.source}: {shorten(problem, 140, placeholder='...')}")

    def words(self, *columns: int) -> tuple[Indices, list[str]]:
        """Which word each cell is, row by row, and the distinct words in order of appearance."""
        part = self.frame.iloc[:, list(columns)]
        part = part.astype(object) if part.dtypes.nunique() > 1 else part  # or ids could be rounded
        cells = pd.concat([column for _, column in part.items()])  # then taken row by row
        cells = cells.array.take(np.arange(len(cells)).reshape(len(columns), -1).T.ravel())
        try:
            codes, distinct = cells.factorize()
        except TypeError:  # a DataFrame's cells may be lists, which cannot be hashed
            codes, distinct = pd.factorize(np.array(list(map(str, cells)), object))
        words = [as_word(cell, self.layout.decimal) for cell in distinct.tolist()]
        words += [""] if (codes < 0).any() else []  # pandas gives a missing cell the code -1
        if words == distinct.tolist():  # no two were made the same
            return codes.astype(np.int32), words
        merged, distinct = pd.factorize(np.array(words, object))
        return merged.astype(np.int32)[codes], distinct.tolist()

    def text(self, j: int) -> list[str]:
        codes, words = self.words(j)
        return [words[code] for code in codes.tolist()]

    def numbers(self, j: int) -> Dense:
        """Column j, with NaN where a number is missing and infinity where a cell is not one."""
        if not self.is_text[j]:
            x = self.frame.iloc[:, j]  # integers need no copy, since none of them is missing
            return np.asarray(x if x.dtype == np.int64 else x.to_numpy(float, na_value=np.nan))
        # What pandas left as text may be a spreadsheet's 1,200, $5, 12% or yes.
        codes, distinct = self.words(j)
        words = pd.Series(distinct, dtype=object).str.casefold()
        bare = words.replace(_TRUTHS).replace({r" ?[$€£¥%] ?": "", "−": "-"}, regex=True)
        mark = decimal_mark(bare) or self.layout.decimal
        fits = bare.str.fullmatch(NUMBER[mark or "."].pattern).astype(bool)
        row = None if mark else first((fits & bare.str.contains(",")).to_numpy()[codes])
        if row is not None:
            problem = f"{distinct[codes[row]]!r} could be thousands or a decimal"
            raise self.error(row, f"{problem}; {WHICH_MARK}")
        plain = bare[fits].replace({rf"[^-+e\d{mark or '.'}]": "", ",": "."}, regex=True)
        values = np.where(words.isin([*UNKNOWN, "none"]), np.nan, np.inf)
        values[fits] = pd.to_numeric(plain, errors="coerce").fillna(np.inf)
        return np.asarray(values / np.where(words.str.contains("%"), 100, 1))[codes]

    def finite(self, j: int) -> Dense:
        """Column j, which must hold numbers, though some may be missing."""
        values = self.numbers(j)
        if (row := first(np.isinf(values))) is not None:
            problem = f"{quoted(self.text(j)[row])} in {self.name(j)} is not a finite number"
            raise self.error(row, f"{problem}; correct it, or choose other columns")
        return values

    def note_skips(self, ids: list[str]) -> None:
        """Note the lines that were passed over. One that may be a row of data is refused."""
        layout, notes, known = self.layout, self.notes, set(ids)
        is_uneven = not self.names and len(set(map(len, layout.sample))) > 1  # so any row may fit
        for line, row in layout.titles.items():
            shown = quoted(layout.delimiter.join(row).strip(layout.delimiter))
            if row[0] in known or is_uneven or shown.casefold() in ("'source'", "'target'"):
                problem = f"{shown} does not fit the rows below, but may not be a title"
                raise layout.error(line, f"{problem}; if it is one, put '# ' before it")
            notes.append(f"{self.source}, line {line}: {shown} taken as a title or header")
        lines = []
        for line, text in layout.comments.items():
            row = layout.cells(text)
            is_row = len(row) == layout.width and re.fullmatch(r"#[^\W\d]\S*", row[0])
            is_unclear = is_row and layout.delimiter != " " and row[0][1:] not in known
            if is_unclear and line >= layout.start:
                remedy = "put an id in quotation marks, or a space after a comment's #"
                raise layout.error(line, f"{quoted(row[0])} could be an id or a comment; {remedy}")
            lines += [line] if line >= layout.start or is_row and not self.names else []
        if lines:
            notes.append(f"{self.source}: comments or headers skipped on line {listing(lines)}")


def filled(frame: pd.DataFrame) -> Dense:
    """Which cells hold anything."""
    return np.asarray(frame.notna() & (frame != ""), bool)


def first(is_so: Dense) -> int | None:
    """The first place that holds True, if any does."""
    return int(is_so.argmax()) if is_so.any() else None


def counts_rows(values: Dense) -> bool:
    """Whether these numbers are 0, 1, 2, ... or 1, 2, 3, ..., for too long to be chance."""
    return len(values) >= 10 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
