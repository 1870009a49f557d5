"""The lowest eigenvalues of a sparse symmetric matrix whose spectrum lies in [0, 2]."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh, splu

from minignn.arrays import Dense, Sparse

MAX_DENSE = 5_000  # rows; the dense solver's time grows as n³


def lowest_eigenpairs(
    M: Sparse, k: int, *, null: Dense | None = None, vectors: bool = True
) -> tuple[Dense, Dense]:
    """The k lowest eigenvalues, ascending, and their (n, k) eigenvectors if `vectors`.

    `null` is a unit vector known to span M's null space, so that its eigenvalue is exactly 0.
    """
    n = M.shape[0]
    known = np.empty((n, 0)) if null is None else null[:, None]
    if k == known.shape[1]:
        return np.zeros(k), known
    if n <= 300 or n <= MAX_DENSE and k > n // 20:
        dense = M.toarray()
        values, U = np.linalg.eigh(dense) if vectors else (np.linalg.eigvalsh(dense), known)
    else:
        # Lanczos finds the largest eigenvalues, so turn the spectrum over.
        try:
            values, U = _lanczos(M, k, known, lambda x: 2 * x - M @ x, restarts=150)
        except ArpackError:
            # The lowest crowd together, as on a long path. Inverting spreads them out, and
            # such a graph is easily cut, so its LU factors stay sparse.
            solve = splu((M + 1e-9 * sp.eye_array(n)).tocsc()).solve
            values, U = _lanczos(M, k, known, solve, restarts=None)
    values[: known.shape[1]] = 0
    return values[:k].clip(0, 2), U[:, :k]


def _lanczos(
    M: Sparse, k: int, U: Dense, flipped: Callable[[Dense], Dense], restarts: int | None
) -> tuple[Dense, Dense]:
    """Add the largest eigenvectors of `flipped` to U's columns until they hold M's k lowest.

    One run can miss copies of a repeated eigenvalue, so search again outside what was found.
    """
    rng, n = np.random.default_rng(0), M.shape[0]

    def outside(x: Dense) -> Dense:
        return x - U @ (U.T @ x)

    operator = LinearOperator((n, n), lambda x: outside(flipped(outside(x))), dtype=float)
    wanted, kth = k - U.shape[1], np.inf
    while True:
        start, basis = outside(rng.standard_normal(n)), max(2 * wanted + 1, 40)
        _, new = eigsh(
            operator, wanted, which="LA", v0=start, ncv=basis, maxiter=restarts, tol=1e-11
        )
        U = np.hstack([U, new])
        values = (U * (M @ U)).sum(axis=0)  # u.T M u
        order = np.argsort(values)
        if wanted == 1 or values[-wanted:].min() > kth - 1e-10:
            return values[order], U[:, order]
        kth = values[order[k - 1]]
