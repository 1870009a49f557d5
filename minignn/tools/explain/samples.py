"""The round numbers and the simple losses that a walk uses when it is given none."""

from inspect import Signature
from typing import Any

import numpy as np

from minignn.arrays import Backward, Dense
from minignn.gradcheck import Case
from minignn.graph import propagation_matrix
from minignn.tools.explain.small_graph import five_nodes


def lasso() -> dict[str, Any]:
    """Two signals of three entries, each measured twice. Here ‖B‖² is 2."""
    return {
        "B": np.array([[0.6, 0.8, 1.0], [0.8, -0.6, 0.0]]),
        "X": np.array([[1.0, 0, 0.5], [0, -1, 0]]),
        "Y": np.array([[1.0, 0.8], [-0.8, 0.6]]),
        "lam": 0.2,
        "step": 0.5,
    }


def squared_error(X: Dense, *, signals: Dense) -> tuple[Dense, Backward]:
    """loss = mean (X - signals)²: how far the estimates X are from the true `signals`."""
    error = X - signals

    def backward(dloss: float = 1.0) -> Dense:
        """dX = 2 (X - signals) / the number of entries: the slope of a square. `dloss` is 1."""
        return 2 * error * dloss / error.size

    return np.mean(error**2), backward


def weighted_total(logits: Dense, *, G: Dense) -> tuple[Dense, Backward]:
    """loss = Σ G ⊙ logits: made-up weights G give every logit a gradient."""

    def backward(dloss: float = 1.0) -> Dense:
        """dlogits = dloss G"""
        return dloss * G

    return np.sum(G * logits), backward


def made_up_gradient(shape: tuple[int, ...]) -> Dense:
    """Round numbers, none of them 0."""
    return np.resize([1, -1, 2, 0.5, -2, 1, -0.5], shape)[()]


def operands(signature: Signature, case: Case | None = None) -> dict[str, Any]:
    """Arguments for a function that was given none, by the names that the library uses.

    They are round numbers on the five nodes, or else one case of the checker's search.
    """
    graph, H = five_nodes(), np.array([[2.0, -1], [1, 3], [-2, 1], [-1, 2], [3, -2]])
    P = case.P if case else propagation_matrix(graph.A)
    (receivers, senders), n = P.tocoo().coords, P.shape[0]
    known = {
        **dict.fromkeys(("H", "X", "S", "Z", "logits"), H),
        "H0": np.array([[1.0, 2], [-1, 1], [2, -1], [1, 1], [-2, 1]]),
        "W": np.array([[1.0, -0.5], [2, 0.5]]),
        **{"b": np.array([0.5, -1]), "g": np.array([2.0, 0.5])},
        **dict.fromkeys(("E", "M"), np.resize([1.0, -1, 2, 0, -2], (P.nnz, 2))),
        **{"P": P, "w": np.resize([1, 2, 0.5, 1, 3], P.nnz)},
        **{"senders": senders, "receivers": receivers, "n": n},
        **{"alpha": 0.1, "beta": 0.5, "theta": 1.5, "rate": 0.5, "order": 2},
        **{"labels": graph.labels, "nodes": graph.scored},
    }
    if case:  # the sample W is square, which the function may need, so there is one width
        d = case.d
        known |= {name: case.normal(n, d) for name in ("H", "X", "S", "Z", "logits", "H0")}
        known |= {"W": case.normal(d, d), "b": case.normal(d), "g": case.normal(d)}
        known |= {"E": case.normal(P.nnz, d), "M": case.normal(P.nnz, d)}
        known |= {"alpha": case.alpha, "beta": case.beta, "rate": case.beta, "order": case.steps}
        known |= {"labels": np.arange(n) % d, "nodes": np.arange(0, n, 2)}
    if "B" in signature.parameters:
        known = lasso() | {"X": np.array([[0.5, 0, 0.5], [0, -0.5, -0.2]])}
    return {name: known[name] for name in signature.parameters if name in known}
