"""The walk of a function: on its given or sample arrays, or on an input that fails the check."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from minignn.errors import InputError
from minignn.gradcheck import Case, as_arrays, check_gradients, search
from minignn.gradcheck.tracing.values import copy_of, is_array
from minignn.models.ista import ista_step, lasso_objective
from minignn.tools.explain import passes, small_graph, small_model
from minignn.tools.explain.labels import Labels
from minignn.tools.explain.samples import operands
from minignn.tools.explain.step import flatten
from minignn.tools.explain.walk import FAILING_INPUT, Walk, clearer


def explain_function(
    fn: Callable[..., Any],
    arrays: tuple[Any, ...],
    constants: dict[str, Any],
    upstream: Any,
    data: Sequence[str],
    seed: int,
) -> Walk:
    if isinstance(fn, np.ufunc) or inspect.isbuiltin(fn):
        raise InputError("explain needs a function that is written in Python")
    name, signature = getattr(fn, "__name__", "function"), inspect.signature(fn)
    if "rng" in signature.parameters and "rng" not in signature.bind_partial(*arrays).arguments:
        constants.setdefault("rng", np.random.default_rng(seed))

    def samples(case: Case | None = None) -> tuple[dict[str, Any], dict[str, Any]]:
        if case and any(map(is_array, constants.values())):  # they fit only the samples' sizes
            case = replace(case, graph=small_graph.five_nodes().A, d=2)
        values, by_position = operands(signature, case) | constants, {}
        for key, parameter in signature.parameters.items():
            if parameter.kind > parameter.POSITIONAL_OR_KEYWORD or key not in values:
                break
            by_position[key] = values.pop(key)
        return by_position, values

    sampled, options = ({}, constants) if arrays else samples()
    arrays = tuple(as_arrays(A, name) if isinstance(A, list) else A for A in arrays)
    arrays, options = small_model.small_copy(
        ((*arrays, *sampled.values()), options), "use smaller arrays"
    )
    try:
        signature.bind(*arrays, **options)
    except TypeError as error:
        raise InputError(f"cannot call {name}: {error}; give its arrays and constants") from None
    arrays = tuple(_with_floats(fn, list(arrays), options))
    walk = _walk_of_function(fn, arrays, options, upstream)
    if walk.start.disputed or walk.outline[-1].direction == "forward" or not arrays:
        return walk

    # A recorded call cannot know which gradients it was meant to return. The checker is told.
    if sampled:
        report = search(fn, samples, data=data, seed=seed)
    else:
        report = check_gradients(fn, *arrays, constants=options, data=data, seed=seed)
    if report.wrong:
        if given := report.failing_input:
            arrays, upstream = tuple(given[key] for key in sampled), None
            options = {key: value for key, value in given.items() if key not in sampled}
        wrong = [array.name for array in report.arrays if array.verdict == "wrong"]
        other = _walk_of_function(fn, arrays, options, upstream, needed=wrong)
        other.notes += [FAILING_INPUT] * bool(given)
        walk = clearer(walk, other)
    walk.report = report
    return walk


def _walk_of_function(
    fn: Callable[..., Any],
    arrays: tuple[Any, ...],
    constants: dict[str, Any],
    upstream: Any,
    needed: Sequence[str] = (),
) -> Walk:
    arrays, constants = copy_of((arrays, constants))
    given = inspect.signature(fn).bind(*arrays, **constants).arguments
    needed_arrays = [A for name, A in flatten(given).items() if name in needed]
    steps, names, notes = passes.through_function(fn, arrays, constants, upstream, needed_arrays)
    if fn is ista_step:
        first, B, lam = steps[0], given["B"], given["lam"]
        before, after = (
            lasso_objective(first.arrays[X], given["Y"], B=B, lam=lam).sum()
            for X in ("X", "X_next")
        )
        change = f"This iteration takes F, summed over the rows, from {before:.4g} to {after:.4g}."
        for step in (first, first.parts[-1]):
            step.caption += f"\n{change}"
    P = small_graph.operator_among(given)
    graph = None if P is None else small_graph.graph_of_operator(P)
    labels = Labels(graph, P)
    labels.infer_from_sizes(steps)
    title = "ISTA" if fn is ista_step else getattr(fn, "__name__", "function")
    return Walk(title, steps, names, notes, graph, labels)


def _with_floats(fn: Callable[..., Any], arrays: list[Any], constants: dict[str, Any]) -> list[Any]:
    """Whole numbers become floats, unless the function then fails, as it does on indices."""
    for i, A in enumerate(arrays):
        if type(A) is int or is_array(A) and A.dtype.kind in "iu":
            trial = [*arrays[:i], A * 1.0, *arrays[i + 1 :]]
            with suppress(Exception):
                fn(*copy_of(trial), **copy_of(constants))
                arrays = trial
    return arrays
