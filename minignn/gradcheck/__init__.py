"""Finite-difference checks. `minignn.gradcheck.strategies` draws inputs for them."""

from importlib import import_module
from typing import Any

from minignn.gradcheck.check import check_gradients, check_model
from minignn.gradcheck.report import ArrayReport, Mistake, Report

__all__ = ["ArrayReport", "Mistake", "Report", "check_gradients", "check_model"]


def __getattr__(name: str) -> Any:
    if name == "strategies":  # on first use, since importing Hypothesis takes a while
        return import_module(f"{__name__}.strategies")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
