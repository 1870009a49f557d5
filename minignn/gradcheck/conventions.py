"""The ways in which people pass arrays to a function, and return their gradients."""

import inspect
from collections import Counter
from collections.abc import Iterator
from numbers import Number
from typing import Any

import numpy as np
import scipy.sparse as sp

from minignn.arrays import Backward
from minignn.errors import InputError
from minignn.gradcheck.tracing.values import is_real, leaves


class Misfit(Exception):
    """What `backward` takes or returns does not fit the function."""

    def __init__(self, kind: str, hint: str) -> None:
        super().__init__(hint)
        self.kind = kind


def as_arrays(value: Any, what: str) -> Any:
    """A copy in which lists of numbers are arrays, and floats are float64. Refuses non-numbers."""
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, dict):
        return {key: as_arrays(item, what) for key, item in value.items()}
    if isinstance(value, tuple) or (isinstance(value, list) and not _holds_numbers(value)):
        items = [as_arrays(item, what) for item in value]
        return getattr(value, "_make", type(value))(items)
    try:
        A: Any = sp.csr_array(value, copy=True) if sp.issparse(value) else np.array(value)
    except ValueError:
        raise InputError(f"{what} has rows of different lengths") from None
    require_real(A, what, type(value).__name__)
    if sp.issparse(A):
        A.sum_duplicates()
    return A.astype(np.float64) if A.dtype.kind == "f" else A


def require_real(A: Any, what: str, type_name: str) -> None:
    if A.dtype.kind == "c":
        raise InputError(f"{what} is complex, and only real gradients can be checked")
    if A.dtype.kind not in "fiub":
        raise InputError(f"{what} holds a {type_name} that is not an array of numbers")


def _holds_numbers(value: list[Any]) -> bool:
    return all(isinstance(leaf, Number) for _, leaf in leaves(value))


def names_in(inputs: dict[str, Any]) -> list[str]:
    """A name for each array: `H`, `Ws[0]`, or its key in a dict if nothing else has that name."""
    paths = [path for path, _ in leaves(inputs)]
    uses = Counter(path[-1] for path in paths)
    return [
        path[-1]
        if isinstance(path[-1], str) and uses[path[-1]] == 1
        else path[0] + "".join(f"[{key!r}]" for key in path[1:])
        for path in paths
    ]


def call_backward(backward: Backward, upstream: Any) -> Any:
    """Several outputs' gradients go in one by one if `backward` takes them so, or else together."""
    try:
        signature = inspect.signature(backward)
    except ValueError:  # written in C
        return backward(upstream)
    several = isinstance(upstream, tuple | list)
    for arguments in [upstream, [upstream]] if several else [[upstream]]:
        try:
            signature.bind(*arguments)
        except TypeError:
            continue
        return backward(*arguments)
    hint = "backward must take one argument: the output's gradient, a number if that is a loss."
    raise Misfit("upstream", hint)


def gradients_by_name(arrays: dict[str, Any], returned: Any) -> dict[str, Any]:
    """Pair what `backward` returned with the function's `arrays`, which are in argument order.

    The keys are those of `names_in`, and an array with no gradient gets None. Raises `Misfit` if
    the gradients cannot be paired.
    """
    parts = _by_argument(arrays, returned)
    gradients = [G for k, value in arrays.items() for G in _spread(k, value, parts.get(k))]
    return dict(zip(names_in(arrays), gradients, strict=True))


def _by_argument(arrays: dict[str, Any], returned: Any) -> dict[str, Any]:
    if isinstance(returned, dict):
        dicts = [name for name, value in arrays.items() if shares_keys(value, returned)]
        is_models = len(dicts) == 1 and dicts[0] not in returned  # it has the keys of `params`
        return returned | {dicts[0]: returned} if is_models else returned

    parts = list(returned) if isinstance(returned, tuple | list) else [returned]
    # Indices, sparse matrices and single numbers need not be given a place among the gradients.
    dense = [k for k, value in arrays.items() if any(is_dense(A) for _, A in leaves(value))]
    takes_one_list = len(dense) == 1 and isinstance(arrays[dense[0]], tuple | list)
    if takes_one_list and not any(isinstance(part, tuple | list) for part in parts):
        return {dense[0]: returned}
    not_numbers = [k for k in dense if getattr(arrays[k], "ndim", 1) > 0]
    for names in (list(arrays), dense, not_numbers):
        if len(names) == len(parts):
            return dict(zip(names, parts, strict=True))
    raise Misfit("shape", f"backward returned {len(parts)} gradient(s) for ({', '.join(arrays)}).")


def shares_keys(value: Any, returned: dict[Any, Any]) -> bool:
    return isinstance(value, dict) and not value.keys().isdisjoint(returned)


def is_dense(value: Any) -> bool:
    """Whether this is a floating-point number, or a dense array of them."""
    return is_real(value) and not sp.issparse(value)


def _spread(name: str, value: Any, G: Any) -> Iterator[Any]:
    if G is None or not isinstance(value, dict | list | tuple):
        yield from (G for _ in leaves(value))
    elif isinstance(value, dict):
        if not isinstance(G, dict):
            raise Misfit("shape", f"{name} is a dict, so its gradient must be a dict too.")
        for key, item in value.items():
            yield from _spread(name, item, G.get(key))
    else:
        G = list(G) if isinstance(G, np.ndarray) and G.ndim else G  # stacked
        if not isinstance(G, list | tuple) or len(G) != len(value):
            raise Misfit("shape", f"{name} holds {len(value)} arrays, and needs as many gradients.")
        for item, part in zip(value, G, strict=True):
            yield from _spread(name, item, part)
