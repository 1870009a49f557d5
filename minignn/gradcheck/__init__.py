"""Finite-difference checks. `minignn.gradcheck.strategies` draws inputs for them."""

from importlib import import_module
from typing import Any

from minignn.gradcheck.calls import check_call, expected_gradients, named_gradients
from minignn.gradcheck.check import check_gradients
from minignn.gradcheck.model import check_model
from minignn.gradcheck.report import ArrayReport, Culprit, Example, Mistake, Report

__all__ = [
    "ArrayReport",
    "Culprit",
    "Example",
    "Mistake",
    "Report",
    "check_call",
    "check_gradients",
]
__all__ += ["check_model", "expected_gradients", "named_gradients"]


def __getattr__(name: str) -> Any:
    if name == "strategies":  # on first use, since importing Hypothesis takes a while
        return import_module(f"{__name__}.strategies")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
