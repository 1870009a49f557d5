"""Checksums of the numbers that a value holds, so that `checkpoint` can tell if any has changed."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any
from zlib import crc32

import numpy as np

Place = tuple[Any, ...]  # the keys, positions and attributes that lead to a number


def checksums(value: Any) -> dict[Place, int]:
    """One for each array and float in a value: in its items, its attributes, or its variables."""
    return dict(_checksums(value, (), set()))


def _checksums(value: Any, place: Place, seen: set[int]) -> Iterator[tuple[Place, int]]:
    if isinstance(value, np.ndarray | np.floating | float):
        A = np.asarray(value)
        if A.dtype.char in "gG":  # a longdouble has spare bytes, which may hold anything
            A = A.astype(complex)
        yield place, crc32(A.ravel().data if A.dtype.kind in "biufc" else b"")
    elif id(value) not in seen and not isinstance(value, ModuleType | type):
        seen.add(id(value))
        for key, part in _parts(value):
            yield from _checksums(part, (*place, key), seen)


def _parts(value: Any) -> Iterator[tuple[Any, Any]]:
    """Each thing that a value leads to, with its key."""
    yield from getattr(value, "__dict__", {}).copy().items()
    if isinstance(value, dict):
        yield from value.copy().items()
    elif isinstance(value, list | tuple):
        yield from enumerate(value)
    elif isinstance(value, partial):
        yield from enumerate([value.func, *value.args, *value.keywords.values()])
    elif isinstance(value, MethodType):
        yield from enumerate([value.__self__, value.__func__])
    elif isinstance(value, FunctionType):
        if not str(value.__module__).startswith("minignn."):  # ours keep nothing in these places
            yield from enumerate([value.__defaults__, value.__kwdefaults__])
            yield from ((name, value.__globals__.get(name)) for name in value.__code__.co_names)
        for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
            with suppress(ValueError):  # the variable has no value yet
                yield name, cell.cell_contents
