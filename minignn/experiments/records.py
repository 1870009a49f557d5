"""Finished runs, kept as one line of JSON each."""

import json
import os
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from minignn.errors import InputError
from minignn.models import Model, name_of

FORMAT = 1

Record = dict[str, Any]


def describe(model: Model) -> Record:
    """A model's name and all of its settings, as JSON would give them back."""
    if is_dataclass(model):
        names = [field.name for field in fields(model)]
    else:
        names = [n for n in dir(model) if not n.startswith("_") and not callable(getattr(model, n))]
    settings = json.dumps({name: getattr(model, name) for name in names}, default=_digest)
    return {"model": name_of(model), "settings": json.loads(settings)}


def _digest(value: object) -> str:
    import joblib

    return str(joblib.hash(value))


def read_records(path: str | Path) -> list[Record]:
    """Every whole record in the file. A line that a kill cut short is passed over."""
    records = []
    for number, line in enumerate(Path(path).read_bytes().splitlines(), 1):
        try:
            record = json.loads(line)
        except ValueError:
            if b'{"format"'.startswith(line[:9]):
                continue
            record = None
        if not isinstance(record, dict) or record.get("format") != FORMAT:
            raise InputError(
                f"{path}, line {number}: not a run recorded in format {FORMAT}; "
                "name another file, or upgrade minignn if a newer version wrote it"
            )
        records.append(record)
    return records


def append_record(path: Path, record: Record) -> None:
    """Put one record on the disk, on a line of its own even after a line that was cut short."""
    with path.open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        start = b"" if file.read(1) in (b"", b"\n") else b"\n"
        file.write(start + json.dumps(record, default=lambda x: x.tolist()).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())
