"""Choose round parameters at which a pass has something to show at every step."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from minignn.arrays import Dense, Params
from minignn.gradcheck import has_kink
from minignn.gradcheck.tracing.hooks import on_calls
from minignn.gradcheck.tracing.recording import is_library
from minignn.tools.explain.passes import ModelPass
from minignn.tools.explain.step import values_in

MOST_DRAWS = 300
MOST_CALLS = 80_000  # of functions, in all the draws


def choose_parameters(
    new_pass: Callable[[], ModelPass], init: Callable[..., Params], rng: np.random.Generator
) -> tuple[ModelPass, Params]:
    """Draw about half of the parameters afresh, many times over, and keep each change that helps.

    In training, a new pass has new dropout masks. On five nodes, most masks leave nothing to see.
    """
    task, params = new_pass(), _rounded(init(rng), rng)
    record = _is_smooth(task, params, rng), _merit(task, params)
    for _ in range(_draws(task, params)):
        fresh = _rounded(init(rng), rng)
        mixed = params | {name: W for name, W in fresh.items() if rng.random() < 0.5}
        trial = new_pass() if rng.random() < 0.5 else task, mixed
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


def _is_smooth(task: ModelPass, params: Params, rng: np.random.Generator) -> bool:
    """Round numbers often add up to exactly 0, which is on ReLU's kink."""
    direction = {name: rng.standard_normal(W.shape) for name, W in params.items()}

    def logits(t: float) -> Dense:
        return task.outputs({name: W + t * direction[name] for name, W in params.items()})[0]

    return not has_kink(logits).any()


def _draws(task: ModelPass, params: Params) -> int:
    """Fewer for a long pass, such as a fixed point's. It is counted, so that a seed fixes it."""
    files: list[str] = []
    with on_calls(lambda frame: files.append(frame.f_code.co_filename)):
        _merit(task, params)
    calls = sum(count for file, count in Counter(files).items() if not is_library(file))
    return min(MOST_DRAWS, MOST_CALLS // calls)


def _merit(task: ModelPass, params: Params) -> tuple[Any, ...]:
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
        any(stops),  # an inactive ReLU stops a gradient
        logits.all(),
        round(sum(np.mean(G > 1e-6) for G in grads), 6),  # the entries that have a gradient
        sum(stops),
        # For the pencil's sake: no long tiny numbers, and an unsaturated softmax.
        sum(np.minimum(G, 0.1).mean() / len(grads) for G in grads) - saturation / 4,
    )
