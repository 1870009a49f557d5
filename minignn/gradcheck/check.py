"""Check anyone's backward pass against finite differences."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from minignn.arrays import Backward, Dense, Matrix, Rng, Sparse
from minignn.errors import InputError
from minignn.gradcheck.contract import backward_fault, forward_fault, shape_mistake
from minignn.gradcheck.differences import Prober, error_of
from minignn.gradcheck.mistakes import name_mistake
from minignn.gradcheck.problem import Problem
from minignn.gradcheck.report import ArrayReport, Mismatch, Report, Verdict
from minignn.graph import from_edges
from minignn.models import Model

_DIAGNOSED = 4  # arrays; in a deep model, one slip spoils every gradient below it


def check_gradients(
    fn: Callable[..., tuple[Any, Backward]],
    *arrays: Any,
    constants: Mapping[str, Any] | None = None,
    names: Sequence[str] | None = None,
    seed: int = 0,
) -> Report:
    """Check `output, backward = fn(*arrays, **constants)`, in float64.

    `backward(doutput)` must return a gradient for each array. If `fn` takes an `rng`, every call
    gets the same draws. The report has `.ok` and `.mistake`, and prints as a table.
    """
    if not arrays:
        raise InputError("give the arrays to differentiate after the function")
    problem = Problem.of(fn, arrays, constants or {}, names, seed)
    subject = getattr(fn, "__name__", "function")
    rng = np.random.default_rng([seed, 2])  # not the stream that a caller seeds the inputs with
    with np.errstate(all="ignore"):
        if fault := forward_fault(problem):
            return Report(subject, fault=fault)
        # With an upstream gradient of all ones, a softmax that returned zeros would pass.
        upstream = np.asarray(rng.standard_normal(problem.output().shape))
        if fault := backward_fault(problem, upstream):
            return Report(subject, fault=fault)

        reports: dict[int, ArrayReport] = {}
        for i, G in reversed(list(enumerate(problem.gradients(upstream)))):
            diagnose = sum(report.mistake is not None for report in reports.values()) < _DIAGNOSED
            reports[i] = _check_array(problem, i, upstream, G, rng, diagnose=diagnose)
    return Report(subject, tuple(reversed(reports.values())))


def _check_array(
    problem: Problem,
    i: int,
    upstream: Dense,
    G: Dense | None,
    rng: np.random.Generator,
    *,
    diagnose: bool,
) -> ArrayReport:
    name, x = problem.names[i], problem.arrays[i]
    if G is None and problem.patterns[i] is not None:
        return ArrayReport(name, "no gradient")  # sparse inputs are data
    mistake = shape_mistake(G, x)
    if G is None or mistake:
        return ArrayReport(name, "wrong", mistake=mistake)

    prober = Prober(problem, i, upstream, G.reshape(x.shape))
    probes = prober.survey(rng)
    directions = [probe for probe in probes if probe.entry is None]
    count = Counter(probe.outcome for probe in directions or probes)
    verdict: Verdict = "ok"
    if probes and not count["right"]:
        verdict = "unchecked" if count["kink"] else "too small to check"
    counts = count["right"], count["wrong"], count["kink"], count["too small"]
    report = ArrayReport(name, verdict, *counts, by_direction=bool(directions))
    if not count["wrong"]:
        return report
    wrong = [probe for probe in probes if probe.outcome == "wrong"]
    worst = max(wrong, key=lambda probe: (probe.entry is not None, error_of(probe)))
    entry = None if worst.entry is None else problem.entry_name(i, worst.entry)
    return replace(
        report,
        verdict="wrong",
        worst=Mismatch(entry, worst.claimed, worst.measured),
        mistake=name_mistake(prober, rng) if diagnose else None,
    )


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

    The default graph is small, weighted and directed, so that P and P.T differ.
    """
    rng = np.random.default_rng(seed)
    if A is None:
        n = 13 if X is None else X.shape[0]
        edges, weights = rng.integers(n, size=(3 * n, 2)), rng.uniform(0.5, 2, 3 * n)
        A = from_edges(edges, n, weights=weights, directed=True)
    X = rng.standard_normal((A.shape[0], 5)) if X is None else X
    drops_edges = training and getattr(model, "drop_edge", 0.0) > 0
    P = model.operator(A, rng) if drops_edges else model.operator(A)
    # A bias of exactly zero would put a node with no input on ReLU's kink.
    params = {
        name: W if np.any(W) else 0.1 * rng.standard_normal(np.shape(W))
        for name, W in model.init(X.shape[1], n_classes, rng, np.float64).items()
    }

    def forward(*values: Dense, X: Matrix, P: Sparse, rng: Rng) -> tuple[Dense, Backward]:
        logits, backward = model.forward(dict(zip(params, values, strict=True)), X, P, rng)
        return logits, lambda dlogits: tuple(map(backward(dlogits).get, params))

    constants = {"X": X, "P": P, "rng": rng if training else None}
    report = check_gradients(
        forward, *params.values(), constants=constants, names=list(params), seed=seed
    )
    return replace(report, subject=type(model).__name__)
