"""A model's settings: their usual values, and how to change them."""

import copy
import inspect
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from minignn.models import MODELS, Base, Model
from minignn.training.own_models import plain_settings

Settings = dict[str, Any]


def family(model: Model) -> type[Base]:
    """The nearest of minignn's own classes that the model descends from."""
    return next((cls for cls in type(model).__mro__ if cls in MODELS.values()), Base)


def defaults(cls: type) -> Settings:
    """The plain values among a class's attributes and its constructor's defaults."""
    arguments = {name: one.default for name, one in inspect.signature(cls).parameters.items()}
    plain = {n: x for n, x in arguments.items() if isinstance(x, Real | str | tuple | None)}
    return plain_settings(cls) | plain


def unusual(model: Model) -> Settings:
    """The default of each setting that differs from it: its own class's, or else its family's."""
    return {
        name: value
        for cls in (family(model), type(model))
        for name, value in defaults(cls).items()
        if hasattr(model, name) and not np.array_equal(getattr(model, name), value)
    }


def changed(model: Any, settings: Settings) -> Model:
    """A copy with new settings. A dataclass is rebuilt, so that it can refuse them."""
    fields = getattr(model, "__dataclass_fields__", {})
    arguments = {name: value for name, value in settings.items() if name in fields}
    new = replace(model, **arguments) if arguments else copy.deepcopy(model)
    kept = {name: getattr(model, name) for name in unusual(model)} if arguments else {}
    for name, value in (kept | settings).items():
        if name not in fields:
            object.__setattr__(new, name, value)
    return new
