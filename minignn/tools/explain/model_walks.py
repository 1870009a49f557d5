"""The walk of a model: on the usual numbers, or on an input that the checker finds wrong."""

import re
from functools import partial
from types import CodeType
from typing import Any

import numpy as np
import scipy.sparse as sp

from minignn.arrays import Params, Sparse
from minignn.errors import InputError
from minignn.gradcheck import Case, check_model, search
from minignn.graph import propagation_matrix, random_walk_matrix
from minignn.models import Model, ista
from minignn.tools.explain import passes, samples, small_graph, small_model
from minignn.tools.explain.equations import docstring_of, for_readers, split_equations
from minignn.tools.explain.example_parameters import choose_parameters
from minignn.tools.explain.labels import Labels
from minignn.tools.explain.step import Step, as_array
from minignn.tools.explain.walk import FAILING_INPUT, Walk, clearer


def explain_model(
    model: Any, graph: small_graph.SmallGraph, params: Params | None, training: bool, seed: int
) -> Walk:
    model, notes = small_model.shrunk(model) if params is None else (model, [])
    walk = _walk_on_graph(model, graph, *_numbers_for(model, graph, params, training, seed))
    if not walk.start.disputed:  # one pass on round numbers can hide a mistake
        report = check_model(model, seed=seed)
        if report.failing_input:
            walk = clearer(walk, _walk_on_failure(model, report.failing_input))
        walk.report = report
    walk.notes += notes
    return walk


def _numbers_for(
    model: Any, graph: small_graph.SmallGraph, params: Params | None, training: bool, seed: int
) -> tuple[passes.ModelPass, Params]:
    rng, sizes = np.random.default_rng(seed), (graph.X.shape[1], len(graph.class_names))
    evaluation = passes.model_pass(model, graph, rng=None)

    def new_pass() -> passes.ModelPass:
        return passes.model_pass(model, graph, rng.spawn(1)[0]) if training else evaluation

    def init(rng: np.random.Generator) -> Params:
        return small_model.small_copy(
            model.init(*sizes, rng, np.float64), "give the model a smaller width"
        )

    if params is None:
        return choose_parameters(new_pass, init, rng)
    params = {
        name: np.asarray(W, np.float64)
        for name, W in small_model.small_copy(params, "omit params").items()
    }
    shapes = {name: np.shape(W) for name, W in init(np.random.default_rng(seed)).items()}
    if {name: W.shape for name, W in params.items()} != shapes:
        raise InputError(f"on this graph, params must have the shapes {shapes}")
    return new_pass(), params


def _walk_on_failure(model: Any, given: dict[str, Any]) -> Walk:
    """The pass on an input from the checker's search. Its loss gives every logit a gradient."""
    X, n, k = as_array(given["X"]), given["X"].shape[0], given["n_classes"]
    graph = small_graph.SmallGraph(given["A"], X, np.full(n, -1), list(map(str, range(k))))
    graph.notes += [FAILING_INPUT, "It has no labels, so the loss is a made-up weighted sum."]
    graph.notes += ["X is a sparse matrix."] * (X is not given["X"])
    task = passes.model_pass(model, graph, rng=None)
    task.arguments = given["X"], given["P"], given["rng"]
    if "rows" in given:
        task.forward, n = partial(model.forward, rows=given["rows"]), len(given["rows"])
    task.loss = partial(samples.weighted_total, G=samples.made_up_gradient((n, k)))
    return _walk_on_graph(model, graph, task, given["params"], is_strict=True)


def _walk_on_graph(
    model: Any,
    graph: small_graph.SmallGraph,
    task: passes.ModelPass,
    params: Params,
    is_strict: bool = False,
) -> Walk:
    steps, names, notes = passes.through_model(task, params, is_strict=is_strict)
    mode = "off, as in evaluation" if task.arguments[-1] is None else "on, as in training"
    notes += [*graph.notes, f"Dropout and sampling are {mode}."]
    equations, words = split_equations(docstring_of(operator_rule(model, graph.A)))
    operator = f"{equations[-1].text}. {words}".replace(". …", ",") if equations else ""
    _, symbols = split_equations(docstring_of(Model.forward.__code__))
    purpose = re.sub(r"^(… .*?\.) ", r"\1\n", steps[0].caption)  # after the equation's sentence
    paragraphs = purpose, for_readers(f"{symbols} {operator}", ()), graph.point
    steps[0].caption = "\n".join(filter(None, paragraphs))
    if len(graph.X) > small_graph.MOST_NODES:  # the checker's largest input
        return Walk(type(model).__name__, steps, names, notes)
    labels = _labels(model, graph, task, steps)
    return Walk(type(model).__name__, steps, names, notes, graph, labels)


def operator_rule(model: Any, A: Sparse) -> CodeType:
    """The function that makes the model's P, and whose docstring says how."""
    P, own = sp.csr_array(model.operator(A)).toarray(), getattr(model, "normalise", model.operator)
    rules = propagation_matrix, random_walk_matrix, own
    same = (rule for rule in rules if np.allclose(sp.csr_array(rule(A)).toarray(), P))
    return next(same, model.operator).__code__


def _labels(
    model: Any, graph: small_graph.SmallGraph, task: passes.ModelPass, steps: list[Step]
) -> Labels:
    _, P, draws = task.arguments
    heads, rng = small_model.sizes_of(model).get("heads", 0), np.random.default_rng(0)
    labels, larger_graph = Labels(graph, P, model), small_graph.enlarged(graph)
    try:
        larger_model = small_model.with_sizes(model, {"heads": heads + 1} if heads else {})
        params = larger_model.init(graph.X.shape[1], len(graph.class_names), rng, np.float64)
        larger = passes.model_pass(larger_model, larger_graph, draws and rng)
        larger_steps = passes.through_model(larger, params, is_checked=False).steps
    except Exception:  # it was written for this one graph
        labels.infer_from_sizes(steps)
    else:
        larger_labels = Labels(larger_graph, larger.arguments[1], larger_model)
        labels.infer(steps, larger_steps, larger_labels)
    return labels


def explain_lista(model: ista.LISTA, arrays: tuple[Any, ...], params: Params | None) -> Walk:
    if arrays or params is not None:
        raise InputError("for LISTA on your own numbers, use explain(lista.forward, params, Y)")
    (model, notes), lasso = small_model.shrunk(model), samples.lasso()
    loss = partial(samples.squared_error, signals=lasso["X"])
    task = passes.ModelPass(model.forward, (lasso["Y"],), loss, adam={"lr": 0.003})
    start = model.init(lasso["B"], lasso["lam"])

    def inputs(case: Case) -> tuple[dict[str, Any], dict[str, Any]]:
        moved = {name: W + case.rng.normal(0, 0.5, np.shape(W)) for name, W in start.items()}
        return {"params": moved}, {"Y": case.normal(case.n, len(lasso["B"]))}

    steps, names, errors = passes.through_model(task, start)
    walk = Walk(type(model).__name__, steps, names, errors + notes)
    walk.report = search(model.forward, inputs)
    return walk
