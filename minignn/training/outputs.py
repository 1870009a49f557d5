"""Write a file whole or not at all, and never over an input."""

import csv
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from minignn.errors import InputError


def require_writable(path: str | Path, *in_use: str | Path | None) -> Path:
    """The real path of an output. Call it before long work, so that a bad path fails at once."""
    target = Path(path).expanduser().resolve()
    for other in (Path(name).expanduser().resolve() for name in in_use if name is not None):
        if target == other or target.exists() and other.exists() and target.samefile(other):
            raise InputError(f"writing {path} would overwrite {other}; choose another name")
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise InputError(f"{path} is not a file that can be replaced; choose another name")
    try:
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose another folder") from None
    return target


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """A temporary file that takes the place of `path`, in one step, if the block succeeds."""
    target = require_writable(path)
    draft = target.with_name(f".{target.name[:100]}.{os.getpid()}.tmp")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; check the disk") from None
    finally:
        draft.unlink(missing_ok=True)


def write_csv(path: str | Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """UTF-8 and commas, whatever the locale."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)


def as_text(cell: str) -> str:
    """With an apostrophe in front if a spreadsheet would run it as a formula."""
    is_formula = re.match(r"\s*[-+=@]", cell) and not re.fullmatch(r"[-+]?\d+(\.\d+)?", cell)
    return f"'{cell}" if is_formula else cell
