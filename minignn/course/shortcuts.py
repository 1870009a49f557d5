"""Tell a gradient that was derived from one that was borrowed, or measured by nudging."""

import sys
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any

import numpy as np

from minignn.course.compare import same
from minignn.course.exercise import TYPICAL, Answer, Task

_AUTOGRAD = ("torch.", "jax.", "autograd.", "tensorflow.")


def functions_run(run: Callable[[], Any]) -> list[str]:
    """The full name of each Python function that `run()` calls, directly or not, once a call."""
    names = []

    def note(frame: FrameType, event: str, _: Any) -> None:
        if event == "call":
            names.append(f"{frame.f_globals.get('__name__')}.{frame.f_code.co_qualname}")

    before = sys.getprofile()
    sys.setprofile(note)
    try:
        run()
    finally:
        sys.setprofile(before)
    return names


def shortcut(task: Task, answer: Answer) -> tuple[str, str] | None:
    """The kind of shortcut that a right answer took, and the evidence. None if it took none."""
    arrays, constants = task.inputs(TYPICAL)
    called = functions_run(lambda: _gradient(answer, arrays, constants))
    for name in called:
        # The library's backward passes are inner functions. Using a forward pass alone is fair.
        is_backward = "<locals>" in name and not name.endswith(("comp>", "<genexpr>"))
        if name.startswith(_AUTOGRAD) or (is_backward and name.startswith(task.off_limits)):
            return "library", f"The gradient comes from {name.split('.<')[0]}. Derive your own."

    repeats = called.count(f"{answer.__module__}.{getattr(answer, '__qualname__', '')}")
    if repeats > 8:
        return "finite differences", f"One gradient runs the forward pass {repeats} times."
    if _magnifies_rounding(task, answer):
        evidence = "The gradient loses digits to rounding, as finite differences do."
        return "finite differences", f"{evidence} Derive a formula."
    return None


def _gradient(answer: Answer, arrays: dict[str, Any], constants: dict[str, Any]) -> Any:
    """Every entry of every gradient in one row, for a fixed upstream gradient."""
    output, backward = answer(*arrays.values(), **constants)
    gradients = backward(np.random.default_rng(0).uniform(1, 2, np.shape(output)))
    several = gradients if isinstance(gradients, tuple | list) else [gradients]
    return np.concatenate([np.ravel(gradient) for gradient in several])


def _magnifies_rounding(task: Task, answer: Answer) -> bool:
    """Dividing by a small step h multiplies the rounding error by 1 / h. A formula does not."""

    def gradient(scale: float = 1.0, dtype: Any = np.float64) -> Any:
        arrays, constants = task.inputs(TYPICAL)
        rng = np.random.default_rng(0)  # two decimals may sit on a kink, so move off them
        moved = {name: X + rng.uniform(0.002, 0.004, np.shape(X)) for name, X in arrays.items()}
        scaled = {name: np.asarray(scale * X, dtype) for name, X in moved.items()}
        return _gradient(answer, scaled, constants)

    # Over so short a distance the gradient is a straight line, and any bend in it is rounding.
    low, middle, high = gradient(1 - 1e-9), gradient(), gradient(1 + 1e-9)
    if np.abs(low + high - 2 * middle).max() > 1e-13 * np.abs(middle).max():
        return True
    # The second test catches a step that happens to round the same way three times.
    with suppress(Exception):  # an answer need not take single precision
        return not same(gradient(dtype=np.float32), middle, 2e-5)
    return False
