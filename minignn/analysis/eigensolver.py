"""The lowest eigenvalues of the normalised Laplacian L of one large, connected graph.

Lanczos iteration finds the largest eigenvalues of a matrix, so it is given one that has L's
eigenvectors in reverse order: a power of I - L/2, or the inverse of L.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh
from threadpoolctl import threadpool_limits

from minignn.analysis.solvers import hops_from_one_end, iterative_solver
from minignn.arrays import Dense, Sparse
from minignn.errors import Diverged

TOLERANCE = 1e-9  # of an eigenvector's residual; the eigenvalue's error is nearer its square
LONG = 100  # hops; on a longer graph the lowest eigenvalues crowd together near 0

Product = Callable[[Dense], Dense]


@contextmanager
def must_converge() -> Iterator[None]:
    """Inside the `with` block, a failure of SciPy's `eigsh` becomes a one-line refusal."""
    try:
        yield
    except ArpackError:
        raise Diverged("the eigenvalues are too crowded to find; use less uneven weights") from None


def lowest_eigenpairs(L: Sparse, k: int, null: Dense) -> tuple[Dense, Dense]:
    """The k lowest eigenvalues, ascending, and their (n, k) eigenvectors.

    `null` is the first of them: the unit vector with L null = 0.
    """
    # NumPy and SciPy each bring a pool of threads, and the two slow each other in this loop.
    with threadpool_limits(1), must_converge():
        if hops_from_one_end(L).max() < LONG:
            with suppress(ArpackError):  # very uneven weights crowd the eigenvalues too
                return _lanczos(L, k, null, _lazy_steps(L), restarts=150)
        # Inverting spreads out the eigenvalues that crowd near 0.
        inverse = iterative_solver((L + 1e-10 * sp.eye_array(L.shape[0])).tocsr())
        return _lanczos(L, k, null, inverse, restarts=None)


def _lanczos(
    L: Sparse, k: int, null: Dense, product: Product, restarts: int | None
) -> tuple[Dense, Dense]:
    """L's k lowest eigenpairs, from the largest of the matrix that `product` multiplies by.

    One run can miss copies of a repeated eigenvalue. So search outside the eigenvectors found
    for one more, until it is no lower than the k-th.
    """
    rng, n = np.random.default_rng(0), L.shape[0]

    def search(found: Dense, wanted: int) -> Dense:
        """The best `wanted` eigenvectors that are orthogonal to the rows of `found`, as rows."""

        def outside(x: Dense) -> Dense:
            return x - (found @ x) @ found

        def step(x: Dense) -> Dense:
            # Eigenvectors can be removed before the product or after it, so once is enough. But
            # the inverse of L magnifies `null` enormously, so that one goes first as well.
            return outside(product(x - (null @ x) * null))

        _, new = eigsh(
            LinearOperator((n, n), step, dtype=float),
            wanted,
            which="LA",
            v0=outside(rng.standard_normal(n)),
            ncv=max(2 * wanted + 1, 40),
            maxiter=restarts,
            tol=TOLERANCE,
        )
        return new.T

    def eigenvalues(rows: Dense) -> Dense:
        return (rows * (L @ rows.T).T).sum(axis=1)  # u.T L u

    found = np.vstack([null, search(null[None], k - 1)])
    values = eigenvalues(found)
    while k > 2:  # for the gap alone, a missed copy changes nothing
        extra = search(found, 1)
        value = eigenvalues(extra)[0]
        if value >= np.sort(values)[k - 1] * (1 - TOLERANCE):
            break
        found, values = np.vstack([found, extra]), np.append(values, value)
    order = np.argsort(values)[:k]
    return values[order], found[order].T


def _lazy_steps(L: Sparse) -> Product:
    """x -> (I - L/2)^d x. A power spreads the eigenvalues, so Lanczos needs √d times fewer steps.

    Each of its steps also reads about 40 dense vectors, so d makes the products cost as much.
    """
    lazy = sp.eye_array(L.shape[0], format="csr") - L / 2
    d = min(max(40 * L.shape[0] // L.nnz, 1), 8)

    def product(x: Dense) -> Dense:
        for _ in range(d):
            x = lazy @ x
        return x

    return product
