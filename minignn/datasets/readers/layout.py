"""How a text file is laid out, decided once from its first rows."""

import csv
import io
import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from minignn.arrays import Indices
from minignn.datasets.words import TWO_INTEGERS, decimal_mark, is_number, quoted, shape, simplify
from minignn.errors import InputError

Row = list[str]

_SAMPLE = 60  # rows from which the layout is decided
# An empty row, a ruled line, or the count of rows that a database prints.
_BLANK = re.compile(r'[\s,;|"]*$|[\s|:]*[-=][-=\s|:+]*$|\(\d+ rows?\)$')
_OPEN_CELL = re.compile(r'(^|[,;\t| ])"([^"]|"")*$')


class Role(NamedTuple):
    """What a table of edges or of nodes is expected to hold."""

    n_ids: int  # how many ids a row starts with
    has_names: Callable[[Row], bool]  # whether a row holds names of columns that we know
    known: Callable[[], set[str]]  # gives the ids that the other table lists


@dataclass(eq=False)
class Layout:
    """Everything that pandas must be told about a file, and what stood around its table."""

    source: str = ""
    hashtags: bool = False  # whether "#word" is an id, and not a comment
    delimiter: str = ","  # a space stands for any run of spaces and tabs
    decimal: str | None = None  # the decimal mark, if it is certain
    width: int = 0
    header: Row | None = None
    header_line: str | None = None  # files joined end to end repeat it
    start: int = 0  # the line on which the data start
    sample: list[Row] = field(default_factory=list)  # the first rows of data
    titles: dict[int, Row] = field(default_factory=dict)  # by line; also an unfamiliar header
    comments: dict[int, str] = field(default_factory=dict)  # by line

    def rows(self, content: bytes) -> Iterator[tuple[int, str]]:
        """The line number and the text of each row that is neither blank nor a comment."""
        comment = re.compile(r'\s*(%|//|```|"# |' + (r"#\s|##)" if self.hashtags else "#)"))
        # A remark may follow a row, but "Room # B" is one cell unless spaces separate the cells.
        remark = r"([,;\t|] *[.\d]+) +# [^,;\t|]*$"
        remark = r'(\S)\s+#\s[^"]*$' if self.delimiter == " " else remark
        lines = enumerate(io.TextIOWrapper(io.BytesIO(content), "utf-8-sig"), 1)
        for number, text in lines:
            if text == self.header_line or not text[0].isalnum() and comment.match(text):
                self.comments[number] = text.strip()
            elif '"' in text and text.count('"') % 2 and _OPEN_CELL.search(text):
                for _, more in lines:  # a quoted cell may run over several lines
                    text += more
                    if more.count('"') % 2:
                        break
                else:
                    raise self.error(number, "a cell is left open; check the quotation marks")
                yield number, text
            elif "#" in text and (found := re.search(remark, text)):
                self.comments[number] = text[found.end(1) :]
                yield number, text[: found.end(1)] + "\n"
            elif text[0].isalnum() or not _BLANK.match(text):
                yield number, text

    def data(self, content: bytes) -> tuple[bytes, Indices]:
        """The rows of data alone, and the line that each came from."""
        body = b"".join(content.split(b"\n", self.start - 1)[self.start - 1 :])
        marks = b'"', b"#", (self.header_line or "#").encode()
        is_plain = body.isascii() and b"\r" not in content and not any(x in body for x in marks)
        if is_plain and body[:1].isalnum() and not re.search(rb"\n\W", body):  # nothing to skip
            return body, self.start + np.arange(body.count(b"\n", 0, -1) + 1, dtype=np.int32)
        del body
        data, lines = io.BytesIO(), array("i")
        for number, text in self.rows(content):
            if number >= self.start:
                data.write(text.encode())
                lines.append(number)
        return data.getvalue(), np.asarray(lines)

    def cells(self, text: str, *, strict: bool = False) -> Row:
        text = text.strip().replace("\t", " ") if self.delimiter == " " else text
        rows = csv.reader([text], delimiter=self.delimiter, skipinitialspace=True, strict=strict)
        return list(map(str.strip, next(rows)))

    def padded(self, row: Row) -> Row:
        return (row + [""] * self.width)[: self.width]

    def error(self, number: int, problem: str) -> InputError:
        return InputError(f"{self.source}, line {number}: {problem}")


def find_layout(source: str, content: bytes, role: Role, decimal: str | None) -> Layout:
    """The separator, the first row below any titles, the header and the decimal mark."""
    lines = islice(io.BytesIO(content), 1000)
    is_tagged = any(re.match(rb"(?!# )([^,;\t]*[,;\t]\s*|\S+ )#\w", line) for line in lines)
    layout = Layout(source, is_tagged or role.n_ids == 1 and "#" in {x[0] for x in role.known()})
    texts = dict(islice(layout.rows(content), _SAMPLE))
    if not texts:
        raise InputError(f"{source} has no rows but comments or blanks; check that it is the file")
    layout.delimiter = max(" \t;,|", key=lambda mark: _merit(mark, [*texts.values()], role))
    texts = dict(islice(layout.rows(content), _SAMPLE))  # now without remarks
    numbers, rows = list(texts), list(map(layout.cells, texts.values()))
    is_quoted = texts[numbers[0]].count('"') == 2 * len(rows[0]) > 2
    if is_quoted and {len(row) for row in rows[1:]} == {len(rows[0]) + 1}:
        rows[0].insert(0, "")  # R quotes its header, and gives the row names none

    top, layout.width = _top_row(rows, role, layout.delimiter)
    layout.titles = dict(zip(numbers[:top], rows, strict=False))
    layout.start, layout.sample = numbers[top], rows[top:]
    above = [text.lstrip("#%/ ") for n, text in layout.comments.items() if n < layout.start]
    commented = layout.cells(above[-1]) if above else []  # as SNAP and NumPy write a header
    is_named = role.has_names(rows[top])
    has_width = len(commented) in (layout.width, sum(map(bool, rows[top])))
    if has_width and role.has_names(commented) and not is_named:
        layout.header = layout.padded(commented)
    elif is_named or _is_unfamiliar_header(layout, content, role):
        layout.header, layout.header_line = layout.padded(layout.sample.pop(0)), texts[layout.start]
        layout.titles |= {} if is_named else {layout.start: rows[top]}
        layout.start += 1
    cells = set(chain.from_iterable(layout.sample))
    for mark in {".", ","} - {layout.delimiter}:  # it may first be seen far below the sample
        if re.search(rf"\{mark}\d".encode(), content):
            marked = (row for n, row in layout.rows(content) if mark in row and n >= layout.start)
            cells.update(*map(layout.cells, islice(marked, _SAMPLE)))
    # A cell such as 1,2 may be a list of two numbers, except between semicolons.
    has_commas = layout.delimiter == ";" and any("," in x and is_number(x) for x in cells)
    telling = (x for x in cells if has_commas or not TWO_INTEGERS.fullmatch(x))
    layout.decimal = decimal or decimal_mark(telling) or ("," if has_commas else None)
    return layout


def _merit(delimiter: str, texts: list[str], role: Role) -> tuple[int, ...]:
    """How well a separator suits these rows. A known header counts most, then regular rows."""
    rows, layout = [], Layout(delimiter=delimiter)
    for text in texts:
        with suppress(csv.Error):  # the quotation marks may make no sense with this separator
            rows.append(layout.cells(text, strict=True))
    later = rows[len(rows) // 2 :]  # these are clear of any title
    widths = Counter(len(row) for row in later if len(row) > 1)
    headers = [len(row) for row in rows[:10] if role.has_names(row)]
    if delimiter == " ":  # spaces are in names and titles too, so they need more proof
        is_named = any(2 * widths[width] > len(later) for width in headers)
        is_numbered = all(re.match(r"\s*\d+\s+\d+(\s|$)", t) for t in texts[len(texts) // 2 :])
        is_spaced = is_numbered and any(re.match(r"\s*\d+( |\t[\t ])\s*\d", t) for t in texts)
        return is_named, is_spaced, max(widths.values()) if is_named else 0, 1
    if later and 2 * widths.total() >= len(later):
        return max(headers, default=0) > 1, False, max(widths.values()), 2
    is_one_column = len(texts[0].split()) == 1 and role.has_names(texts[0].split())
    return False, False, 0, 2 * (is_one_column and delimiter == ",")


def _top_row(rows: list[Row], role: Role, delimiter: str) -> tuple[int, int]:
    """The likeliest header, or else the first full row; and the table's width."""
    usual = Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]

    def merit(i: int) -> tuple[bool, ...]:
        row, filled = rows[i], sum(map(bool, rows[i]))
        fits = len(row) == usual or any(len(later) == len(row) for later in rows[i + 1 :])
        is_full = filled >= min(2, usual)
        if is_full and role.has_names(row) and (fits or delimiter != " "):
            # A row such as "Name:,My study,," is only a detail.
            return True, fits, 2 * filled > len(row), not row[0].endswith(":")
        return False, is_number(row[0]) or fits and is_full

    top = max(range(min(len(rows), 20)), key=merit)
    return top, len(rows[top]) if merit(top)[0] else max(len(rows[top]), usual)


def _is_unfamiliar_header(layout: Layout, content: bytes, role: Role) -> bool:
    """Whether a first row with no known names is a header. If nothing tells, the user is asked."""
    top, n_ids = layout.sample[0], role.n_ids
    rows = [layout.padded(row) for row in layout.sample if row != top]
    columns = [cells for cells in zip(layout.padded(top), *rows, strict=True) if any(cells)]
    first, ids = [cells[0] for cells in columns], [cells[0] for cells in columns[:n_ids]]
    below = [set(map(shape, set(cells[1:]))) - {""} for cells in columns]
    shapes = list(zip(map(shape, first), below, strict=True))
    is_above_numbers = any(own not in ("", "0") and rest == {"0"} for own, rest in shapes[n_ids:])
    if is_above_numbers or not first[0] and all(first[1:]) and first[n_ids:]:
        return True  # the second is pandas' blank above its index
    # An id is like the others, or is seen again: in the other table, or at the start of a row.
    texts = (text for _, text in layout.rows(content) if ids[0] in text or ids[-1] in text)
    starts = ([*filter(None, row)][:n_ids] for row in map(layout.cells, texts) if row != top)
    fits = [own in rest for own, rest in shapes]
    if not rows or any(fits[:n_ids]) or any({*ids} & {*s} for s in starts) or {*ids} & role.known():
        return False
    is_series = any(len(rest) == 1 and "0" in min(rest) for rest in below[:n_ids])  # n1, n2, ...
    is_pair = re.fullmatch(r"(\w{2,})(1|a) \1(2|b)", " ".join(map(simplify, ids)))  # gene1 gene2
    steps = {int(x) - j if x.isdecimal() else (x, j) for j, x in enumerate(first[n_ids:])}
    is_counting = len(first) > n_ids + 1 and len(steps) == 1  # 0, 1, 2 or 2019, 2020
    if any(fits) and not is_counting and not (is_series and n_ids == 1):
        return False
    if is_series or is_pair or role.known() >= {x for cells in columns[:n_ids] for x in cells[1:]}:
        return True
    what, names = ("a node", "id,...") if n_ids == 1 else ("an edge", "source,target")
    problem = f"{' and '.join(map(quoted, ids))} could be {what} or a header"
    raise layout.error(layout.start, f"{problem}; give the file the header {names}")
