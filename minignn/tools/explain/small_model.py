"""Shrink a model, and refuse arrays that are too large, so that a walk fits on a page."""

import copy
import dataclasses
from typing import Any

import numpy as np

from minignn.errors import InputError
from minignn.gradcheck import in_float64
from minignn.gradcheck.tracing.values import is_array, leaves

MOST_ENTRIES = 10_000  # in all the parameters, or in all of a function's arrays

# A setting above its limit becomes the small value: {name: (limit, small value)}.
SIZES = {
    "layers": (8, 2),
    "steps": (8, 2),
    "hidden": (6, 3),
    "heads": (2, 2),
    "order": (3, 2),
    "copies": (2, 1),
}


def small_copy(values: Any, remedy: str) -> Any:
    """A copy in float64, in which finite differences are good. Too many entries are refused."""
    entries = sum(np.prod(A.shape) for _, A in leaves(values) if is_array(A))
    if entries > MOST_ENTRIES:
        raise InputError(f"explain shows up to {MOST_ENTRIES:,} entries, not {entries:,}; {remedy}")
    return in_float64(values)


def shrunk(model: Any, width: int = 3) -> tuple[Any, list[str]]:
    """A copy of the model that fits on a page, and a note of what was changed."""
    sizes, limits = sizes_of(model), SIZES | {"hidden": (SIZES["hidden"][0], width)}
    changes = {name: limits[name][1] for name, size in sizes.items() if size > limits[name][0]}
    listed = ", ".join(f"{name} from {sizes[name]} to {value}" for name, value in changes.items())
    return with_sizes(model, changes), [f"Shrunk to fit the page: {listed}."] if changes else []


def sizes_of(model: Any) -> dict[str, int]:
    """Those of a model's settings that SIZES names."""
    is_dataclass = dataclasses.is_dataclass(model)
    known = [f.name for f in dataclasses.fields(model)] if is_dataclass else dir(model)
    settable = [k for k in SIZES if not isinstance(getattr(type(model), k, 0), property)]
    sizes = {name: getattr(model, name) for name in settable if name in known}
    return {name: size for name, size in sizes.items() if isinstance(size, int)}


def with_sizes(model: Any, changes: dict[str, int]) -> Any:
    if not changes:
        return model
    if dataclasses.is_dataclass(type(model)):
        return dataclasses.replace(model, **changes)
    changed = copy.copy(model)
    vars(changed).update(changes)
    return changed
