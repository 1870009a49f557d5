"""From a text file, a workbook or a DataFrame to a Table, whose cells pandas parses."""

import csv
import gzip
import io
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.errors import DtypeWarning

from minignn.datasets.readers.layout import Layout, Role, find_layout
from minignn.datasets.readers.table import Table, filled
from minignn.datasets.words import MISSING, as_word, listing, shape
from minignn.errors import InputError

_FORMATS = {  # what a file's name ends in, or its text starts with
    "Excel": (".xlsx .xlsm", None),
    "NumPy": (".npz", None),
    "Matrix Market": (".mtx .mm", r"%%MatrixMarket"),
    "GraphML": (".graphml", r"(?s)<.*<graphml"),
    "GEXF": (".gexf", r"(?s)<.*<gexf"),
    "GML": (".gml", r"(Creator.*\s+)?graph\s*\["),
    "Pajek": ("", r"(?i)(%.*\n\s*)*\*(vertices|network)\b"),
    "JSON": (".json", r'(\[\s*)?\{\s*"|\[\s*\['),
    "an adjacency list": (".adjlist", None),
    "a NetworkX edge list": ("", r"(#.*\n|.*\{\}\r?\n)*(\S+ \S+ |([^,\t\n]+[,\t]){2})\{'"),
    "a web page or XML": ("", r"(?i)<(\?xml|!doctype|html)"),
    "Graphviz": ("", r"(strict )?(di)?graph\b[^,;\t\n]*\{"),
    "in an unsupported graph format": (".tgf .gdf .col .gr .metis .lgl", None),
    "an archive": (".zip .tar .tgz .bz2 .xz .7z", None),
    "in a binary format": (".xls .ods .parquet .feather .npy .mat .pkl .pickle .pt .h5", None),
}


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Pass on a library's error in one line, with its cause. A damaged file fails in many ways."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except ImportError as error:
        package = error.name or "openpyxl"  # pandas raises an error of its own, with no name
        raise InputError(f"reading {path} needs {package}; run 'pip install {package}'") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text; unpack it, or save it as UTF-8") from None
    except Exception as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        cause = getattr(error, "strerror", None) or cause.partition("\n")[0] or "it ends early"
        raise InputError(f"cannot read {path} as {kind}: {cause[:100]}") from None


def read_bytes(path: Path, size: int = -1) -> bytes:
    """The file's content, unpacked if it is a .gz."""
    open_file: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with reading(path, "a file"), open_file(path, "rb") as file:
        return bytes(file.read(size))


def format_of(path: Path) -> str:
    """The name of a file's format, or "text" for rows of separated cells."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    head = read_bytes(path, 4096) if path.is_file() else b""  # a pipe can be read only once
    opening = head.decode("utf-8-sig", "replace").lstrip()
    for name, (suffixes, start) in _FORMATS.items():
        if suffix in suffixes.split() or start and re.match(start, opening):
            return name
    return "text"


def read_table(
    source: Any, role: Role, as_text: Callable[[Table], Sequence[int]], decimal: str | None
) -> Table:
    """Given the first rows, `as_text` picks the columns in which 007 is not 7."""
    what = "nodes" if role.n_ids == 1 else "edges"
    if isinstance(source, pd.DataFrame):
        frame, has_index = source.reset_index(allow_duplicates=True), source.index.names == [None]
        names = [""] * has_index + [as_word(name) for name in frame.columns[int(has_index) :]]
        layout = Layout(decimal=decimal)
        return Table(f"the DataFrame of {what}", frame, names, layout, "row", has_index)
    path = Path(source).expanduser()
    if (kind := format_of(path)) not in ("text", "Excel"):
        raise InputError(f"{path} seems to be {kind}, not a table of {what}; give it as CSV")
    content = _sheet(path, what) if kind == "Excel" else read_bytes(path)
    csv.field_size_limit(max(csv.field_size_limit(), len(content)))  # a cell may be a long vector
    with reading(path, "a table"), warnings.catch_warnings(action="ignore", category=DtypeWarning):
        if b"\0" in content:  # as in UTF-16; pandas would cut the cell there
            raise UnicodeError
        layout = find_layout(str(path), content, role, decimal)
        data, lines = layout.data(content)
        del content  # it may be large
        sample = pd.DataFrame(map(layout.padded, layout.sample or [[]]), dtype=object)
        first_rows = Table.of_file(sample, layout)
        texts = np.take(first_rows.frame.columns.to_numpy(), as_text(first_rows), mode="clip")
        return Table.of_file(_parse(data, lines, layout, sorted({*texts.tolist()})), layout)


def _sheet(path: Path, what: str) -> bytes:
    """The sheet named for edges or nodes, or else the only one with a table, as text."""
    with reading(path, "a workbook"):
        file = io.BytesIO(read_bytes(path))
        sheets = pd.read_excel(file, None, header=None, dtype=object, na_filter=False)
    names = [name for name in sheets if what[:-1] in name.casefold()]
    names = names or [name for name in sheets if min(sheets[name].shape) > 1] or list(sheets)
    if names[1:]:
        raise InputError(f"{path} has the sheets {listing(names)}; call just one of them {what}")
    return str(sheets[names[0]].to_csv(sep="\t", header=False, index=False)).encode()


def _parse(data: bytes, lines: Any, layout: Layout, texts: list[int]) -> pd.DataFrame:
    """The rows in `data`, indexed by the `lines` that they came from. `texts` stay as typed."""
    seen = {cell for row in layout.sample for cell in row}
    missing = ["", "NA", "NaN", *(cell for cell in seen if cell.casefold() in MISSING)]
    columns = range(max([layout.width, *map(len, layout.sample)]) + 1)  # with one to spare
    read = partial(
        pd.read_csv,
        sep=r"\s+" if layout.delimiter == " " else layout.delimiter,
        decimal=layout.decimal or ".",
        names=columns,
        na_values={j: missing for j in columns if j not in texts},
        keep_default_na=False,
        skipinitialspace=True,
        on_bad_lines="skip",  # they are found below
    )
    frame = read(io.BytesIO(data), dtype=dict.fromkeys(texts, "S16"))
    too_long = _number_words(frame, texts)
    # pandas chooses types a piece at a time, so it may take 01 for 1 in part of a column of words.
    objects = frame.columns[frame.dtypes == np.dtype(object)]
    mixed = [j for j in objects if pd.api.types.infer_dtype(frame[j]) != "string"]
    if again := too_long + mixed:  # these are read as text, with each word held once
        frame[again] = read(io.BytesIO(data), converters=dict.fromkeys(again, sys.intern))[again]
    # pandas pads a short row in silence. If any row seems not to end in the last column, look.
    is_filled = filled(frame.iloc[:, layout.width - 1 :])
    if len(frame) != len(lines) or not is_filled[:, 0].all() or is_filled[:, 1:].any():
        for number, (_, text) in zip(lines, layout.rows(data), strict=False):
            _require_width(text, number, layout)
    if len(frame) != len(lines):
        raise InputError(f"{layout.source}: its rows are uneven; check the quotation marks")
    return frame.iloc[:, : layout.width].set_axis(lines)


def _number_words(frame: pd.DataFrame, texts: list[int]) -> list[int]:
    """Turn these columns of 16 bytes into words, or return them if a word may have been cut short.

    Each cell is numbered as two integers, since making a Python string of each is much slower.
    """
    cells = np.concatenate([np.asarray(frame[j], "S16") for j in texts])
    frame[texts] = np.int8(0)  # to free their memory
    if cells.view(np.uint8)[15::16].any():
        return texts
    left, right = cells.view(np.uint64).reshape(-1, 2).T
    codes = pd.factorize(left)[0]
    if right.any():
        codes = pd.factorize(codes * len(cells) + pd.factorize(right)[0])[0]
    distinct = np.empty(codes.max(initial=-1) + 1, "S16")
    distinct[codes] = cells
    words = pd.CategoricalDtype(pd.Index(map(bytes.decode, distinct.tolist()), object))
    for j, column in zip(texts, codes.reshape(len(texts), -1), strict=True):
        frame[j] = pd.Categorical.from_codes(column, dtype=words)
    return []


def _require_width(text: str, number: int, layout: Layout) -> None:
    """A row may stop early only if its last cell could not have slipped from the next column."""
    is_plain = layout.delimiter != " " and '"' not in text
    if is_plain and text.count(layout.delimiter) == layout.width - 1:
        return
    row = layout.cells(text)
    following = (shape(other[len(row)]) for other in layout.sample if other[len(row) :])
    problem = f"{len(row)} cells where {layout.width} were expected"
    if any(row[layout.width :]):
        cause = f"{layout.delimiter!r} ends a cell, except between quotation marks"
        raise layout.error(number, f"{problem}; {cause}")
    if len(row) < layout.width and row[-1] and shape(row[-1]) in following:
        raise layout.error(number, problem)
