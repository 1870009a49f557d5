"""Check a model: the gradient of every parameter, and all that `fit` assumes of it."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from minignn.arrays import Backward, Dense, Matrix, Sparse
from minignn.errors import InputError, require_count
from minignn.gradcheck.contract import exception_fault, reaches_the_caller
from minignn.gradcheck.inputs import Case, cases, random_graph
from minignn.gradcheck.model_checks import ModelChecks
from minignn.gradcheck.problem import Problem, in_float64
from minignn.gradcheck.report import Report
from minignn.gradcheck.searching import Point, Searcher, with_sparse_features
from minignn.gradcheck.tracing.values import copy_of
from minignn.graph import as_adjacency
from minignn.models import Model, takes_rows

_WIDEST = 128  # hidden layer, that the graph, the features and the classes are made to match
_SPREADS = (0.1, 0.5, 1, 1, 2, 4)  # by which a parameter is moved, in units of its usual size


def check_model(
    model: Model,
    A: Sparse | None = None,
    X: Matrix | None = None,
    *,
    n_classes: int | None = None,
    training: bool = True,
    seed: int = 0,
) -> Report:
    """Search for an input on which the gradient of a parameter is wrong.

    The search moves every parameter off its start. It also varies the (n, n) graph `A`, the (n, d)
    features `X`, dense and sparse, and `n_classes`, unless you give them. With `training`, dropout
    and sampling are on for half of the inputs. The model must also keep no state, read no further
    than its `reach`, and give the right `rows`.
    """
    if isinstance(model, type):
        raise InputError(f"give a model, not its class: check_model({model.__name__}())")
    if n_classes is not None:
        require_count("n_classes", n_classes)
    require_count("seed", seed, least=0)
    rng, subject = np.random.default_rng(seed), type(model).__name__
    if X is not None and A is None:
        A = random_graph(np.shape(X)[0], rng)
    if X is not None and A is not None and (X.ndim != 2 or X.shape[0] != A.shape[0]):
        raise InputError(
            f"X must have a row for each of the {A.shape[0]} nodes, not shape {X.shape}"
        )
    graph = random_graph(12, rng) if A is None else as_adjacency(A)
    others = _cases_for(model, seed) if A is None else [c.on(graph) for c in cases(seed)[-7:]]

    def typical(seed: int) -> Point:
        case = Case(graph, d=5, k=n_classes or 3, seed=seed)
        return _point(model, case, X, training, near_start=True)

    def point(case: Case, with_rows: bool = False) -> Point | None:
        """None if the model refuses this size of input."""
        case = replace(case, k=n_classes or case.k)
        is_training = training and case.rng.random() < 0.5
        try:
            return _point(model, case, X, is_training, with_rows=with_rows)
        except Exception:
            return None

    first = typical(seed).arguments
    checks = ModelChecks(model, first["params"], first["A"], first["X"], rng)
    try:
        with np.errstate(all="ignore"):
            broken, error = checks.first_fault(), None
    except Exception as raised:
        if reaches_the_caller(raised):
            raise
        broken, error = exception_fault(raised, "The model"), raised
    if broken and broken.kind == "state":  # finite differences would mean nothing
        return Report(subject, fault=broken)

    # `fit` trains through the path with `rows`, if the model has one.
    some = others[::5] if takes_rows(model) and not broken else []
    points = chain(map(point, others), (point(case, with_rows=True) for case in some))
    searcher = Searcher(subject, typical, seed)
    searcher.needs_sparse = True
    usable = filter(None, points)
    failures = filter(searcher.fails, with_sparse_features(usable) if X is None else usable)
    report = searcher.report(failures, " with every parameter moved off its start")
    if "rows" in (report.failing_input or ()):
        report = replace(report, subject=f"{subject}, with rows")
    if broken and not report.fault and not (error and report.wrong):
        report = replace(report, fault=broken, error=error)
    return replace(report, notes=(*report.notes, *checks.notes))


def _cases_for(model: Model, seed: int) -> list[Case]:
    """Some code takes another branch when all is square, so add a case as wide as the model."""
    found, width = cases(seed), getattr(model, "hidden", None)
    if isinstance(width, int) and 3 < width <= _WIDEST:
        graph = random_graph(width, np.random.default_rng(seed))
        found.append(Case(graph, d=width, k=width, seed=seed))
    return sorted(found, key=lambda case: case.n)


def _point(
    model: Model,
    case: Case,
    X: Matrix | None,
    training: bool,
    *,
    near_start: bool = False,
    with_rows: bool = False,
) -> Point:
    rng = case.rng
    X = case.normal(case.n, case.d) if X is None else X.astype(np.float64)
    drops_edges = training and getattr(model, "drop_edge", 0.0) > 0
    P = model.operator(case.A, rng) if drops_edges else model.operator(case.A)
    move = _moved_a_little if near_start else _moved
    start = model.init(X.shape[1], case.k, rng, np.float64)
    params = {name: np.asarray(move(np.asarray(W, np.float64), rng)) for name, W in start.items()}
    options: dict[str, Any] = {}
    if with_rows:
        options["rows"] = np.sort(rng.permutation(case.n)[: case.n // 3 + 1])
    constants = in_float64({"X": X, "P": P, "rng": rng if training else None})

    def forward(given: dict[str, Any]) -> tuple[Dense, Backward]:
        return model.forward(given["params"], given["X"], given["P"], given["rng"], **options)

    shown = {"A": case.graph, **copy_of(constants | options | {"params": params})}
    problem = Problem(forward, {"params": params}, constants)
    problem = replace(problem, needed=frozenset(problem.arrays))
    return Point(case.fresh(), problem, shown | {"n_classes": case.k}, case.graph)


def _moved_a_little(W: Dense, rng: np.random.Generator) -> Dense:
    """Each entry keeps its sign, so that a variance stays positive. Zeros become small numbers."""
    return np.where(W == 0, rng.normal(0, 0.1, W.shape), W * rng.uniform(0.6, 1.4, W.shape))


def _moved(W: Dense, rng: np.random.Generator) -> Dense:
    usual = len(W) ** -0.5 if W.ndim == 2 and W.size else 1.0  # such a matrix keeps a signal's size
    return W + rng.choice(_SPREADS) * usual * rng.standard_normal(W.shape)
