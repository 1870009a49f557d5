"""Choose round parameters at which a pass has something to show at every step."""

from collections.abc import Callable
from typing import Any

import numpy as np

from minignn.arrays import Dense, Params
from minignn.pages.explain.passes import Task
from minignn.pages.explain.step import values_in

DRAWS = 300


def telling_pass(
    new_task: Callable[[], Task], init: Callable[..., Params], rng: np.random.Generator
) -> tuple[Task, Params]:
    """Draw about half of the parameters afresh, many times over, and keep each change that helps.

    In training, a new task has new dropout masks. On five nodes, most masks leave nothing to see.
    """
    task, params = new_task(), _rounded(init(rng), rng)
    record = _is_smooth(task, params, rng), _merit(task, params)
    for _ in range(DRAWS):
        fresh = _rounded(init(rng), rng)
        mixed = params | {name: W for name, W in fresh.items() if rng.random() < 0.5}
        trial = new_task() if rng.random() < 0.5 else task, mixed
        merit = _merit(*trial)
        if (True, merit) > record and (result := (_is_smooth(*trial, rng), merit)) > record:
            (task, params), record = trial, result
    return task, params


def _rounded(params: Params, rng: np.random.Generator) -> Params:
    """Each entry becomes 0, ±0.5 or ±1, by its size. A lone number keeps its value."""
    rounded = {}
    for name, W in params.items():
        W = np.asarray(W, np.float64)
        if not W.any():  # a bias of zero would hide its part in the sums
            W = np.asarray(rng.choice([-0.5, 0.5], W.shape))
        elif W.size > 1:
            halves = np.digitize(np.abs(W) / np.abs(W).max(), [0.08, 0.6])
            W = np.sign(W) * halves / 2
        rounded[name] = W
    return rounded


def _is_smooth(task: Task, params: Params, rng: np.random.Generator) -> bool:
    """Round numbers often add up to exactly 0, which is on ReLU's kink."""
    nudges = {name: 1e-6 * rng.standard_normal(W.shape) for name, W in params.items()}
    moved = [{k: W + sign * nudges[k] for k, W in params.items()} for sign in (-1, 0, 1)]
    below, at, above = (task.outputs(point)[0] for point in moved)
    return bool(np.abs(above - 2 * at + below).max() < 1e-9)


def _merit(task: Task, params: Params) -> tuple[Any, ...]:
    """What we want of the parameters, with the most important first."""
    watched: dict[str, dict[int, Dense]] = {"H": {}, "dH": {}}

    def watch(kind: str, layer: int, value: Dense) -> None:
        watched.setdefault(kind, {})[layer] = value.copy()

    logits, backward = task.outputs(params, watch)
    dlogits = task.loss(logits)[1](1.0)
    try:
        grads = [np.abs(G) for G in values_in(backward(dlogits))]
    except Exception:  # the recorded pass will show where
        return ()
    pairs = [(H, watched["dH"][l]) for l, H in watched["H"].items() if l in watched["dH"]]
    stops = [dH[H == 0].any() for H, dH in pairs if dH.shape == H.shape]
    saturation = np.abs(np.abs(dlogits[dlogits != 0]) - 0.25).max(initial=0)
    return (
        sum(bool(G.any()) for G in grads),
        any(stops),  # a shut ReLU stops a gradient
        logits.all(),
        round(sum(np.mean(G > 1e-6) for G in grads), 6),  # the entries that have a gradient
        sum(stops),
        # For the pencil's sake: no long tiny numbers, and a softmax that is not sure of itself.
        sum(np.minimum(G, 0.1).mean() / len(grads) for G in grads) - saturation / 4,
    )
