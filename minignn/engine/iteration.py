"""Solve H = f(H) by repeating f, sped up by Anderson's method (1965).

The residual R = f(H) - H is zero at the solution. If f multiplies distances by at most c, then
this step and all the later ones add up to at most ‖R‖ / (1 - c). That bounds the error in H.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from minignn.arrays import Dense
from minignn.entries import as_floats
from minignn.errors import Diverged, InputError, require_count

MEMORY = 4  # Anderson's method mixes the last four steps, after every fourth


def anderson(Fs: Dense, Rs: Dense) -> Dense:
    """Σ w_k F_k, where the weights sum to 1 and make the mixed residual Σ w_k R_k shortest.

    Row k of `Fs` is an earlier f(H), and row k of `Rs` is its residual. By Lagrange's method the
    best w is proportional to C⁻¹ 1, where C holds the inner products of the residuals.
    """
    C = np.array([Rs @ R for R in Rs], np.float64)  # (k, k)
    values, U = np.linalg.eigh(C)
    # If the residuals are parallel, an eigenvalue is 0 but for rounding. Keep them all positive.
    values = np.abs(values) + 8 * np.finfo(Rs.dtype).eps * C.diagonal().min()
    w = U @ (U.sum(axis=0) / values)  # C⁻¹ 1
    return (w / w.sum()).astype(Fs.dtype) @ Fs


def steps(f: Callable[[Dense], Dense], H: Dense) -> Iterator[tuple[Dense, float, float]]:
    """f(H), the length of its residual, and the latest rate at which plain steps shrink that.

    Anderson's mix is tried only while plain steps shrink the residual, and is kept only if it
    shrinks it too. Otherwise the next step is a plain one.
    """
    Fs, Rs = np.empty((2, MEMORY, H.size), H.dtype)
    k, last, rate, is_mixed = 0, math.inf, 0.0, False
    while True:
        F = Fs[k].reshape(H.shape)
        F[...] = f(np.array(H))  # a copy, since f may work in place
        residual = length(np.subtract(Fs[k], H.ravel(), out=Rs[k]))
        if is_mixed and not residual < last:
            H, is_mixed = Fs[-1].reshape(H.shape), False  # the plain step that the mix replaced
            continue
        rate = rate if is_mixed else residual / last
        yield F, residual, rate
        H, k, last = F, (k + 1) % MEMORY, residual
        is_mixed = k == 0 and rate < 1
        if is_mixed:
            Rs /= residual  # the same weights, and no square of a residual is tiny or huge
            H = anderson(Fs, Rs).reshape(H.shape)


def iterate(
    f: Callable[[Dense], Dense],
    start: Dense,
    *,
    tol: float | None,
    contraction: float,
    max_steps: int,
) -> Dense:
    """The H with H = f(H), to within `tol` times its length, or as nearly as rounding allows."""
    require_count("max_steps", max_steps)
    if not (0 <= contraction < 1 and (tol is None or tol >= 0)):
        raise InputError("contraction must be at least 0 and below 1, and tol must be 0 or more")
    earlier = as_floats(f(np.array(as_floats(start)))).copy()  # this has the shape and the dtype
    eps = float(np.finfo(earlier.dtype).eps)
    if tol is None:  # enough to train in float32, and to check a gradient in float64
        tol = 1e-3 if eps > 1e-10 else 1e-14

    largest = 0.0
    with np.errstate(all="ignore"):  # an overflow is reported below
        for t, (H, residual, rate) in zip(range(1, max_steps + 1), steps(f, earlier), strict=False):
            size = length(H)
            if not math.isfinite(size):
                raise Diverged("the iteration does not converge: it overflows; use a contraction")
            # The rate that is seen can hide a slower one, so it is never taken to be below c.
            c, largest = max(contraction, rate), max(largest, size)
            if residual <= max(tol * (1 - c) * size, eps * largest):
                return H.copy()
            # An f that rounds a lot never gets there. Then H moves by under one rounding a step.
            if t.bit_count() == 1:  # t is 1, 2, 4, 8, ...
                moved, earlier = max(residual, length(H - earlier)), H.copy()
                if moved <= eps * size * t / 2:
                    return earlier
    raise Diverged(
        f"the iteration does not converge in {max_steps:,} steps, since each change is {rate:.4g} "
        "times the last; use a contraction, or raise max_steps"
    )


def length(H: Dense) -> float:
    """‖H‖, even where the squares of its entries would underflow or overflow."""
    squares = float(np.vdot(H, H).real)
    if 1e-20 < squares < 1e30:
        return math.sqrt(squares)
    largest = float(np.abs(H).max(initial=0))
    return largest * length(H / largest) if 0 < largest < math.inf else largest
