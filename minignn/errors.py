"""The exception for a user's mistake, and the checks that most often raise it."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache
from numbers import Integral
from pathlib import Path
from typing import Any


class InputError(ValueError):
    """A file, graph or setting cannot be used. The message is one line, with the remedy."""


class Diverged(InputError):
    """Training reached a loss that is not finite, or an iteration did not converge."""


class ShapeError(ValueError):
    """Arrays do not fit each other. To the checker this is a slip in the code that passed them."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a misspelt name, with the nearest known one."""
    names = list(known)
    typed = str(name).lower()
    nearest = sorted(get_close_matches(typed, names), key=lambda near: near[:1] != typed[:1])
    remedy = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"
    return InputError(f"unknown {kind} {name!r}; {remedy}")


def require_count(name: str, value: object, least: int = 1) -> None:
    """Refuse anything but a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}")


def require_share(name: str, value: float) -> None:
    """Refuse a number outside 0 to 1."""
    if not 0 <= value <= 1:
        raise InputError(f"{name} must be from 0 to 1, not {value}")


def require_generator(rng: object) -> None:
    """Refuse a seed or a RandomState in the place of a generator."""
    if not hasattr(rng, "integers"):
        raise InputError("rng must be a NumPy Generator, such as np.random.default_rng(0)")


def require_shapes(shapes: str, /, **arrays: Any) -> None:
    """Refuse arrays that do not fit each other: require_shapes("nd, dk", H=H, W=W).

    A letter or a 1 is the length of an axis, and _ is any length. A * is any further axes, which
    must be the same wherever it stands. An array that is None is left out.
    """
    given: tuple[Any, ...] = ()
    for name in arrays:
        given += name, getattr(arrays[name], "shape", None)
    _require_shapes(shapes, given)


@lru_cache(maxsize=1024)  # every epoch asks the same questions
def _require_shapes(patterns: str, names_and_shapes: tuple[Any, ...]) -> None:
    names, shapes = names_and_shapes[::2], names_and_shapes[1::2]
    given = [x for x in zip(names, patterns.split(", "), shapes, strict=True) if x[2] is not None]
    lengths: dict[str, Any] = {"1": 1}
    if all(_fits(pattern, shape, lengths) for _, pattern, shape in given):
        return
    needs = " and ".join(f"{name} of shape {_written(pattern)}" for name, pattern, _ in given)
    if patterns == "*, *":
        needs = f"{' and '.join(names)} of the same shape"
    has_vector = any(len(shape) == 1 < len(pattern.strip("*")) for _, pattern, shape in given)
    remedy = "; for a vector x, x[:, None] is a column and x[None] a row" * has_vector
    raise ShapeError(f"this needs {needs}, not {' and '.join(str(x[2]) for x in given)}{remedy}")


def _written(pattern: str) -> str:
    """Such as (n, d), for "nd"."""
    return str(tuple(pattern)).replace("'", "").replace("*", "...").replace("_", "any")


def _fits(pattern: str, shape: tuple[Any, ...], lengths: dict[str, Any]) -> bool:
    """Whether a shape fits its pattern, given the `lengths` that earlier letters have taken."""
    if "*" in pattern and len(shape) >= len(pattern) - 1:  # put the further axes in one tuple
        start = pattern.index("*")
        end = start + len(shape) - len(pattern) + 1
        shape = (*shape[:start], shape[start:end], *shape[end:])
    return len(shape) == len(pattern) and all(
        letter == "_" or lengths.setdefault(letter, length) == length
        for letter, length in zip(pattern, shape, strict=True)
    )


def require_suffix(path: str | Path, *suffixes: str) -> None:
    """Refuse a file name whose suffix promises another format than the one to be written."""
    suffix = Path(path).suffix
    if suffix and suffix.lower() not in suffixes:
        raise InputError(f"cannot write a {suffix} file; end the name in {' or '.join(suffixes)}")
