"""Delimited text as people save it, read into a grid of strings that remembers its lines."""

import csv
import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from minignn.arrays import Dense
from minignn.datasets.columns import TEXT, Table, is_number
from minignn.errors import InputError

Row = list[str]
IsHeader = Callable[[Row], bool]

_SAMPLE = 100  # rows from which the layout is judged


def read_table(path: Path, is_header: IsHeader, *, hashtags: bool = False) -> Table:
    """Read a file. It comes back with `names` only if `is_header` knows one of its first rows.

    With `hashtags`, or if later cells start so too, "#word" is an id and not a comment.
    """
    try:
        with path.open(encoding="utf-8-sig") as file:
            head: list[str] = []
            while lines := list(islice(file, _SAMPLE)):  # until well past the opening comments
                head += lines
                if any(line.strip()[:1] not in "#%" for line in lines[_SAMPLE // 2 :]):
                    break
            if "\0" in "".join(head):
                raise UnicodeError
            return _read(str(path), head, file, is_header, hashtags)
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text; unpack it, or save it as CSV UTF-8") from None


def _read(name: str, head: Row, rest: Iterable[str], is_header: IsHeader, tags: bool) -> Table:
    tags = tags or any(re.search(r"^(?!#\s)([^,;\t]*[,;\t]\s*|\S+ )#\w", line) for line in head)
    comment = re.compile(r'\s*(%|//|```|"# |' + (r"#\s|##)" if tags else "#)"))
    body = [line for line in head if line.strip(",;\t \n") and not comment.match(line)]
    delimiter = _delimiter(body, is_header)
    skipped: list[tuple[int, str]] = []
    rows = _rows(name, chain(head, rest), delimiter, comment, skipped)
    sample = list(islice(((n, row) for n, row in rows if any(map(str.strip, row))), _SAMPLE))
    if not sample:
        raise InputError(f"{name} has no rows; check that it is the right file")

    start, width = _start([row for _, row in sample], is_header)
    titles, first_line = [row for _, row in sample[:start]], sample[start][0]
    comments = [text.lstrip("#%/ ") for line, text in skipped if line < first_line]
    short: list[tuple[int, int]] = []
    table = _grid(name, chain(sample[start:], rows), width, delimiter, short)
    table.titles, table.comments = titles, comments
    _require_clear_omissions(table, short)
    _require_clear_comments(table, [(line, text) for line, text in skipped if line > first_line])

    # SNAP and numpy.savetxt write their header as a comment.
    commented = [cell.strip() for cell in _cells("".join(comments[-1:]), delimiter)]
    if is_header(table.cells[0].tolist()):
        table.take_header()
    elif len(commented) == width and is_header(commented):
        table.names = commented
    return table


def _split(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    if delimiter == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _delimiter(lines: Row, is_header: IsHeader) -> str:
    """The separator that gives a known header, or else the most regular rows."""
    half = len(lines) // 2  # from here on, the lines are clear of any title
    numbered = [re.match(r"\s*\d+(\s+)\d+(\s|$)", line) for line in lines]
    if all(numbered[half:]) and any(" " in match[1] for match in numbered if match):
        return " "  # whatever tabs or decimal commas follow
    scores = {}
    for delimiter in "\t;,| ":
        rows = [_cells(line, delimiter) for line in lines]
        widths = Counter(len(row) for row in rows[half:] if len(row) > 1)
        headers = [len(row) for row in rows[:10] if len(row) > 1 and is_header(row)]
        if delimiter == " ":  # spaces are in names and titles too, so they need more proof
            headers = [width for width in headers if 2 * widths[width] > len(lines) - half]
        if 2 * widths.total() >= len(lines) - half > 0 and (headers or delimiter != " "):
            scores[delimiter] = bool(headers), max(widths.values())
    if not scores:
        return "," if lines and len(lines[0].split()) == 1 and is_header(lines[:1]) else " "
    return max(scores, key=lambda delimiter: scores[delimiter])


def _cells(line: str, delimiter: str) -> Row:
    """One line's cells, or none if its quotation marks make no sense with this separator."""
    try:
        return next(_split([line], delimiter), [])
    except csv.Error:
        return []


def _rows(
    name: str,
    lines: Iterable[str],
    delimiter: str,
    comment: re.Pattern[str],
    skipped: list[tuple[int, str]],
) -> Iterator[tuple[int, Row]]:
    """Each row with its first line's number. Comment lines go to `skipped`."""
    remark = re.compile(r'\s#\s[^\d"][^"]*' if delimiter == " " else r'\s#\s[^\d"][^",;\t|]*$')
    line = 1

    def uncommented(text: str) -> str:
        if comment.match(text):
            skipped.append((line, text.strip()))
            return ""
        return remark.sub("", text)

    lines = (uncommented(t) if "#" in t or t[0] in "%/` \t" else t for t in lines)
    reader = _split(lines, delimiter)
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1  # type: ignore[attr-defined]
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: {error}; check the quotation marks") from None


def _start(rows: list[Row], is_header: IsHeader) -> tuple[int, int]:
    """How many title rows come before the table, and how wide the table is.

    It starts at a known header, or else at the first row that is shaped like the others.
    """
    usual = Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]
    starts: list[tuple[int, int, int]] = []  # (doubt, row, width)
    for i, row in enumerate(rows[:10]):
        is_lone = usual > 1 and row[0] and not any(row[1:])
        is_cut_up = all(len(later) != len(row) for later in rows[i + 1 :])  # as prose would be
        if is_header(row) and not is_lone and (not is_cut_up or len(row) > 1 and not starts):
            starts.append((0 if not is_cut_up else 1, i, len(row)))
        elif is_number(row[0]) or not is_lone and (len(row) == usual or not is_cut_up):
            starts.append((2, i, max(len(row), usual)))
    _, start, width = min(starts, default=(0, 0, usual))
    return start, width


def _grid(
    name: str,
    rows: Iterable[tuple[int, Row]],
    width: int,
    delimiter: str,
    short: list[tuple[int, int]],
) -> Table:
    """Pack rows a block at a time: NumPy holds a cell in a quarter of the space that Python does.

    Rows that stop early are padded, and their place and length go to `short`.
    """
    blocks, cells, lines = [], [], array("q")
    for line, row in rows:
        if len(row) != width:
            if not any(map(str.strip, row)):
                continue
            if any(map(str.strip, row[width:])):
                raise InputError(
                    f"{name}, line {line}: {len(row)} cells where {width} were expected; "
                    f"put quotation marks around any cell that holds {delimiter!r}"
                )
            if len(row) < width:
                short.append((len(lines), len(row)))
            row = (row + [""] * width)[:width]
        cells += row
        lines.append(line)
        if len(cells) > 50_000:
            blocks.append(_packed(cells))
            cells = []
    blocks.append(_packed(cells))
    return Table(name, np.concatenate(blocks).reshape(-1, width), np.array(lines), delimiter)


def _packed(cells: Row) -> Dense:
    """Text that looks the same is the same, however its accents and spaces were encoded."""
    if not "".join(cells).isascii():
        cells = [unicodedata.normalize("NFC", cell).replace("\xa0", " ") for cell in cells]
    return np.array(list(map(str.strip, cells)), TEXT)


def _require_clear_omissions(table: Table, short: list[tuple[int, int]]) -> None:
    """A row may stop early only if its last cell could not have slipped from the next column."""
    following = {n: set(table.cells[:, n].tolist()) for n in {n for _, n in short}}
    numeric = {n: any(map(is_number, words)) for n, words in following.items()}
    for row, n in short:
        last = table.cells[row, n - 1]
        if last and (last in following[n] or numeric[n] and is_number(last)):
            raise table.error(
                row, f"{n} cells where {table.width} were expected; add the missing ones"
            )


def _require_clear_comments(table: Table, skipped: list[tuple[int, str]]) -> None:
    """Among the rows, "#ann,bob" is a row switched off if ann is known. If not, who can say?"""
    tagged = [(line, text) for line, text in skipped if re.match(r"#[^\W\d]", text)]
    known = set(table.cells[:, :2].ravel().tolist()) if tagged else set()
    for line, text in tagged if table.delimiter != " " else ():
        row = _cells(text, table.delimiter)
        if len(row) == table.width and " " not in row[0] and row[0][1:] not in known:
            raise InputError(
                f"{table.source}, line {line}: {row[0]!r} could be an id or a comment; "
                "put an id in quotation marks, or a space after a comment's #"
            )
