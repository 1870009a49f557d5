"""How a text file is laid out, judged from its first rows, and its rows without the clutter."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice, repeat, tee
from operator import itemgetter

from minignn.datasets.words import UNKNOWN, decimal_mark, is_number, shape
from minignn.errors import InputError

Row = list[str]
Numbered = Iterable[tuple[int, str]]  # lines with their numbers
IsHeader = Callable[[Row], bool]

_SAMPLE = 60  # rows from which the layout is judged
_BLANK = re.compile(r'[\s,;|"]*$|[\s|:]*[-=][-=\s|:+]*$')  # or a ruled line


@dataclass(eq=False)
class Layout:
    """Everything that pandas must be told about a file, and what stood around its table."""

    source: str = ""
    delimiter: str = ","  # a space stands for any run of spaces and tabs
    hashtags: bool = False  # whether "#word" is an id, and not a comment
    decimal: str | None = None  # the decimal mark, if the first rows show it
    width: int = 0
    header: Row | None = None
    header_line: str | None = None  # files joined end to end repeat it
    start: int = 0  # the line on which the data start
    sample: list[Row] = field(default_factory=list)  # the first rows of data
    skipped: dict[int, Row] = field(default_factory=dict)  # by line: titles, a guessed header
    comments: dict[int, str] = field(default_factory=dict)  # by line

    def split(self, lines: Iterable[str], *, strict: bool = False) -> Row:
        """The cells of the first row."""
        if self.delimiter == " ":
            lines = (line.strip().replace("\t", " ") for line in lines)
        rows = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=strict)
        return list(map(str.strip, next(rows, [])))

    def records(self, lines: Numbered, more: Numbered = ()) -> Iterator[tuple[int, str]]:
        """Each row's line and text, without blanks or comments. A quoted cell may take `more`."""
        comment = re.compile(r'\s*(%|//|```|"# |' + (r"#\s|##)" if self.hashtags else "#)"))
        # A remark may follow a row, but "Room # B" is one cell unless spaces separate the cells.
        remark = r"([,;\t|] *[.\d]+) +# [^,;\t|]*$"
        remark = r'(\S)\s+#\s[^"]*$' if self.delimiter == " " else remark
        for number, text in (lines := iter(lines)):
            if text == self.header_line or not text[0].isalnum() and comment.match(text):
                self.comments[number] = text.strip()
            elif text.count('"') % 2:
                yield number, self._whole_row(number, chain([(number, text)], lines, more))
            elif "#" in text and (found := re.search(remark, text)):
                self.comments[number] = text[found.end(1) :]
                yield number, text[: found.end(1)] + "\n"
            elif text[0].isalnum() or not _BLANK.match(text):
                yield number, text

    def _whole_row(self, number: int, lines: Numbered) -> str:
        """A quoted cell may run over several lines."""
        taken: Row = []
        try:
            self.split((taken.append(text) or text for _, text in lines), strict=True)  # type: ignore[func-returns-value]
        except csv.Error:
            raise self.error(number, "a cell is left open; check the quotation marks") from None
        return "".join(taken)

    def blocks(self, lines: Iterable[str]) -> Iterator[dict[int, str]]:
        """The rows of data by line, with `width` cells each: pandas would pad or cut in silence."""
        numbered = islice(enumerate(lines, 1), self.start - 1, None)
        while block := dict(islice(numbered, 10 + 2000 // self.width)):
            texts = block.values()  # most blocks are plain, and need no look at each line
            text, starts = "".join(texts), "".join(map(itemgetter(0), texts))
            is_plain = starts.isalnum() and '"' not in text and "#" not in text
            if not is_plain or self.header_line in texts or not self._fit(texts):
                rows = self.records(block.items(), numbered)
                block = {number: self._evened(number, text) for number, text in rows}
            yield block

    def _fit(self, texts: Iterable[str]) -> bool:
        """Whether these rows, which quote nothing, all have `width` cells."""
        if self.delimiter == " ":
            return set(map(len, map(str.split, texts))) == {self.width}
        return set(map(str.count, texts, repeat(self.delimiter))) == {self.width - 1}

    def _evened(self, number: int, text: str) -> str:
        if self._fit(["_".join(text.split('"')[::2])]):
            return text
        row = self.split([text])
        problem = f"{len(row)} cells where {self.width} were expected"
        if any(row[self.width :]):
            remedy = f"put quotation marks around any cell that holds {self.delimiter!r}"
            is_ragged = len({len(other) for other in self.sample}) > 3
            remedy = "if it is an adjacency list, end its name in .adjlist" if is_ragged else remedy
            raise self.error(number, f"{problem}; {remedy}")
        # A row may stop early only if its last cell could not have slipped from the next column.
        following = (shape(other[len(row)]) for other in self.sample if other[len(row) :])
        if len(row) < self.width and row[-1] and shape(row[-1]) in following:
            raise self.error(number, f"{problem}; add the missing ones")
        cells = (cell.replace('"', '""') for cell in self.padded(row))
        return self.delimiter.join(f'"{cell}"' for cell in cells) + "\n"

    def padded(self, row: Row) -> Row:
        return (row + [""] * self.width)[: self.width]

    def error(self, number: int, problem: str) -> InputError:
        return InputError(f"{self.source}, line {number}: {problem}")


def find_layout(
    source: str, lines: Iterator[str], is_header: IsHeader, n_ids: int, hashtags: bool
) -> Layout:
    """`is_header` knows a header by its names. The first `n_ids` columns may hold any word."""
    head, probe, lines = tee(lines, 3)
    is_tagged = (re.match(r"(?!# )([^,;\t]*[,;\t]\s*|\S+ )#\w", line) for line in head)
    hashtags = hashtags or any(islice(is_tagged, _SAMPLE))
    layout = Layout(source, _delimiter(probe, is_header, hashtags), hashtags)
    texts = dict(islice(layout.records(enumerate(lines, 1)), _SAMPLE))
    if not texts:
        raise InputError(f"{source} has no rows but comments or blanks; check that it is the file")

    numbers, rows = list(texts), [layout.split([text]) for text in texts.values()]
    is_quoted = texts[numbers[0]].count('"') == 2 * len(rows[0]) > 2
    if is_quoted and {len(row) for row in rows[1:]} == {len(rows[0]) + 1}:
        rows[0].insert(0, "")  # R quotes its header, and gives the row names none
    top, layout.width = _top_row(rows, is_header, layout.delimiter)
    layout.skipped = dict(zip(numbers[:top], rows, strict=False))
    layout.start, layout.sample = numbers[top], rows[top:]
    above = [text.lstrip("#%/ ") for n, text in layout.comments.items() if n < layout.start]
    commented = layout.split(above[-1:])  # as SNAP and numpy.savetxt write a header
    if is_header(rows[top]) or _heads_numbers(rows[top], rows[top + 1 :], n_ids):
        if not is_header(rows[top]):
            layout.skipped[layout.start] = rows[top]
        layout.header = layout.padded(layout.sample.pop(0))
        layout.header_line = texts[layout.start]
        layout.start += layout.header_line.rstrip().count("\n") + 1
    elif len(commented) == layout.width and is_header(commented):
        layout.header = commented

    cells = set(islice(chain.from_iterable(layout.sample), 5000))
    has_commas = layout.delimiter == ";" and any("," in c and is_number(c) for c in cells)
    layout.decimal = decimal_mark(cells) or ("," if has_commas else None)
    return layout


def _delimiter(lines: Iterator[str], is_header: IsHeader, hashtags: bool) -> str:
    """The separator that gives a known header, or else the most regular rows."""
    scores = {}
    for delimiter, copy in zip(" \t;,|", tee(lines, 5), strict=True):
        layout, texts, rows = Layout("", delimiter, hashtags), Row(), []
        with suppress(InputError):  # the quotation marks may make no sense with this separator
            texts.extend(text for _, text in islice(layout.records(enumerate(copy)), _SAMPLE))
        for text in texts:
            with suppress(csv.Error):
                rows.append(layout.split([text], strict=True))
        numbered = [re.match(r"\s*\d+(\s+)\d+(\s|$)", text) for text in texts]
        is_spaced = any(re.search(" |\t\t", match[1]) for match in numbered if match)
        if is_spaced and all(numbered[len(texts) // 2 :]):
            return " "  # whatever tabs or decimal commas follow
        later = rows[len(rows) // 2 :]  # these are clear of any title
        widths = Counter(len(row) for row in later if len(row) > 1)
        headers = [len(row) for row in rows[:10] if len(row) > 1 and is_header(row)]
        if delimiter == " ":  # spaces are in names and titles too, so they need more proof
            headers = [width for width in headers if 2 * widths[width] > len(later)]
            is_one_column = bool(rows) and len(rows[0]) == 1 and is_header(rows[0])
        if 2 * widths.total() >= len(later) > 0 and (headers or delimiter != " "):
            scores[delimiter] = bool(headers), max(widths.values()), delimiter != " "
    return max(scores, key=scores.__getitem__, default="," if is_one_column else " ")


def _top_row(rows: list[Row], is_header: IsHeader, delimiter: str) -> tuple[int, int]:
    """The row on which the table starts, below any titles, and the table's width."""
    usual = Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]
    headers, others = [], []
    for i, row in enumerate(rows[:20]):
        filled = sum(map(bool, row))
        fits = len(row) == usual or any(len(later) == len(row) for later in rows[i + 1 :])
        if is_header(row) and (filled > 1 or usual == 1) and (fits or delimiter != " "):
            # The first of the likeliest wins. A row such as "Name:,My study,," is only a detail.
            headers.append((fits, 2 * filled > len(row), not row[0].endswith(":"), -i))
        elif is_number(row[0]) or fits and (filled > 1 or usual == 1):
            others.append(i)
    if headers:
        top = -max(headers)[-1]
        return top, len(rows[top])
    top = min(others, default=0)
    return top, max(len(rows[top]), usual)


def _heads_numbers(row: Row, below: list[Row], n_ids: int) -> bool:
    """Whether a row has a word above a column of numbers, or a blank above pandas' index."""
    if below and below[0][0] and not row[0] and all(row[1:]) and len(row) > n_ids:
        return True
    for j, cell in enumerate(row[n_ids:], n_ids):
        if not is_number(cell) and cell.casefold() not in UNKNOWN | {"none"}:
            column = {other[j].casefold() for other in below if other[j:]} - UNKNOWN
            if column and all(map(is_number, column)):
                return True
    return False
