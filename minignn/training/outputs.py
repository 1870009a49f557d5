"""Write a file whole or not at all, and never over an input or over somebody's work."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from minignn.errors import InputError

BLANK_CHECKSUM = "unedited:" + "0" * 16


class Kind(NamedTuple):
    """The files that an output may replace."""

    includes: Callable[[Path], bool]
    complaint: str  # about any other file


def require_writable(
    path: str | Path, *in_use: str | Path | None, kind: Kind | None = None, overwrite: bool = False
) -> Path:
    """The real path of an output. Call it before long work, so that a bad path fails at once.

    A file that is already there must be empty or of the given `kind`, unless `overwrite` is true.
    """
    target = Path(os.path.realpath(Path(path).expanduser()))
    for other in (Path(name).expanduser().resolve() for name in in_use if name is not None):
        if target == other or target.exists() and other.exists() and target.samefile(other):
            raise InputError(f"writing {path} would overwrite {other}; choose another name")
    if os.path.lexists(target) and not (target.is_file() and os.access(target, os.W_OK)):
        raise InputError(f"{path} is not a file that can be replaced; choose another name")
    try:
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose another folder") from None
    has_contents = target.exists() and target.stat().st_size > 0
    if kind and has_contents and not overwrite and not kind.includes(target):
        remedy = "choose another name, or replace it with --overwrite (overwrite=True)"
        raise InputError(f"{path} {kind.complaint}; {remedy}")
    return target


@contextmanager
def replacing(
    path: str | Path, kind: Kind | None = None, overwrite: bool = False
) -> Iterator[Path]:
    """A temporary file that takes the place of `path`, in one step, if the block succeeds."""
    target = require_writable(path, kind=kind, overwrite=overwrite)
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


def write_text(
    path: str | Path, text: str, kind: Kind | None = None, overwrite: bool = False
) -> None:
    """In UTF-8, whatever the locale."""
    with replacing(path, kind, overwrite) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def with_checksum(text: str) -> str:
    """The text with its BLANK_CHECKSUM filled in. Line endings do not count: Git changes them."""
    digest = hashlib.sha256("\n".join(text.splitlines()).encode()).hexdigest()
    return text.replace(BLANK_CHECKSUM, f"unedited:{digest[:16]}", 1)


def _is_unedited(path: Path) -> bool:
    text = path.read_text("utf-8-sig", errors="replace")
    blank, found = re.subn("unedited:[0-9a-f]{16}", BLANK_CHECKSUM, text, count=1)
    return bool(found) and with_checksum(blank) == text


UNEDITED = Kind(_is_unedited, "has been edited, or has no checksum to show that it has not")


def as_text(cell: str) -> str:
    """With an apostrophe in front if a spreadsheet would run it as a formula."""
    is_formula = re.match(r"\s*[-+=@]", cell) and not re.fullmatch(r"[-+]?\d+(\.\d+)?", cell)
    return f"'{cell}" if is_formula else cell
