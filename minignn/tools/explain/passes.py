"""Run a model or a function once, forward and backward, while it is being recorded."""

import inspect
from bisect import bisect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from minignn.arrays import Backward, Dense, Params, Rng
from minignn.engine import Adam, binary_cross_entropy, softmax_cross_entropy
from minignn.errors import InputError
from minignn.gradcheck import Misfit, call_backward
from minignn.gradcheck.tracing.lines import Tracer, mark_layer, trace
from minignn.gradcheck.tracing.recording import Call
from minignn.gradcheck.tracing.values import copy_of, is_pair, map_leaves
from minignn.models import Watch
from minignn.tools.explain.equations import docstring_of, for_readers, split_equations
from minignn.tools.explain.layers import chain_equations
from minignn.tools.explain.outline import Outline
from minignn.tools.explain.samples import made_up_gradient
from minignn.tools.explain.small_graph import SmallGraph
from minignn.tools.explain.step import Step, is_value, values_in
from minignn.tools.explain.verdicts import culprit_in

MOST_CALLS = 12  # that are shown of a function with no backward pass, such as ISTA's loop

watching = trace


@dataclass
class ModelPass:
    """A model on its data: `loss(forward(params, *arguments))`, and how Adam is to lower it."""

    forward: Callable[..., tuple[Dense, Backward]]
    arguments: tuple[Any, ...]
    loss: Callable[..., tuple[Dense, Backward]]
    adam: dict[str, Any] = field(default_factory=dict)

    def outputs(self, params: Params, watch: Watch = mark_layer) -> tuple[Dense, Backward]:
        """Each pass gets a copy of the generator, if there is one, and so the same draws."""
        return self.forward(params, *copy_of(self.arguments), **_watch_option(self.forward, watch))


def model_pass(model: Any, graph: SmallGraph, rng: Rng) -> ModelPass:
    """A graph model's pass. With a generator it is a training pass, which may drop edges too."""
    drops_edges = rng is not None and getattr(model, "drop_edge", 0) > 0
    P = model.operator(graph.A, rng) if drops_edges else model.operator(graph.A)
    loss = binary_cross_entropy if graph.labels.ndim == 2 else softmax_cross_entropy
    return ModelPass(
        model.forward,
        arguments=(graph.X, P, rng),
        loss=partial(loss, labels=graph.labels, nodes=graph.scored),
        adam={"lr": model.lr, "decay": model.decay},
    )


def _watch_option(fn: Callable[..., Any], watch: Watch) -> dict[str, Watch]:
    return {"watch": watch} if "watch" in inspect.signature(fn).parameters else {}


class Recorded(NamedTuple):
    steps: list[Step]  # the outermost ones
    names: dict[int, str]  # of the watched arrays, by id
    notes: list[str]


def through_model(
    task: ModelPass, params: Params, *, is_checked: bool = True, is_strict: bool = False
) -> Recorded:
    """The steps of the model and the loss. Only a checked pass has verdicts, and Adam's step.

    In a strict pass, a call that is handed a parameter must give it a gradient.
    """
    arguments = copy_of((params, *task.arguments))
    watch = _watch_option(task.forward, mark_layer)
    with watching() as tracer:
        output, model_back = task.forward(*arguments, **watch)
        loss, loss_back = task.loss(output)
        error = _attempt(partial(model_back, loss_back(1.0)))
    recorded = tracer.recording.steps
    by_line = [recorded[0], recorded[-1]]
    if not is_checked:
        outline = Outline(tracer, is_checked=False)
        return Recorded([outline.step(one, by_line=one in by_line) for one in recorded], {}, [])
    result = _outline(tracer, recorded, error, by_line, needed=arguments[0] if is_strict else ())
    forward, backward = result.steps[0], result.steps[-1]
    _require_partner(forward)
    backward.caption = backward.caption or "This is the gradient of the loss by every parameter."
    shapes = {name: G.shape for name, G in backward.outputs.items()}
    if all(shapes.get(f"d{name}") == W.shape for name, W in params.items()):
        given = {name: forward.inputs[name] for name in params}
        result.steps.append(_adam_step(task, given, backward, loss))
    return result


def _require_partner(forward: Step) -> None:
    if forward.partner is None:
        raise InputError(f"the backward of {forward.function} must be a function written in Python")


def _attempt(backward: Callable[[], Any]) -> Exception | None:
    """A backward pass that fails half way still has its first half to show."""
    try:
        backward()
    except (InputError, Misfit) as error:
        raise InputError(str(error)) from None
    except Exception as error:
        return error
    return None


def _outline(
    tracer: Tracer,
    recorded: list[Any],
    error: Exception | None,
    by_line: list[Any],
    needed: Any = (),
) -> Recorded:
    outline = Outline(tracer, needed=tracer.recording.snapshot(needed))
    steps = [outline.step(one, by_line=one in by_line) for one in recorded]
    if error and not any(map(culprit_in, steps)):
        raise error
    notes = [f"The backward pass raised {type(error).__name__}, and stops there."] if error else []
    return Recorded(steps, outline.names, notes)


def _adam_step(task: ModelPass, params: Params, backward: Step, loss: Dense) -> Step:
    grads = {name: backward.outputs[f"d{name}"] for name in params}
    adam = Adam(params, **task.adam)
    with watching() as tracer:  # only to find the lines that run
        stepped = adam.step(params, grads)
    runs = [run for runs in tracer.runs.values() for run in runs if run.statement.expression]
    after = task.loss(task.outputs(stepped)[0])[0]
    step = Step(kind="update", direction="update", function="Adam.step", code=Adam.step.__code__)
    step.equations, caption = split_equations(docstring_of(Adam.step.__code__))
    step.settings = {"lr": adam.lr, "eps": adam.eps}
    lines = [line for run in runs if run.wrote for line in run.statement.lines]
    step.lines = list(range(min(lines), max(lines) + 1))
    step.caption = f"{for_readers(caption, ())} The loss goes from {loss:.4f} to {after:.4f}."
    for name, W in params.items():
        step.inputs |= {name: W, f"d{name}": grads[name]}
        g = step.working[f"g of {name}"] = np.asarray(adam.m[name] / (1 - adam.betas[0]))
        step.aliases[id(g)] = f"d{name} + {adam.decay[name]:g} {name}"
        step.outputs[f"new {name}"] = np.asarray(stepped[name])
    return step


def through_function(
    fn: Callable[..., Any],
    arrays: tuple[Any, ...],
    constants: dict[str, Any],
    upstream: Any,
    needed: Any = (),
) -> Recorded:
    """The steps of a function, and those of its backward pass if it returns one.

    A call that is handed one of the `needed` arrays must give it a gradient.
    """
    constants, error = _watch_option(fn, mark_layer) | constants, None
    with watching() as tracer:
        result = fn(*arrays, **constants)
        if not tracer.runs:
            raise InputError("explain needs a function that is written in Python")
        if is_pair(result):
            error = _attempt(partial(call_backward, result[1], _upstream_for(result[0], upstream)))
    if not is_pair(result):
        return _forward_only(tracer, result)
    outermost = tracer.recording.steps
    recorded = _outline(tracer, outermost, error, by_line=outermost, needed=needed)
    _require_partner(recorded.steps[0])
    if upstream is None:
        recorded.notes.append("There is no loss, so the output's gradient is made up.")
    return recorded


def through_call(call: Call, arguments: dict[str, Any], upstream: Any) -> list[Step]:
    """The forward and the backward step of a recorded call, made anew on other arguments."""
    with watching() as tracer:
        call_backward(call.run(arguments)[1], upstream)
    again = next(one for one in tracer.recording.walk() if one.code is call.code)
    outline, by_line = Outline(tracer), "self" in arguments
    steps = [outline.step(one, by_line=by_line) for one in (again, again.backward_calls[0])]
    for step in steps[1].in_finishing_order():
        chain_equations(step)
    return steps


def _forward_only(tracer: Tracer, result: Any) -> Recorded:
    """The recording leaves out a call that returns no `backward`, but the tracer saw it."""
    if not values_in(result):
        raise InputError("explain needs a function that returns (output, backward)")
    call, runs = next(iter(tracer.runs.items()))
    call.output = tracer.recording.snapshot(result)
    notes = ["This function returns no backward pass, so there are only forward steps."]
    counts = list(accumulate(len(run.calls) for run in runs))
    if counts[-1] > MOST_CALLS:
        del runs[bisect(counts, MOST_CALLS) :]
        notes.append(f"Only its first {MOST_CALLS} calls are shown.")
    return _outline(tracer, [call], None, by_line=[call])._replace(notes=notes)


def _upstream_for(output: Any, given: Any) -> Any:
    """The gradient that was given, or else one that is made up."""
    if given is None:
        return map_leaves(lambda Z: made_up_gradient(np.shape(Z)), output)
    if is_value(output) and np.shape(given) != np.shape(output):
        raise InputError(f"upstream must have the output's shape, {np.shape(output)}")
    return np.array(given, float)[()] if is_value(output) else copy_of(given)
