"""A deep linear network X M_1 ⋯ M_K, and why it trains near the identity (Hardt and Ma 2017).

The loss is ‖X M_1 ⋯ M_K - X T‖², for a (d, d) target T. It depends on the (n, d) features X only
through Sigma = Xᵀ X. `Ms` is (K, d, d), and holds the layers' matrices in order.
"""

import numpy as np

from minignn.analysis.measures import as_rows
from minignn.arrays import Backward, Dense, Sparse
from minignn.entries import as_floats, as_operator
from minignn.errors import InputError, require_count, require_shapes

RATES = (0.002, 0.02, 0.06, 0.2, 0.6, 2.0)  # the learning rates to try, for one layer


def product_loss(Ms: Dense, *, Sigma: Dense, T: Dense) -> tuple[float, Backward]:
    """loss = ⟨E, Sigma E⟩, where E = M_1 ⋯ M_K - T."""
    Ms, Sigma, T = as_floats(Ms, Sigma, T)
    require_shapes("kdd, dd, dd", Ms=Ms, Sigma=Sigma, T=T)
    products = [np.eye(len(T))]  # products[l] = M_1 ⋯ M_l
    for M in Ms:
        products.append(products[-1] @ M)
    E = products[-1] - T

    def backward(dloss: float = 1.0) -> Dense:
        """dM_l = (M_1 ⋯ M_(l-1))ᵀ dE (M_(l+1) ⋯ M_K)ᵀ, where dE = 2 Sigma E"""
        dMs, dproduct = np.zeros(np.shape(Ms)), 2 * dloss * Sigma @ E
        for l in reversed(range(len(Ms))):
            dMs[l] = products[l].T @ dproduct
            dproduct = dproduct @ Ms[l].T
        return dMs

    return np.vdot(E, Sigma @ E), backward


def hardt_ma_bound(Ms: Dense, *, Sigma: Dense, T: Dense) -> float:
    """4 K (1 - rho)^(2K - 2) λ_min(Sigma) loss: the gradient's squared length is at least this.

    rho is the largest ‖M_l - I‖₂. If it is 1 or more, a layer may be singular, and the bound is 0.
    """
    Ms, Sigma, T = as_floats(Ms, Sigma, T)
    loss, _ = product_loss(Ms, Sigma=Sigma, T=T)
    K, rho = len(Ms), np.linalg.norm(Ms - np.eye(len(T)), 2, axis=(1, 2)).max()
    if rho >= 1:
        return 0.0
    return float(4 * K * (1 - rho) ** (2 * K - 2) * np.linalg.eigvalsh(Sigma)[0] * loss)


def descend(Ms: Dense, *, Sigma: Dense, T: Dense, lr: float, steps: int) -> tuple[Dense, Dense]:
    """Gradient descent: the last matrices, and the loss after 0 to `steps` steps.

    Once the descent has overflowed, the losses are infinite.
    """
    require_count("steps", steps, least=0)
    Ms, losses = as_floats(Ms), np.full(steps + 1, np.inf)
    with np.errstate(over="ignore", invalid="ignore"):
        for step in range(steps + 1):
            loss, backward = product_loss(Ms, Sigma=Sigma, T=T)
            if not np.isfinite(loss):
                break
            losses[step] = loss
            if step < steps:
                Ms = Ms - lr * backward()
    return Ms, losses


def tuned_descent(Ms: Dense, *, T: Dense, steps: int) -> tuple[Dense, Dense]:
    """`descend` with Sigma = I, at whichever of the RATES ends lowest.

    K layers move the product K times as far as one does, so each rate is divided by K.
    """
    Sigma, K = np.eye(np.shape(T)[0]), len(Ms)
    runs = [descend(Ms, Sigma=Sigma, T=T, lr=rate / K, steps=steps) for rate in RATES]
    return min(runs, key=lambda run: run[1][-1])


def random_problem(K: int, *, d: int, seed: int) -> tuple[Dense, dict[str, Dense]]:
    """A target T that is far from I, and three starts, which all keep a row's length on average."""
    rng = np.random.default_rng(seed)
    T = _rotation(d, rng) @ np.diag(np.geomspace(0.5, 2, d)) @ _rotation(d, rng)
    starts = {
        "identity": np.array([np.eye(d)] * K),
        "random entries": rng.standard_normal((K, d, d)) / np.sqrt(d),
        "one reflection": np.array([np.eye(d)] * K),
    }
    starts["one reflection"][0, 0, 0] = -1  # the product's determinant is -1, and T's is positive
    return T, starts


def _rotation(d: int, rng: np.random.Generator) -> Dense:
    """An orthogonal matrix of determinant 1, all such being equally likely."""
    U, _, Vt = np.linalg.svd(rng.standard_normal((d, d)))
    Q = U @ Vt
    Q[0] *= np.sign(np.linalg.det(Q))
    return Q


def conditioning(H0: Dense, *, P: Sparse, alpha: float, layers: int) -> Dense:
    """λ_max / λ_min of Hᵀ H, after 0 to `layers` steps of H ← (1 - alpha) P H + alpha H0."""
    require_count("layers", layers, least=0)
    H = H0 = as_rows(H0)
    P = as_operator(P, H, "nn")
    if H.shape[1] > len(H):
        raise InputError("H0 has more columns than rows, so Hᵀ H is singular; pass fewer columns")
    numbers = [np.linalg.cond(H) ** 2]  # forming Hᵀ H would lose half of the digits
    for _ in range(layers):
        H = (1 - alpha) * (P @ H) + alpha * H0
        numbers.append(np.linalg.cond(H) ** 2)
    return np.array(numbers)
