"""Tell a gradient that was derived from one that was borrowed, or measured numerically."""

from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any

import numpy as np

from minignn.arrays import Dense
from minignn.course.exercise import Answer, Specification
from minignn.gradcheck import call_backward, gradients_by_name
from minignn.gradcheck.tracing.hooks import on_calls
from minignn.gradcheck.tracing.values import copy_of

_AUTOGRAD = ("torch.", "jax.", "autograd.", "tensorflow.")


def functions_run(run: Callable[[], Any], test: Callable[[str, FrameType], Any]) -> list[str]:
    """The full names of those Python functions that `run()` calls, and that pass the test."""
    names = []

    def note(frame: FrameType) -> None:
        if test(name := f"{frame.f_globals.get('__name__')}.{frame.f_code.co_qualname}", frame):
            names.append(name.partition(".<")[0])

    with on_calls(note):
        run()
    return names


def shortcut(asked: Specification, answer: Answer) -> tuple[str, str] | None:
    """The kind of shortcut that a right answer took, and the evidence. None if it took none."""
    arrays, constants = asked.inputs()

    def run(scale: float = 1.0) -> Dense:
        return _gradient(answer, copy_of(arrays), copy_of(constants), scale)

    def is_autograd_or_backward(name: str, frame: FrameType) -> bool:
        # The library's backward passes are inner functions. Using a forward pass alone is fair.
        is_backward = "<locals>" in name and not name.endswith(("comp>", "<genexpr>"))
        return name.startswith(_AUTOGRAD) or (is_backward and name.startswith(asked.off_limits))

    def is_given_the_gradient(name: str, frame: FrameType) -> bool:
        # One op's forward pass can be another's backward pass, as scatter_add's is gather's. An
        # upstream gradient of NaN shows where it goes.
        return name.startswith(asked.off_limits) and any(np.isnan(Y).any() for Y in _arrays(frame))

    def takes_an_imaginary_part(name: str, frame: FrameType) -> bool:
        is_students = not name.startswith(("numpy.", "scipy.", "minignn."))
        return is_students and "imag" in frame.f_code.co_names

    borrowed = functions_run(run, is_autograd_or_backward)
    with suppress(Exception):  # an answer need not take NaN
        borrowed += functions_run(lambda: run(np.nan), is_given_the_gradient)
    if borrowed:
        return "library", f"The gradient comes from {borrowed[0]}. Derive your own."
    if functions_run(run, takes_an_imaginary_part):
        return "finite differences", "It measures the slope by a complex step. Derive a formula."
    if (nudged := _entries_nudged(asked, answer)) > 4:
        return "finite differences", f"It nudges {nudged} entries in turn. Derive a formula."
    # Dividing by a small step h multiplies the rounding error by 1 / h. A formula loses about as
    # many digits as the forward pass does.
    forward = _rounding(asked, lambda X, constants: asked.reference(*X.values(), **constants)[0])
    backward = _rounding(asked, lambda X, constants: _gradient(answer, X, constants))
    if backward > 200 * max(forward, 2):
        evidence = "The gradient loses digits to rounding, as finite differences do."
        return "finite differences", f"{evidence} Derive a formula."
    return None


def _arrays(frame: FrameType) -> list[Dense]:
    return [Y for Y in frame.f_locals.values() if type(Y) is np.ndarray and Y.dtype.kind == "f"]


def _gradient(
    answer: Answer, arrays: dict[str, Any], constants: dict[str, Any], scale: float = 1.0
) -> Dense:
    """Every entry of every gradient in one row, for a fixed upstream gradient times `scale`."""
    output, backward = answer(*arrays.values(), **constants)
    upstream = scale * np.random.default_rng(0).uniform(1, 2, np.shape(output))
    gradients = gradients_by_name(arrays, call_backward(backward, upstream)).values()
    return np.concatenate([np.ravel(G) for G in gradients if G is not None])


def _entries_nudged(asked: Specification, answer: Answer) -> int:
    """In how many ways the answer passes some function an input with just one entry changed."""
    originals, nudged = asked.inputs()[0], set[tuple[str, int]]()

    def note(frame: FrameType) -> None:
        for Y in _arrays(frame):
            for name, X in originals.items():
                if Y.shape == np.shape(X) and np.sum(Y != X) == 1 < Y.size:
                    nudged.add((name, int(np.argmax(Y != X))))

    inputs = asked.inputs()
    with on_calls(note):
        _gradient(answer, *inputs)
    return len(nudged)


def _rounding(
    asked: Specification, function: Callable[[dict[str, Any], dict[str, Any]], Any]
) -> float:
    """The function's rounding error, in units of the last digit of its largest entry."""

    def at(scale: float = 1.0, dtype: Any = np.float64) -> Dense:
        arrays, constants = asked.inputs()
        rng = np.random.default_rng(0)  # two decimals may sit on a kink, so move off them
        moved = {name: X + rng.uniform(0.002, 0.004, np.shape(X)) for name, X in arrays.items()}
        scaled = {name: np.asarray(scale * X, dtype) for name, X in moved.items()}
        return np.asarray(function(scaled, constants))

    # Over so short a distance the function is a straight line, and any curvature is rounding.
    middle = at()
    error = np.abs(at(1 - 1e-9) + at(1 + 1e-9) - 2 * middle).max() / np.finfo(np.float64).eps
    # Single precision shows up a step that happens to round the same way three times.
    with suppress(Exception):  # an answer need not take it
        error = max(error, np.abs(at(dtype=np.float32) - middle).max() / np.finfo(np.float32).eps)
    return float(error / (np.abs(middle).max() or 1))
