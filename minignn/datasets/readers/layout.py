"""How a text file is laid out, judged from its first rows, and its rows without the clutter."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice, tee

from minignn.datasets.readers.words import UNKNOWN, decimal_mark, is_number, shape
from minignn.errors import InputError

Row = list[str]
IsHeader = Callable[[Row], bool]

_SAMPLE = 60  # rows from which the layout is judged
_BLANK = re.compile(r'[\s,;|"]*$|[\s|:]*[-=]{3}[-=\s|:+]*$')  # or a ruled line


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
        return [cell.strip() for cell in next(rows, [])]

    def records(self, lines: Iterable[str]) -> Iterator[tuple[int, str]]:
        """Each row's line number and text. Blank rows are dropped, and comments are put aside."""
        comment = re.compile(r'\s*(%|//|```|"# |' + (r"#\s|##)" if self.hashtags else "#)"))
        # A remark may follow a row, but "Room # B" is one cell unless spaces separate the cells.
        remark = r"([,;\t|] *[.\d]+) +# [^,;\t|]*$"
        remark = r'(\S)\s+#\s[^"]*$' if self.delimiter == " " else remark
        numbered = enumerate(lines, 1)
        for number, text in numbered:
            if not text[0].isalnum() and (comment.match(text) or _BLANK.match(text)):
                self.comments |= {number: text.strip()} if comment.match(text) else {}
                continue
            if '"' in text and text.count('"') % 2:
                text = self._whole_row(number, chain([text], (more for _, more in numbered)))
            elif "#" in text and (found := re.search(remark, text)):
                text, self.comments[number] = text[: found.end(1)] + "\n", text[found.end(1) :]
            yield number, text

    def _whole_row(self, number: int, lines: Iterator[str]) -> str:
        """A quoted cell may run over several lines."""
        taken: Row = []
        try:
            self.split((taken.append(line) or line for line in lines), strict=True)  # type: ignore
        except csv.Error:
            raise self.error(number, "a cell is left open; check the quotation marks") from None
        return "".join(taken)

    def body(self, lines: Iterable[str]) -> Iterator[tuple[int, str]]:
        """The rows of data, each with `width` cells. pandas would pad or cut others in silence."""
        delimiter, width = self.delimiter, self.width
        for number, text in self.records(lines):
            if number >= self.start and text == self.header_line:
                self.comments[number] = text
            elif number >= self.start:
                bare = "_".join(text.split('"')[::2]) if '"' in text else text
                count = len(bare.split()) if delimiter == " " else bare.count(delimiter) + 1
                yield number, text if count == width else self._evened(number, self.split([text]))

    def _evened(self, number: int, row: Row) -> str:
        problem = f"{len(row)} cells where {self.width} were expected"
        if any(row[self.width :]):
            remedy = f"put quotation marks around any cell that holds {self.delimiter!r}"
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
    texts = dict(islice(layout.records(lines), _SAMPLE))
    if not texts:
        raise InputError(f"{source} has no rows but comments or blanks; check that it is the file")

    numbers, rows = list(texts), [layout.split([text]) for text in texts.values()]
    if rows[1:] and len(rows[1]) == len(rows[0]) + 1 and texts[numbers[0]].count('"') > 2:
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
        layout.header_line, layout.start = texts[layout.start], layout.start + 1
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
        layout, texts, rows = Layout("", delimiter, hashtags), [], []
        with suppress(InputError):  # the quotation marks may make no sense with this separator
            texts.extend(text for _, text in islice(layout.records(copy), _SAMPLE))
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
            headers.append((fits, filled, not row[0].endswith(":"), -i))  # "Name:" is a detail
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
