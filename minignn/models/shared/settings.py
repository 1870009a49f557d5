"""Refuse a model's settings when they are of the wrong type or out of range."""

import math
from collections.abc import Callable
from dataclasses import fields
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

from minignn.errors import InputError, unknown

MAX_LAYERS = 4096

Range = tuple[Callable[[float], bool], str]
_COUNT: Range = (lambda x: x >= 1, "1 or more")
_SHARE: Range = (lambda x: 0 <= x <= 1, "from 0 to 1")
_RATE: Range = (lambda x: 0 <= x < 1, "at least 0 and below 1")
_STRENGTH: Range = (lambda x: 0 <= x < math.inf, "0 or more")

# A setting means the same in every model that has it.
RANGES: dict[str, Range] = {
    "layers": (lambda x: 1 <= x <= MAX_LAYERS, f"from 1 to {MAX_LAYERS}"),
    "order": (lambda x: 0 <= x <= MAX_LAYERS, f"from 0 to {MAX_LAYERS}"),
    "lr": (lambda x: 0 < x < math.inf, "above 0"),
    **dict.fromkeys(["hidden", "heads", "copies", "epochs", "patience"], _COUNT),
    **dict.fromkeys(["samples", "first_samples", "block"], _COUNT),
    **dict.fromkeys(["alpha", "beta", "drop_edge"], _SHARE),
    **dict.fromkeys(["dropout", "edge_dropout", "input_dropout"], _RATE),
    **dict.fromkeys(["weight_decay", "layer_decay", "lam", "threshold"], _STRENGTH),
}
_KINDS = {int: (Integral, "a whole number"), float: (Real, "a number")}


def check_settings(model: Any) -> None:
    """Check each field of a frozen dataclass against its annotation and `RANGES`."""
    for field in fields(model):
        name, value = field.name, getattr(model, field.name)
        kind: Any = field.type
        if get_origin(kind) is Literal and value not in get_args(kind):
            raise unknown(name, value, map(str, get_args(kind)))
        if kind is bool and value not in (True, False):
            raise InputError(f"{name} must be true or false, not {value!r}")
        if kind in (int, float):
            accepted, description = _KINDS[kind]
            if not isinstance(value, accepted):
                raise InputError(f"{name} must be {description}, not {value!r}")
            # A NumPy float64 would promote float32 arrays; a Python float does not.
            object.__setattr__(model, name, kind(value))
            if name in RANGES and not RANGES[name][0](kind(value)):
                raise InputError(f"{name} must be {RANGES[name][1]}, not {value}")
