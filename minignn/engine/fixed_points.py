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
    """H = f(H, x): repeat one layer, from H = `start`, until H stops changing.

    Here f is the layer that is repeated. Only its last run is kept, in which the H before it and
    the H after it are the same. It is the op `step`, and x stands for the other `arrays`.

    `step` is an op that brings any two H closer together, and has no dropout. `backward` returns
    the gradients of `arrays`. The relative error is at most `tol`, or what rounding allows, if
    `step` multiplies distances by at most `contraction`. A smaller factor, if you know one, saves
    steps. By default `tol` is 1e-3 in float32, and 1e-14 in float64.
    """
    limits: dict[str, Any] = {"tol": tol, "contraction": contraction, "max_steps": max_steps}
    H = iterate(lambda H: step(H, *arrays)[0], start, **limits)
    H, step_back = step(H, *arrays)  # at the limit, every layer has this same backward pass

    def backward(dH: Dense) -> Any:
        """G = dH + JᵀG; dx = (∂f/∂x)ᵀ G.

        Here f is the repeated layer, and J is ∂f/∂H at the fixed point. G is the gradient of H
        through every repeat, so one pass back through f, from G, gives the gradients of all its
        other inputs.
        """
        if not arrays:
            return ()
        dH = as_floats(dH)
        # H feeds the loss, which gives dH. It also feeds the layer again, so its whole gradient G
        # has a second part: JᵀG, what the layer's backward pass makes of G. J is the derivative of
        # the layer's output by H. G is on both sides, so it too is found by repeating. Only the
        # last pass back through the layer is kept: it starts from this G, and ends in this JᵀG.
        G = iterate(lambda G: dH + step_back(G)[0], dH, **limits)
        _, *darrays = step_back(G)
        return darrays[0] if len(darrays) == 1 else tuple(darrays)

    return H, backward
