"""Check a backward pass against finite differences.

centred.py has the idea in its plain form. searching.py tries many inputs, numerics/ gives the
verdict on each, hints/ names the mistake and its place, and tracing/ watches a function run.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Each name loads on first use, so that the plain centred difference comes without the rest.
_NAMES = {
    "calls": [
        "check_call",
        "claimed_jacobian",
        "expected_gradients",
        "expected_upstream",
        "named_gradients",
    ],
    "centred": ["centred_difference", "has_kink", "numerical_gradient"],
    "check": ["check_gradients"],
    "contract": ["exception_fault"],
    "conventions": ["Misfit", "as_arrays", "call_backward", "gradients_by_name", "names_in"],
    "hints.wiring": ["find_stretch"],
    "inputs": ["Case", "cases", "random_graph", "typical_case"],
    "model": ["check_model"],
    "problem": ["in_float64"],
    "report": ["ArrayReport", "Culprit", "Example", "Mistake", "Report", "Stretch"],
    "searching": ["search"],
    "properties": ["falsify"],
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from minignn.gradcheck.calls import check_call as check_call
    from minignn.gradcheck.calls import claimed_jacobian as claimed_jacobian
    from minignn.gradcheck.calls import expected_gradients as expected_gradients
    from minignn.gradcheck.calls import expected_upstream as expected_upstream
    from minignn.gradcheck.calls import named_gradients as named_gradients
    from minignn.gradcheck.centred import centred_difference as centred_difference
    from minignn.gradcheck.centred import has_kink as has_kink
    from minignn.gradcheck.centred import numerical_gradient as numerical_gradient
    from minignn.gradcheck.check import check_gradients as check_gradients
    from minignn.gradcheck.contract import exception_fault as exception_fault
    from minignn.gradcheck.conventions import Misfit as Misfit
    from minignn.gradcheck.conventions import as_arrays as as_arrays
    from minignn.gradcheck.conventions import call_backward as call_backward
    from minignn.gradcheck.conventions import gradients_by_name as gradients_by_name
    from minignn.gradcheck.conventions import names_in as names_in
    from minignn.gradcheck.hints.wiring import find_stretch as find_stretch
    from minignn.gradcheck.inputs import Case as Case
    from minignn.gradcheck.inputs import cases as cases
    from minignn.gradcheck.inputs import random_graph as random_graph
    from minignn.gradcheck.inputs import typical_case as typical_case
    from minignn.gradcheck.model import check_model as check_model
    from minignn.gradcheck.problem import in_float64 as in_float64
    from minignn.gradcheck.properties import falsify as falsify
    from minignn.gradcheck.report import ArrayReport as ArrayReport
    from minignn.gradcheck.report import Culprit as Culprit
    from minignn.gradcheck.report import Example as Example
    from minignn.gradcheck.report import Mistake as Mistake
    from minignn.gradcheck.report import Report as Report
    from minignn.gradcheck.report import Stretch as Stretch
    from minignn.gradcheck.searching import search as search


def __getattr__(name: str) -> Any:
    if name == "strategies":
        return import_module(f"{__name__}.strategies")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
