"""Every exercise: what its forward pass must compute, and the inputs that it is tried on.

Nothing here reads the solutions, so a lecturer can withhold them.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from hypothesis import strategies as st
from numpy.linalg import matrix_power
from scipy.special import expit, softmax

from minignn import engine
from minignn.arrays import Dense, Sparse
from minignn.gradcheck import strategies
from minignn.graph import from_edges, propagation_matrix
from minignn.models.gcnii import gcnii_convolution
from minignn.models.gcnii_star import gcnii_star_convolution
from minignn.models.ista import lasso_objective
from minignn.models.ppnp import pagerank


@dataclass(frozen=True)
class Case:
    """The choices from which any exercise's inputs are made."""

    A: Sparse
    d: int
    k: int
    steps: int
    alpha: float
    beta: float
    seed: int


# Hints come from this case. On the smallest one, mistakes look alike: with a single entry, any
# wrong gradient is the right one times a constant.
TYPICAL = Case(
    from_edges([(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 1), (0, 3)], 5, directed=True),
    d=3,
    k=2,
    steps=3,
    alpha=0.3,
    beta=0.4,
    seed=0,
)
_sizes, _shares = st.integers(1, 3), st.sampled_from([0.1, 0.25, 0.6])
CASES = st.builds(
    Case, strategies.graphs(max_nodes=5), _sizes, _sizes, _sizes, _shares, _shares, strategies.seeds
)


@dataclass(frozen=True)
class Exercise:
    """`shapes` has a word for each array, such as "nd dk"; "1" is a single number."""

    name: str
    lesson: int
    shapes: str
    forward: Callable[..., Any]  # returns the output alone

    @property
    def function(self) -> str:
        """The name of the function that the student's file defines."""
        return self.name.partition("_")[2]

    def inputs(self, case: Case) -> tuple[dict[str, Dense], dict[str, Any]]:
        """New arrays and constants, under the names in `forward`'s signature."""
        rng, n = np.random.default_rng(case.seed), case.A.shape[0]
        size = {"n": n, "d": case.d, "k": case.k}
        names = list(inspect.signature(self.forward).parameters)
        shapes = [[size[axis] for axis in word.strip("1")] for word in self.shapes.split()]
        arrays = {
            name: np.asarray(rng.standard_normal(shape).round(2))  # short enough for a pencil
            for name, shape in zip(names, shapes, strict=False)
        }
        constants = {
            "P": propagation_matrix(case.A),
            "steps": case.steps,
            "labels": rng.integers(case.k, size=n),
            "nodes": np.sort(rng.permutation(n)[: n // 2 + 1]),
            "rng": np.random.default_rng(case.seed),
            **dict.fromkeys(["alpha", "rate"], case.alpha),
            **dict.fromkeys(["beta", "lam"], case.beta),
        }
        return arrays, {name: constants[name] for name in names[len(arrays) :]}


def _cross_entropy(Z, labels, nodes):
    return engine.softmax_cross_entropy(Z, labels=labels, nodes=nodes)[0]


def _dropout(H, rate, rng):
    return H * (rng.random(H.shape) >= rate) / (1 - rate)


def _chebyshev(H, W0, W2, P):
    return H @ W0 + (2 * (P @ P @ H) - H) @ W2


def _pair_norm(H):
    return (H - H.mean(axis=0)) / np.sqrt(H.var(axis=0).sum() + 0.01)


def _polynomial(H, c, P):
    return sum(weight * matrix_power(P.toarray(), k) @ H for k, weight in enumerate(c))


def _appnp(H0, P, alpha, steps):
    weights = [alpha * (1 - alpha) ** k for k in range(steps)] + [(1 - alpha) ** steps]
    return _polynomial(H0, weights, P)


def _gcnii_layer(H, H0, W, P, alpha, beta):
    return gcnii_convolution(H, H0, W, P=P, alpha=alpha, beta=beta)[0].clip(0)


def _gcnii_star(H, H0, W1, W2, P, alpha, beta):
    return gcnii_star_convolution(H, H0, np.vstack([W1, W2]), P=P, alpha=alpha, beta=beta)[0]


def _lasso(X, B, Y, lam):
    return lasso_objective(X, Y, B=B, lam=lam).sum()


def _mixed_order(H, P, steps):
    return engine.mixed_order(H, P=P, order=steps)[0]


def _drop_entries(H, P, rate, rng):
    return (1 - rate) * _dropout(P.toarray(), rate, rng) @ H


_TABLE = [
    ("write_tanh", 2, "nd", lambda Z: np.tanh(Z)),
    ("write_linear", 2, "nd dk k", lambda H, W, b: H @ W + b),
    ("write_softmax", 2, "nk", lambda Z: softmax(Z, axis=1)),
    ("debug_clip", 2, "nd", lambda Z: Z.clip(-1, 1)),
    ("debug_softplus", 2, "nd", lambda Z: np.logaddexp(0, Z)),
    ("debug_scale_columns", 2, "nd d", lambda H, g: H * g),
    ("debug_squared_error", 2, "nk nk", lambda Z, Y: np.mean((Z - Y) ** 2)),
    ("write_gcn_layer", 3, "nd dk", lambda H, W, P: (P @ H @ W).clip(0)),
    ("write_cross_entropy", 3, "nk", _cross_entropy),
    ("debug_two_hops", 3, "nd", lambda H, P: P @ P @ H),
    ("debug_dropout", 3, "nd", _dropout),
    ("write_chebyshev", 4, "nd dk dk", _chebyshev),
    ("debug_high_pass", 4, "nd dk", lambda H, W, P: (H - P @ H) @ W),
    ("write_dirichlet_energy", 5, "nd", lambda H, P: np.trace(H.T @ (H - P @ H))),
    ("write_pair_norm", 5, "nd", _pair_norm),
    ("debug_residual", 5, "nd dk", lambda H, W, P: (P @ H + H) @ W),
    ("write_teleport", 6, "nd nd 1", lambda H, H0, a, P: (1 - a) * (P @ H) + a * H0),
    ("write_pagerank", 6, "nd", lambda H0, P, alpha: pagerank(H0, P=P, alpha=alpha)[0]),
    ("debug_appnp", 6, "nd", _appnp),
    ("write_gcnii_layer", 7, "nd nd dd", _gcnii_layer),
    ("debug_gcnii_star", 7, "nd nd dd dd", _gcnii_star),
    ("write_polynomial_filter", 8, "nd k", _polynomial),
    ("debug_two_channels", 8, "nd nd", lambda X, Y: np.hstack([X, Y]).clip(0)),
    ("write_soft_threshold", 9, "nd 1", lambda Z, t: engine.soft_threshold(Z, t**2)[0]),
    ("debug_lasso", 9, "nd kd nk", _lasso),
    ("write_jump_max", 10, "nd", lambda H, P: np.maximum(H, P @ H)),
    ("debug_mixed_order", 10, "nd", _mixed_order),
    ("debug_drop_entries", 10, "nd", _drop_entries),
    ("write_attention", 11, "nd", lambda H, P: (P.toarray() * expit(H @ H.T)) @ H),
    ("debug_sigmoid", 11, "nd", lambda Z: expit(Z)),
]
EXERCISES = {row[0]: Exercise(*row) for row in _TABLE}
