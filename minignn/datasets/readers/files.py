"""From a text file, a workbook or a DataFrame to a Table. pandas does the parsing."""

import csv
import gzip
import io
import re
import warnings
import zlib
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import tee
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from minignn.datasets.readers.layout import IsHeader, Layout, find_layout
from minignn.datasets.readers.table import Table
from minignn.datasets.words import MISSING, as_word, listing
from minignn.errors import InputError

AsText = Callable[[Table], Iterable[int]]  # picks the columns in which 007 is not 7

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
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The file, unpacked if it is a .gz. Whatever goes wrong in reading it gets one line."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield file  # type: ignore[misc]
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text; unpack it, or save it as CSV UTF-8") from None
    except csv.Error as error:
        raise InputError(f"{path}: {error}; check that it is a table") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is damaged or cut short; get it again") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None


def format_of(path: Path) -> str:
    """The name of a file's format, or "text" for rows of separated cells."""
    suffix, opening = Path(path.name.lower().removesuffix(".gz")).suffix, ""
    if path.is_file():  # a pipe can be read only once
        with opened(path) as file:
            opening = file.read(4096).decode("utf-8-sig", "replace").lstrip()
    for name, (suffixes, start) in _FORMATS.items():
        if suffix in suffixes.split() or start and re.match(start, opening):
            return name
    return "text"


def read_table(
    source: Any, role: str, is_header: IsHeader, as_text: AsText, *, hashtags: bool = False
) -> Table:
    """The table whose `role` is "edges" or "nodes"."""
    if isinstance(source, pd.DataFrame):
        frame, has_index = source.reset_index(allow_duplicates=True), source.index.names == [None]
        names = [""] * has_index + [as_word(name) for name in frame.columns[int(has_index) :]]
        return Table(f"the DataFrame of {role}", frame, names, unit="row", has_index=has_index)
    path = Path(source).expanduser()
    if (kind := format_of(path)) not in ("text", "Excel"):
        raise InputError(f"{path} seems to be {kind}, not a table of {role}; give it as CSV")
    with opened(path) as file:
        text = _sheet(path, file, role) if kind == "Excel" else io.TextIOWrapper(file, "utf-8-sig")
        csv.field_size_limit(max(csv.field_size_limit(), 2**24))  # a cell may hold a long vector
        head, lines = tee(text)
        layout = find_layout(str(path), head, is_header, 2 if role == "edges" else 1, hashtags)
        del head  # or `tee` would keep every line for it
        sample = pd.DataFrame(map(layout.padded, layout.sample or [[]]), dtype=object)
        preview = Table.of_file(sample, layout)
        texts = set(preview.frame.columns[[j for j in as_text(preview) if j < preview.width]])
        return Table.of_file(_parse(_Rows(layout, lines), layout, texts), layout)


def _sheet(path: Path, file: IO[bytes], role: str) -> IO[str]:
    """The sheet named for its role, or else the only one with a table, as tab-separated text."""
    try:
        sheets = pd.read_excel(file, None, header=None, dtype=object, na_filter=False)
    except ImportError:
        raise InputError(f"reading {path} needs openpyxl; run 'pip install openpyxl'") from None
    except Exception:  # a damaged workbook fails in a dozen ways
        raise InputError(f"{path} is damaged, or not a workbook; save it again") from None
    names = [name for name in sheets if role[:-1] in name.casefold()]
    names = names or [name for name in sheets if min(sheets[name].shape) > 1] or list(sheets)
    if names[1:]:
        raise InputError(f"{path} has the sheets {listing(names)}; call just one of them {role}")
    return io.StringIO(sheets[names[0]].to_csv(sep="\t", header=False, index=False), newline=None)


class _Rows(io.TextIOBase):
    """The rows of data as a file for pandas to read. It keeps the line that each came from."""

    def __init__(self, layout: Layout, lines: Iterator[str]) -> None:
        self.blocks, self.lines = filter(None, layout.blocks(lines)), array("q")

    def read(self, size: int | None = -1) -> str:
        block = next(self.blocks, {})
        self.lines.extend(block)
        text = "".join(block.values())
        if "\0" in text:  # pandas would cut the cell there
            raise UnicodeError
        return text


def _parse(rows: _Rows, layout: Layout, texts: set[int]) -> pd.DataFrame:
    seen = {cell for row in layout.sample for cell in row}
    missing = ["", "NA", "NaN", *(cell for cell in seen if cell.casefold() in MISSING)]
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                rows,
                sep=r"\s+" if layout.delimiter == " " else layout.delimiter,
                decimal=layout.decimal or ".",
                names=range(layout.width),
                converters=dict.fromkeys(texts, str),
                na_values={j: missing for j in range(layout.width) if j not in texts},
                keep_default_na=False,
                skipinitialspace=True,
            )
    except pd.errors.ParserError:
        frame = None
    if frame is None or len(frame) != len(rows.lines):
        raise InputError(f"{layout.source}: a cell is left open; check the quotation marks")
    frame.index = np.asarray(rows.lines)
    return frame
