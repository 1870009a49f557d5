"""Run a model or a function once, forward and backward, while it is being recorded."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np

from minignn.arrays import Backward, Dense, Params
from minignn.engine import Adam
from minignn.errors import InputError
from minignn.gradcheck.values import copy_of, is_pair, map_leaves
from minignn.models import Watch
from minignn.pages.explain.example import round_numbers
from minignn.pages.explain.lines import mark_layer, trace
from minignn.pages.explain.outline import Outline
from minignn.pages.explain.source import Equation, docstring_of, split_equations
from minignn.pages.explain.step import Step, as_dense, flatten, is_value

DRAWS = 300  # of round parameters, in the search for telling ones
MOST_CALLS = 12  # that are shown of a function with no backward pass, such as ISTA's loop


@dataclass
class Task:
    """A model on its data: `loss(forward(params, *arguments))`, and how Adam is to lower it."""

    forward: Callable[..., tuple[Dense, Backward]]
    arguments: tuple[Any, ...]
    loss: Callable[[Dense], tuple[Dense, Backward]]
    adam: dict[str, Any] = field(default_factory=dict)

    def outputs(self, params: Params, watch: Watch = mark_layer) -> tuple[Dense, Backward]:
        """Each pass gets a copy of the generator, if there is one, and so the same draws."""
        return self.forward(params, *copy_of(self.arguments), **_watching(self.forward, watch))


def _watching(fn: Callable[..., Any], watch: Watch) -> dict[str, Watch]:
    return {"watch": watch} if "watch" in inspect.signature(fn).parameters else {}


def telling_params(task: Task, init: Callable[..., Params], rng: np.random.Generator) -> Params:
    """Round parameters at which the most gradients are not 0, and ReLUs stop some on their way."""

    def merit(params: Params) -> tuple[float, ...]:
        watched: dict[tuple[str, int], Dense] = {}
        output, back = task.outputs(
            params, lambda kind, l, A: watched.update({(kind, l): A.copy()})
        )
        doutput = task.loss(output)[1](1.0)
        grads = [np.abs(as_dense(G)) for G in flatten({"": back(doutput)}).values() if is_value(G)]
        pairs = [(H, watched.get(("dH", l))) for (kind, l), H in watched.items() if kind == "H"]
        stops = [dH[H == 0].any() for H, dH in pairs if dH is not None and dH.shape == H.shape]
        shares = [np.mean(G > 1e-6) for G in grads]
        # Last, for the pencil's sake: a softmax that is not saturated, and no long tiny numbers.
        sizes = [np.mean(np.minimum(G, 0.1)) for G in grads]
        unsure = np.abs(np.abs(doutput[doutput != 0]) - 0.25).max(initial=0)
        return all(shares), any(stops), round(sum(shares), 6), np.mean(sizes or 0) - unsure / 4

    def is_smooth(params: Params) -> bool:
        """Round numbers often add up to exactly 0, which is on ReLU's kink."""
        nudges = {name: 1e-6 * rng.standard_normal(W.shape) for name, W in params.items()}
        moved = [{k: W + sign * nudges[k] for k, W in params.items()} for sign in (-1, 0, 1)]
        below, at, above = (task.outputs(point)[0] for point in moved)
        return bool(np.abs(above - 2 * at + below).max() < 1e-9)

    # Draw about half of the parameters afresh, again and again, and keep each change that helps.
    best = round_numbers(init(rng), rng)
    record = is_smooth(best), merit(best)
    for _ in range(DRAWS):
        fresh = round_numbers(init(rng), rng)
        trial = best | {name: W for name, W in fresh.items() if rng.random() < 0.5}
        score = merit(trial)
        if (True, score) > record and (result := (is_smooth(trial), score)) > record:
            best, record = trial, result
    return best


def through_model(task: Task, params: Params) -> tuple[list[Step], dict[int, str]]:
    """The steps of the model, the loss and Adam, and the names of the watched arrays by id."""
    arguments = copy_of((params, *task.arguments))
    watch = _watching(task.forward, mark_layer)
    with trace() as tracer:
        output, model_back = task.forward(*arguments, **watch)
        loss, loss_back = task.loss(output)
        model_back(loss_back(1.0))
    recorded, outline = tracer.recording.steps, Outline(tracer)
    steps = [outline.step(one, by_line=one in (recorded[0], recorded[-1])) for one in recorded]
    forward, backward = steps[0], steps[-1]
    backward.caption = backward.caption or "The gradient of the loss by every parameter"
    shapes = {name: G.shape for name, G in backward.outputs.items()}
    if all(shapes.get(f"d{name}") == W.shape for name, W in params.items()):
        steps.append(_adam_step(task, {k: forward.inputs[k] for k in params}, backward, loss))
    return steps, outline.names


def _adam_step(task: Task, params: Params, backward: Step, loss: Dense) -> Step:
    grads = {name: backward.outputs[f"d{name}"] for name in params}
    adam = Adam(params, **task.adam)
    with trace() as tracer:
        stepped = adam.step(params, grads)
    runs = [run for runs in tracer.runs.values() for run in runs if run.statement.expression]
    equations, _ = split_equations(docstring_of(Adam.step.__code__))
    after = task.loss(task.outputs(stepped)[0])[0]
    step = Step(kind="update", direction="update", function="Adam.step", code=Adam.step.__code__)
    step.equations, step.settings = [Equation("g = dW + decay W"), *equations], {"lr": adam.lr}
    step.lines = sorted({line for run in runs if run.wrote for line in run.statement.lines})
    step.caption = (
        "In the first step m̂ = g and v̂ = g², so each entry moves by lr, against the sign of g. "
        f"The loss goes from {loss:.4f} to {after:.4f}"
    )
    for name, W in params.items():
        step.inputs |= {name: W, f"d{name}": grads[name]}
        step.working[f"g of {name}"] = np.asarray(adam.m[name] / (1 - adam.betas[0]))
        step.outputs[f"new {name}"] = np.asarray(stepped[name])
    return step


def through_function(
    fn: Callable[..., Any], arrays: tuple[Any, ...], constants: dict[str, Any], upstream: Any
) -> tuple[list[Step], dict[int, str], list[str]]:
    """The steps of a function, the names of the watched arrays by id, and notes."""
    notes, constants = [], _watching(fn, mark_layer) | constants
    with trace() as tracer:
        result = fn(*arrays, **constants)
        if is_pair(result):
            output, backward = result
            if upstream is None:
                notes.append("There is no loss, so the output's gradient is made up.")
            backward(_upstream_for(output, upstream))
    recorded = tracer.recording.steps
    if not is_pair(result):
        # The recording left this call out, since it returned no `backward`. The tracer saw it.
        recorded = list(tracer.runs)[:1]
        if not recorded or not any(map(is_value, flatten({"": result}).values())):
            raise InputError("explain needs a Python function that returns (output, backward)")
        recorded[0].output, runs = tracer.recording.snapshot(result), tracer.runs[recorded[0]]
        notes.append("This function returns no backward pass, so there are only forward steps.")
        if sum(len(run.calls) for run in runs) > MOST_CALLS:
            counts = accumulate(len(run.calls) for run in runs)
            runs[:] = [run for run, n in zip(runs, counts, strict=True) if n <= MOST_CALLS]
            notes.append(f"Only its first {MOST_CALLS} calls are shown.")
    outline = Outline(tracer)
    return [outline.step(one, by_line=True) for one in recorded], outline.names, notes


def _upstream_for(output: Any, given: Any) -> Any:
    """The gradient that was given, or else round numbers, none of them 0."""

    def made_up(leaf: Any) -> Any:
        return (
            np.resize([1, -1, 2, 0.5, -2, 1, -0.5], np.shape(leaf))[()] if is_value(leaf) else leaf
        )

    if given is None:
        return map_leaves(made_up, output)
    if is_value(output) and np.shape(given) != np.shape(output):
        raise InputError(f"upstream must have the output's shape, {np.shape(output)}")
    return np.asarray(given, float)[()] if is_value(output) else given
