"""Check a model: the gradient of every parameter, and the promises that `fit` relies on."""

from dataclasses import replace
from typing import Any

import numpy as np

from minignn.arrays import Backward, Dense, Matrix, Sparse
from minignn.errors import InputError
from minignn.gradcheck.contract import exception_fault, reaches_the_caller
from minignn.gradcheck.culprit import check
from minignn.gradcheck.problem import Problem, in_float64
from minignn.gradcheck.promises import Promises, random_graph
from minignn.gradcheck.report import Report
from minignn.models import Model, takes_rows


def check_model(
    model: Model,
    A: Sparse | None = None,
    X: Matrix | None = None,
    *,
    n_classes: int = 3,
    training: bool = True,
    seed: int = 0,
) -> Report:
    """Check the gradient of every parameter; by default with dropout and sampling on.

    The default graph is small, weighted and directed, so that P and P.T differ. The model must
    also keep no state, read no further than its `reach`, and give the right `rows`.
    """
    if isinstance(model, type):
        raise InputError(f"give a model, not its class: check_model({model.__name__}())")
    rng, subject = np.random.default_rng(seed), type(model).__name__
    A = random_graph(13 if X is None else X.shape[0], rng) if A is None else A
    X = rng.standard_normal((A.shape[0], 5)) if X is None else X.astype(np.float64)
    if X.ndim != 2 or X.shape[0] != A.shape[0]:
        raise InputError(
            f"X must have a row for each of the {A.shape[0]} nodes, not shape {X.shape}"
        )
    drops_edges = training and getattr(model, "drop_edge", 0.0) > 0
    P = model.operator(A, rng) if drops_edges else model.operator(A)
    # A bias of exactly zero would put a node with no input on ReLU's kink.
    params = {
        name: np.array(W, np.float64) if np.any(W) else 0.1 * rng.standard_normal(np.shape(W))
        for name, W in model.init(X.shape[1], n_classes, rng, np.float64).items()
    }
    constants = in_float64({"X": X, "P": P, "rng": rng if training else None})

    def check_with(subject: str, **options: Any) -> Report:
        def forward(given: dict[str, Any]) -> tuple[Dense, Backward]:
            return model.forward(given["params"], given["X"], given["P"], given["rng"], **options)

        return check(Problem(forward, {"params": params}, constants), subject, seed)

    promises = Promises(model, params, A, X, rng)
    try:
        with np.errstate(all="ignore"):
            broken, error = promises.first_broken(), None
    except Exception as raised:
        if reaches_the_caller(raised):
            raise
        broken, error = exception_fault(raised, "The model"), raised
    if broken and broken.kind == "state":  # finite differences would mean nothing
        return Report(subject, fault=broken)

    report = check_with(subject)
    if takes_rows(model) and not report.wrong and not broken:  # `fit` trains through this path
        with_rows = check_with(f"{subject}, with rows", rows=promises.some_rows(A.shape[0] // 3))
        report = with_rows if with_rows.wrong else report
    if broken and not report.fault and not (error and report.wrong):
        report = replace(report, fault=broken, error=error)
    return replace(report, notes=(*report.notes, *promises.notes))
