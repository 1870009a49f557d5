"""A layer repeated until its output stops changing, and a backward pass that keeps one layer."""

from collections.abc import Callable
from typing import Any

from minignn.arrays import Backward, Dense
from minignn.engine.iteration import iterate
from minignn.entries import as_floats


def fixed_point(
    *arrays: Dense,
    step: Callable[..., tuple[Dense, Backward]],
    start: Dense,
    tol: float | None = None,
    contraction: float = 0.9999,
    max_steps: int = 10_000,
) -> tuple[Dense, Backward]:
    """H = step(H, *arrays): the limit of repeating `step`, from H = `start`.

    `step` is an op that brings any two H closer together, and has no dropout. `backward` returns
    the gradients of `arrays`. The relative error is at most `tol`, or what rounding allows, if
    `step` multiplies distances by at most `contraction`. A smaller factor, if you know one, saves
    steps. By default `tol` is 1e-3 in float32, and 1e-14 in float64.
    """
    limits: dict[str, Any] = {"tol": tol, "contraction": contraction, "max_steps": max_steps}
    H = iterate(lambda H: step(H, *arrays)[0], start, **limits)
    H, step_back = step(H, *arrays)  # at the limit, every layer has this same backward pass

    def backward(dH: Dense) -> Any:
        """G = dH + Jᵀ G; darray = (∂step / ∂array)ᵀ G; where J = ∂step / ∂H at the fixed point"""
        if not arrays:
            return ()
        dH = as_floats(dH)
        # H feeds the loss, which gives dH. It also feeds the step, which sends back Jᵀ G.
        G = iterate(lambda G: dH + step_back(G)[0], dH, **limits)
        _, *darrays = step_back(G)
        return darrays[0] if len(darrays) == 1 else tuple(darrays)

    return H, backward
