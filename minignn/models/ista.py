"""ISTA, the algorithm that GCNII's layer carries out, and LISTA, the same with learned weights.

The LASSO seeks a sparse x that minimises ½ ‖B x - y‖² + lam ‖x‖₁. Signals are rows here:
B is (m, d), Y is (n, m) and X is (n, d). A single signal may be a vector.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from minignn.arrays import Backward, Dense, Params, Sparse
from minignn.engine import Adam, linear, relu, soft_threshold
from minignn.entries import as_floats, as_operator
from minignn.errors import Diverged, InputError, require_count, require_shapes
from minignn.models.base import Watch, ignore
from minignn.models.gcnii import gcnii_convolution


def lasso_objective(X: Dense, Y: Dense, *, B: Dense, lam: float) -> Dense:
    """½ ‖B x - y‖² + lam ‖x‖₁, for each signal."""
    X, Y, B = as_floats(X, Y, B)
    require_shapes("*d, m, md" if Y.ndim == 1 else "*d, *m, md", X=X, Y=Y, B=B)  # one y, many x
    return 0.5 * ((X @ B.T - Y) ** 2).sum(axis=-1) + lam * np.abs(X).sum(axis=-1)


def safe_step(B: Dense) -> float:
    """1 / ‖B‖₂², a step size at which ISTA never climbs."""
    B = as_floats(B)
    if B.ndim != 2 or not B.any() or not np.isfinite(B).all():
        raise InputError("B must be an (m, d) matrix of finite numbers that are not all 0")
    return 1 / float(np.linalg.norm(B, 2)) ** 2


def ista_step(X: Dense, Y: Dense, *, B: Dense, lam: float, step: float) -> Dense:
    """R = X Bᵀ - Y; G = R B; Z = X - step G; X_next = S_theta(Z): go downhill, and then shrink.

    ISTA solves the LASSO: from a few measurements y ≈ B x, find a signal x with many zeros, by
    minimising F = ½ ‖B x - y‖² + lam ‖x‖₁. The penalty ‖x‖₁ adds up the sizes of x's entries, and
    lam is its strength. Each row of Y is a y, each row of X is the present guess at its x, and each
    row of B makes one measurement. Since the signals are rows, B x becomes X Bᵀ. R holds the
    errors, G is the gradient of F's first term, and step is the step size. S_theta is the soft
    threshold, which moves each entry towards 0 by theta = step lam.
    """
    X, Y, B = as_floats(X, Y, B)
    require_shapes("*d, *m, md", X=X, Y=Y, B=B)
    R = X @ B.T - Y  # (n, m): how far the guesses X are from explaining the measurements Y
    G = R @ B  # (n, d): the gradient of the squared error, ½ ‖B x - y‖², for each row x of X
    Z = X - step * G  # a step of gradient descent lowers that error, but ignores the penalty
    theta = step * lam
    # Now allow for the penalty. Its slope is ±lam, so a step down it has size theta = step lam.
    X_next, _ = soft_threshold(Z, theta)
    return X_next


def ista_iterates(Y: Dense, *, B: Dense, lam: float, step: float | None = None) -> Iterator[Dense]:
    """The endless sequence X_1, X_2, ... from X_0 = 0."""
    Y, B = _as_problem(Y, B, lam)
    step = safe_step(B) if step is None else step
    X = np.zeros_like(Y @ B)
    while True:
        X = ista_step(X, Y, B=B, lam=lam, step=step)
        yield X


def fista_iterates(Y: Dense, *, B: Dense, lam: float, step: float | None = None) -> Iterator[Dense]:
    """X_1, X_2, ... from X_0 = 0, with momentum: FISTA (Beck and Teboulle 2009).

    Each step is ISTA's, taken from a point Z that lies past X in the direction of its last move.
    The objective's excess over its least value is then bounded by a multiple of 1 / k², where
    ISTA has 1 / k. It may rise on the way. The step must be at most `safe_step(B)`.
    """
    Y, B = _as_problem(Y, B, lam)
    step = safe_step(B) if step is None else step
    X = Z = np.zeros_like(Y @ B)
    t = 1.0
    while True:
        X_next = ista_step(Z, Y, B=B, lam=lam, step=step)
        t_next = (1 + math.sqrt(1 + 4 * t**2)) / 2
        Z = X_next + (t - 1) / t_next * (X_next - X)
        X, t = X_next, t_next
        yield X


def ista(Y: Dense, *, B: Dense, lam: float, tol: float = 1e-9, max_steps: int = 1_000_000) -> Dense:
    """Solve the LASSO, until the objective's slope in each x_j is at most `tol` ‖B_j‖ ‖y‖.

    ‖B_j‖ ‖y‖ is the most that the squared error's slope can be at x = 0, so `tol` has no units.
    """
    Y, B = _as_problem(Y, B, lam)
    dtype = np.result_type(Y, B)
    Y, B = Y.astype(np.float64), B.astype(np.float64)  # float32 could not reach `tol`
    flat = tol * np.linalg.norm(B, axis=0) * np.linalg.norm(Y, axis=-1, keepdims=True)  # (n, d)
    step, previous = safe_step(B), np.array(np.inf)
    for X in islice(ista_iterates(Y, B=B, lam=lam, step=step), max_steps):
        if (np.abs(X - previous) <= step * flat).all():  # each entry moves by step times its slope
            return X.astype(dtype)
        previous = X
    raise Diverged(f"ISTA did not converge in {max_steps} steps; raise max_steps or tol")


def _as_problem(Y: Dense, B: Dense, lam: float) -> tuple[Dense, Dense]:
    """Y and B as floats, if they and `lam` state a LASSO."""
    Y, B = as_floats(Y, B)
    require_shapes("*m, md", Y=Y, B=B)
    if not (lam >= 0 and np.isfinite(Y).all()):
        raise InputError("the LASSO needs a lam of 0 or more, and finite numbers in Y")
    return Y, B


def graph_lasso_objective(
    H: Dense, H0: Dense, M: Dense, *, P: Sparse, alpha: float, theta: float
) -> float:
    """E = ½ ‖H‖² - ½ (1 - alpha) ⟨H, P H M⟩ - alpha ⟨H, H0 M⟩ + theta ‖H‖₁.

    H and H0 are (n, d), and M is (d, d). If P is an undirected graph's propagation matrix, M is
    symmetric and (1 - alpha) ‖M‖₂ < 1, then E is a LASSO in the entries of H, and
    `graph_lasso_step` never raises it.
    """
    H, H0, M = as_floats(H, H0, M)
    P = as_operator(P, H, "nn")
    require_shapes("nd, nd, dd", H=H, H0=H0, M=M)
    agreement = (1 - alpha) * np.vdot(H, P @ H @ M) / 2 + alpha * np.vdot(H, H0 @ M)
    return float(np.vdot(H, H) / 2 - agreement + theta * np.abs(H).sum())


def graph_lasso_step(
    H: Dense,
    H0: Dense,
    M: Dense,
    *,
    P: Sparse,
    alpha: float,
    theta: float,
    non_negative: bool = False,
) -> Dense:
    """H ← soft_threshold(((1 - alpha) P H + alpha H0) M, theta): ISTA on E, and GCNII's layer.

    The gradient of E's smooth part is H - Z, where Z is GCNII's convolution. So a gradient step
    of size 1 goes from H to Z. With the constraint H ≥ 0 and theta = 0, the activation is ReLU.
    """
    Z, _ = gcnii_convolution(H, H0, M, P=P, alpha=alpha, beta=1.0)  # at beta = 1, W is M itself
    H_next, _ = relu(Z - theta) if non_negative else soft_threshold(Z, theta)
    return H_next


def graph_lasso_iterates(
    H0: Dense, M: Dense, *, P: Sparse, alpha: float, theta: float, non_negative: bool = False
) -> Iterator[Dense]:
    """The endless sequence of layers H_1, H_2, ..., from H = 0."""
    H0, M = as_floats(H0, M)
    H = np.zeros_like(H0)
    while True:
        H = graph_lasso_step(H, H0, M, P=P, alpha=alpha, theta=theta, non_negative=non_negative)
        yield H


@dataclass(frozen=True, kw_only=True)
class LISTA:
    """X ← S_theta(X W + Y V), `steps` times from X = 0 (Gregor and LeCun 2010).

    LISTA is ISTA with learned weights: in a few steps it estimates sparse signals, the rows of X,
    from their measurements, the rows of Y. S_theta is the soft threshold, which moves each entry
    towards 0 by θ. It learns W, V and a θ for each step, kept positive as the exp of log_theta. H_t
    is X after t steps.
    """

    steps: int = 10

    def __post_init__(self) -> None:
        require_count("steps", self.steps)

    def init(self, B: Dense, lam: float) -> Params:
        """The parameters at which LISTA is ISTA. Learning log θ keeps θ positive."""
        if not lam > 0:
            raise InputError(f"LISTA learns log θ, so lam must be above 0, not {lam}")
        B = as_floats(B)
        step = safe_step(B)
        return {
            "W": np.eye(B.shape[1], dtype=B.dtype) - step * B.T @ B,  # (d, d)
            "V": step * B,  # (m, d)
            "log_theta": np.full(self.steps, np.log(step * lam), B.dtype),
        }

    def forward(self, params: Params, Y: Dense, *, watch: Watch = ignore) -> tuple[Dense, Backward]:
        """The (n, d) estimates of (n, m) measurements, and their backward pass."""
        W, log_theta = as_floats(params["W"], params["log_theta"])
        thetas = np.exp(log_theta)  # each step has a threshold, which must stay positive
        # The measurements enter every step in the same way, so weigh them once.
        H0, input_back = linear(Y, params["V"], is_data=True)
        X, backs = np.zeros_like(H0), {}
        for t in range(self.steps):
            XW, linear_back = linear(X, W)
            Z = XW + H0  # at the starting weights, this is ISTA's step of gradient descent
            X, threshold_back = soft_threshold(Z, thetas[t])
            backs[t] = linear_back, threshold_back
            watch("H", t + 1, X)

        def backward(dX: Dense) -> Params:
            dW, dH0, dthetas = np.zeros_like(W), np.zeros_like(H0), np.zeros_like(thetas)
            for t, (linear_back, threshold_back) in reversed(backs.items()):
                watch("dH", t + 1, dX)
                dZ, dtheta = threshold_back(dX)
                dthetas[t] = dtheta  # dthetas_t = dtheta: only step t, from 0, used this threshold
                dX, dW_from_step = linear_back(dZ)
                dW += dW_from_step  # every step used the same W, so add this step's part
                dH0 += dZ  # every step added H0 to its Z
            _, dV = input_back(dH0)
            dlog_theta = dthetas * thetas  # exp is its own slope
            return {"W": dW, "V": dV, "log_theta": dlog_theta}

        return X, backward

    def train(
        self,
        params: Params,
        Y: Dense,
        X: Dense,
        rng: np.random.Generator,
        *,
        updates: int = 2000,
        batch: int = 128,
        lr: float = 3e-3,
    ) -> Params:
        """Lower the mean squared error to the true signals X, by Adam on random batches."""
        Y, X = as_floats(Y, X)
        require_shapes("nm, nd", Y=Y, X=X)
        adam = Adam(params, lr=lr)
        for _ in range(updates):
            rows = rng.integers(len(Y), size=batch)
            estimate, backward = self.forward(params, Y[rows])
            params = adam.step(params, backward(2 * (estimate - X[rows]) / estimate.size))
        return params
