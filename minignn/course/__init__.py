"""What the lessons use: ways to show and to compare numbers, and the marker of the exercises."""

from importlib import import_module
from typing import Any

from minignn.course.compare import inner, numerical_gradient, same
from minignn.course.display import matrices, show
from minignn.course.marker import Mark, mark

__all__ = [
    "Mark",
    "draw",
    "inner",
    "mark",
    "matrices",
    "numerical_gradient",
    "panels",
    "same",
    "show",
    "start_lesson",
]


def __getattr__(name: str) -> Any:
    if name in ("draw", "panels", "start_lesson"):  # on first use: marking needs no Matplotlib
        return getattr(import_module(f"{__name__}.drawing"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
