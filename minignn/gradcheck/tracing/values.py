"""Arrays, and the dicts, lists and tuples in which people keep them."""

import copy
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from minignn.arrays import Dense

GENERATORS = (np.random.Generator, np.random.RandomState)


def is_array(value: Any) -> bool:
    """A sparse array that is still being assembled has no shape, and is not one yet."""
    return isinstance(value, np.ndarray) or sp.issparse(value) and hasattr(value, "shape")


def is_real(value: Any) -> bool:
    """Whether this is a floating-point number, or an array of them."""
    return isinstance(value, float | np.floating) or (is_array(value) and value.dtype.kind == "f")


def as_dense(value: Any) -> Dense:
    """A float64 copy."""
    return np.array(value.toarray() if sp.issparse(value) else value, dtype=np.float64)


def is_pair(result: Any) -> bool:
    """Whether a function returned `(output, backward)`."""
    if not (isinstance(result, tuple) and len(result) == 2):
        return False
    output, backward = result
    return callable(backward) and not isinstance(backward, type) and not callable(output)


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    """The same dicts, lists and tuples, with `change` applied to everything else in them."""
    if isinstance(value, dict):
        return {key: map_leaves(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [map_leaves(change, item) for item in value]
        return getattr(value, "_make", type(value))(items)  # a named tuple has _make
    return change(value)


def leaves(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """All that `map_leaves` would change, each with the keys and positions that lead to it."""
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value


def with_leaves(value: Any, new: Iterable[Any]) -> Any:
    """The same dicts, lists and tuples, holding the `new` leaves in their order."""
    remaining = iter(new)
    return map_leaves(lambda _: next(remaining), value)


def copy_of(value: Any) -> Any:
    """A copy that shares no array and no random generator with the original."""

    def copy_leaf(leaf: Any) -> Any:
        return copy.deepcopy(leaf) if is_array(leaf) or isinstance(leaf, GENERATORS) else leaf

    return map_leaves(copy_leaf, value)


def same(A: Any, B: Any) -> bool:
    """Whether two arrays hold the same numbers. Here NaN equals NaN."""
    if sp.issparse(A) and sp.issparse(B):
        A, B = A.tocsr(), B.tocsr()
        parts = (A.data, B.data), (A.indices, B.indices), (A.indptr, B.indptr)
        return A.shape == B.shape and all(same(a, b) for a, b in parts)
    return np.shape(A) == np.shape(B) and np.asarray(A).tobytes() == np.asarray(B).tobytes()


class Snapshots:
    """Copies values as they are now. An array that has not changed gets the same copy again."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[Any, Any]] = {}  # holding the original keeps its id unique

    def __call__(self, value: Any) -> Any:
        return map_leaves(self._of_leaf, value)

    def _of_leaf(self, leaf: Any) -> Any:
        if not is_array(leaf):
            return copy_of(leaf)
        if id(leaf) not in self._seen or not same(*self._seen[id(leaf)]):
            self._seen[id(leaf)] = leaf, copy_of(leaf)
        return self._seen[id(leaf)][1]
