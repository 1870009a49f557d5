"""Step through the forward and backward pass of any model or function, on small numbers.

example.py has the numbers, and passes.py runs the pass while lines.py and the checker's recording
watch. outline.py turns what they saw into steps, and weights.py finds where each entry came from.
A `Walk` holds the steps, which text.py prints and page.py hands to the browser.
"""

import inspect
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from minignn.arrays import Params
from minignn.engine import binary_cross_entropy, softmax_cross_entropy
from minignn.errors import InputError, require_count
from minignn.gradcheck import check_model
from minignn.gradcheck.recording import is_library
from minignn.gradcheck.values import copy_of, is_array, map_leaves
from minignn.models import build, ista
from minignn.pages.explain import example, passes
from minignn.pages.explain.step import Step, flatten
from minignn.pages.explain.walk import Walk

__all__ = ["Step", "Walk", "explain"]

MOST_ENTRIES = 10_000  # in all the parameters, or in all of a function's arrays


def explain(
    subject: Any,
    *arrays: Any,
    constants: Mapping[str, Any] | None = None,
    upstream: Any = None,
    labels: Any = None,
    params: Params | None = None,
    training: bool = False,
    seed: int = 0,
) -> Walk:
    """Record a pass, step by step. The result prints as text, and saves or shows as a page.

        explain(model)                         on five nodes, with round numbers
        explain(model, A, X, labels=labels)    on your graph; a Dataset may stand for all three
        explain(fn, *arrays, constants={...})  `upstream` is the gradient of fn's output

    A model is shrunk and given round parameters, unless you pass `params`. With `training`,
    dropout and sampling are on. `seed` chooses other parameters and other draws.
    """
    require_count("seed", seed, least=0)
    if isinstance(subject, str):
        subject = {"ista": ista, "lista": ista.LISTA}.get(subject.lower()) or build(subject.lower())
    subject = subject() if isinstance(subject, type) else subject
    subject = ista.ista_step if subject is ista or subject is ista.ista and not arrays else subject
    is_model = all(hasattr(subject, name) for name in ("init", "forward"))
    if not is_model and not callable(subject):
        raise InputError(f"explain takes a model or a function, not a {type(subject).__name__}")
    unused = (constants, upstream) if is_model else (labels, params)
    if any(option is not None for option in unused):
        raise InputError("constants and upstream are for a function; labels and params, a model")

    try:
        with np.errstate(all="ignore"):
            if isinstance(subject, ista.LISTA):
                return _explain_lista(subject, arrays, params)
            if is_model:
                graph = example.graph_of(arrays, labels)
                return _explain_model(subject, graph, params, training, seed)
            return _explain_function(subject, arrays, dict(constants or {}), upstream, seed)
    except InputError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        last = [frame for frame in frames if not is_library(frame.filename)][-1]
        where = f"line {last.lineno} of {Path(last.filename).name}, in {last.name}"
        raise InputError(f"the pass stopped at {where}: {type(error).__name__}: {error}") from error


def _explain_model(
    model: Any, graph: example.Example, params: Params | None, training: bool, seed: int
) -> Walk:
    model, notes = example.shrunk(model) if params is None else (model, [])
    walk = _walk_on_graph(model, graph, params, training, seed)
    if not walk.wrong_steps:
        # One pass on round numbers can miss a mistake, above all one in dropout's backward pass.
        report = check_model(model)
        if report.mistake is not None:
            others = (_walk_on_graph(model, graph, params, True, seed + i) for i in range(3))
            walk = next((other for other in others if other.wrong_steps), walk)
            walk.unseen_mistake = None if walk.wrong_steps else report.mistake.hint
    walk.notes += notes
    return walk


def _walk_on_graph(
    model: Any, graph: example.Example, params: Params | None, training: bool, seed: int
) -> Walk:
    draws = np.random.default_rng([seed, 1]) if training else None
    drops_edges = training and getattr(model, "drop_edge", 0) > 0
    P = model.operator(graph.A, draws) if drops_edges else model.operator(graph.A)
    loss = binary_cross_entropy if graph.labels.ndim == 2 else softmax_cross_entropy
    task = passes.Task(
        model.forward,
        arguments=(graph.X, P, draws),
        loss=partial(loss, labels=graph.labels, nodes=graph.scored),
        adam={"lr": model.lr, "decay": model.decay},
    )
    sizes = graph.X.shape[1], len(graph.class_names)

    def init(rng: np.random.Generator) -> Params:
        return _small(model.init(*sizes, rng, np.float64), "give the model a smaller width")

    if params is None:
        params = passes.telling_params(task, init, np.random.default_rng(seed))
    steps, names = passes.through_model(task, _small(params, "leave out params"))
    mode = "on, as in training" if training else "off, as in evaluation"
    notes = [*graph.notes, f"Dropout and sampling are {mode}."]
    return Walk(type(model).__name__, steps, names, notes, graph)


def _explain_lista(model: ista.LISTA, arrays: tuple[Any, ...], params: Params | None) -> Walk:
    if arrays or params is not None:
        raise InputError("for LISTA on your own numbers, use explain(lista.forward, params, Y)")
    (model, notes), lasso = example.shrunk(model), example.lasso()
    loss = partial(example.squared_error, signals=lasso["X"])
    task = passes.Task(model.forward, (lasso["Y"],), loss, adam={"lr": 0.003})
    steps, names = passes.through_model(task, model.init(lasso["B"], lasso["lam"]))
    return Walk(type(model).__name__, steps, names, notes)


def _explain_function(
    fn: Callable[..., Any],
    arrays: tuple[Any, ...],
    constants: dict[str, Any],
    upstream: Any,
    seed: int,
) -> Walk:
    name, signature = getattr(fn, "__name__", "function"), inspect.signature(fn)
    if "rng" in signature.parameters and "rng" not in signature.bind_partial(*arrays).arguments:
        constants.setdefault("rng", np.random.default_rng(seed))
    if not arrays:
        constants = example.operands(signature) | constants
    arrays = tuple(np.array(A, float) if _is_typed_out(A) else A for A in arrays)
    arrays, constants = _small((arrays, constants), "use smaller arrays")
    try:
        given = signature.bind(*arrays, **constants).arguments
    except TypeError as error:
        raise InputError(f"cannot call {name}: {error}; give its arrays and constants") from None
    steps, names, notes = passes.through_function(fn, arrays, constants, upstream)
    return Walk(name, steps, names, notes, example.graph_among(given))


def _is_typed_out(value: Any) -> bool:
    """Whether it is a matrix written as lists of numbers."""
    return isinstance(value, list) and not any(map(is_array, flatten({"": value}).values()))


def _small(values: Any, remedy: str) -> Any:
    """A copy in float64, in which finite differences are good. Too many entries are refused."""
    entries = sum(np.prod(A.shape) for A in flatten({"": values}).values() if is_array(A))
    if entries > MOST_ENTRIES:
        raise InputError(f"explain shows up to {MOST_ENTRIES:,} entries, not {entries:,}; {remedy}")
    is_float = lambda A: is_array(A) and A.dtype.kind == "f"  # noqa: E731
    return map_leaves(lambda A: A.astype(np.float64) if is_float(A) else A, copy_of(values))
