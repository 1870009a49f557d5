"""A graph as one .npz file: edges, and optionally features, labels, graph_id and three masks."""

import zlib
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from minignn.arrays import Dense
from minignn.datasets.dataset import Dataset
from minignn.datasets.in_memory import from_arrays
from minignn.datasets.splits import PARTS, Split
from minignn.errors import InputError

_MASKS = [f"{part}_mask" for part in PARTS]
_KEYS = ["edges", "features", "labels", "graph_id", *_MASKS]


def read_arrays(path: Path, remedy: str) -> dict[str, Dense]:
    """Every array in an .npz file. Nothing is ever unpickled."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            return {name: np.asarray(array) for name, array in arrays.items()}
    except (BadZipFile, EOFError, ValueError, NotImplementedError, zlib.error):
        raise InputError(f"{path} is damaged, or not an .npz of plain arrays; {remedy}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None


def read_npz(path: Path, *, directed: bool = False) -> Dataset:
    """Features are left as given. Without masks, the split is that of `from_arrays`."""
    arrays = read_arrays(path, "write it again with numpy.savez")
    try:
        return _dataset(arrays, path.name, directed)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _dataset(arrays: dict[str, Dense], name: str, directed: bool) -> Dataset:
    unused = [key for key in arrays if key not in _KEYS]
    # An unknown array may be the missing one under another name, such as x or valid_mask.
    lacking = [key for key in _KEYS[:3] if key not in arrays]
    if any("mask" in key or "train" in key for key in arrays):
        lacking += [key for key in _MASKS if key not in arrays]
    if "edges" in lacking or "train_mask" in lacking or lacking and unused:
        problem = f"there is no {lacking[0]!r} among {', '.join(arrays)}"
        raise InputError(f"{problem}; the arrays' names are {', '.join(_KEYS)}")
    split = None
    if "train_mask" in arrays:
        masks = [arrays.get(key, np.zeros_like(arrays["train_mask"])) for key in _MASKS]
        if "labels" in arrays and {mask.shape for mask in masks} != {arrays["labels"].shape[:1]}:
            raise InputError("each mask must hold one 0 or 1 for each node")
        split = Split.from_masks(masks[0], masks[1], masks[2])
    edges = arrays["edges"]
    data = from_arrays(
        edges.T if edges.shape[1:] == (2,) else edges,
        arrays.get("features"),
        arrays.get("labels"),
        split=split,
        graph_id=arrays.get("graph_id"),
        directed=directed,
        name=name,
    )
    ignored = [f"arrays ignored: {', '.join(unused)}"] if unused else []
    return replace(data, notes=[*data.notes, *ignored]) if unused else data
