"""What `fit` may assume about a model in order to save work, and when it may not.

A shortcut that is right for one class can be wrong for a subclass with new code. So the answer
to each question here is "no" unless the code that really runs has made the promise itself.
"""

from inspect import signature
from numbers import Number

from minignn.models.base import Model

# These choose starting weights and their decay, so they cannot change how far a model reaches.
_HARMLESS = ("draw", "decay", "effective_weights")


def reach_of(model: Model) -> int | None:
    """The model's `reach`, or None if it was inherited by a class that adds code of its own."""
    if "reach" in getattr(model, "__dict__", {}):
        return model.reach  # type: ignore[attr-defined]
    for cls in type(model).__mro__:
        if "reach" in vars(cls):
            return model.reach  # type: ignore[attr-defined]
        if _adds_code(cls, model):
            return None
    return None


def _adds_code(cls: type, model: Model) -> bool:
    """Whether the class itself defines anything but plain settings and harmless methods."""
    fields = {
        name: getattr(model, name, None) for name in vars(cls).get("__dataclass_fields__", ())
    }
    return any(
        not isinstance(value, Number | str | None)
        for name, value in {**vars(cls), **fields}.items()
        if not name.startswith(("__", "_abc_")) and name not in _HARMLESS
    )


def takes_rows(model: Model) -> bool:
    """Whether `forward` has the option `rows`, with which it computes only those nodes' logits."""
    return "rows" in signature(model.forward).parameters
