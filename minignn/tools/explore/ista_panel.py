"""GCNII's layer on the chosen graph, stage by stage, as a step of ISTA.

There is one number on each node, so M = (1 - β) + β W is a number too. With

    BᵀB = I - (1 - α) M P    and    Bᵀy = α M H0,

ISTA's gradient step of size 1, H - Bᵀ(B H - y), is GCNII's convolution ((1 - α) P H + α H0) M.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import shortest_path

from minignn.arrays import Dense, Sparse
from minignn.engine import identity_map, initial_residual, propagate
from minignn.graph import propagation_matrix
from minignn.models.ista import graph_lasso_objective, graph_lasso_step, ista_step
from minignn.tools.explore.graphs import Drawn
from minignn.tools.pages.rendering import rounded

LAYERS = 18
ALPHA, BETA, W = 0.2, 0.5, np.array([[1.2]])
M = (1 - BETA) + BETA * W  # (1 - α) M is below 1, so the energy has one minimum
NOISE = 0.35
SETTINGS = {"layers": LAYERS, "alpha": ALPHA, "beta": BETA, "W": W.item(), "M": M.item()}


class Activation(NamedTuple):
    """A choice of σ, and the problem whose proximal step it is."""

    name: str
    formula: str
    problem: str
    theta: float
    non_negative: bool


ACTIVATIONS = (
    Activation("soft threshold", "sign(Z) max(|Z| − θ, 0)", "the LASSO", 0.1, False),
    Activation("shifted ReLU", "max(Z − θ, 0)", "the LASSO with H ≥ 0", 0.1, True),
    Activation("ReLU", "max(Z, 0)", "least squares with H ≥ 0", 0.0, True),
)


def ista_panel(graph: Drawn) -> dict[str, Any]:
    """The input H0, and the descent that each activation makes from it."""
    P = propagation_matrix(graph.data.adjacency.astype(np.float64))
    H0 = noisy_patches(graph.data.adjacency, graph.source)
    descents = [_descent(H0, P, activation) for activation in ACTIVATIONS]
    return {"input": rounded(H0.ravel()), "descents": descents}


def noisy_patches(A: Sparse, source: int) -> Dense:
    """An (n, 1) signal: 1 near `source`, -1 near the node farthest from it, and noise."""
    hops = shortest_path(A, directed=False, unweighted=True)
    signal, size = np.zeros(len(hops)), max(len(hops) // 6, 1)
    by_distance = np.argsort(hops[source], kind="stable")
    near, rest = by_distance[:size], by_distance[size:][::-1]
    signal[near] = 1
    signal[rest[np.argsort(hops[rest[0], rest], kind="stable")[:size]]] = -1
    return (signal + NOISE * np.random.default_rng(0).standard_normal(len(hops)))[:, None]


def stages(H: Dense, H0: Dense, P: Sparse) -> Dense:
    """The (3, n) signals that a layer makes from H before its activation: P H, S and Z."""
    PH, _ = propagate(H, P=P)
    S, _ = initial_residual(PH, H0, alpha=ALPHA)
    Z, _ = identity_map(S, W, beta=BETA)
    return np.hstack([PH, S, Z]).T


def _descent(H0: Dense, P: Sparse, activation: Activation) -> dict[str, Any]:
    theta, non_negative = activation.theta, activation.non_negative
    floor = 0 if non_negative else -np.inf
    layer = partial(graph_lasso_step, P=P, alpha=ALPHA, theta=theta, non_negative=non_negative)
    signals = [np.maximum(H0, floor)]
    for _ in range(200):  # each layer leaves (1 - α) M = 0.88 of the distance to the limit
        signals.append(layer(signals[-1], H0, M))
    shown, limit = signals[: LAYERS + 1], signals[-1]

    def energy(H: Dense) -> float:
        return graph_lasso_objective(H, H0, M, P=P, alpha=ALPHA, theta=theta)

    # The textbook's ISTA runs beside the layers, and sees only a matrix B and a vector y.
    B = np.linalg.cholesky(np.eye(len(H0)) - (1 - ALPHA) * M * P.toarray()).T
    y = np.linalg.solve(B.T, ALPHA * M * H0).ravel()
    x, differences = shown[0].ravel(), []
    for H in shown[1:]:
        x = np.maximum(ista_step(x, y, B=B, lam=theta, step=1.0), floor)
        differences.append(np.abs(x - H.ravel()).max())

    return {
        "signals": rounded([H.ravel() for H in shown]),  # from layer 0, the start
        "stages": rounded([stages(H, H0, P) for H in shown[:-1]]),
        "energies": np.round([energy(H) for H in shown], 4),
        "least": round(energy(limit), 4),
        "zeros": [np.sum(H == 0) for H in shown],
        "differences": rounded(differences, 1),
    }
