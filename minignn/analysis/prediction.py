"""The accuracy of a linear filter on noisy features, predicted with no training (lesson 7).

The features are X = s Y + N, where Y holds the one-hot labels and N is standard normal noise.
The filter is F = Σ_k c_k P^k, and a node is given the class of its largest entry in F X.

These functions read every label. They explain a result, and must never choose a model's settings.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from minignn.arrays import Dense, Indices, Sparse
from minignn.entries import as_floats, as_selection, as_sparse
from minignn.errors import InputError

BLOCK = 2**18  # about how many entries of F are held at a time


def expected_accuracy(
    P: Any, labels: ArrayLike, coefficients: ArrayLike, *, signal: float, nodes: Any = None
) -> Dense:
    """Each node's chance of being classed rightly by F X, where X = signal Y + N.

    Row i of F X has the mean s (F Y)_i, and independent noise of size ‖F_i‖ in each class.
    So if the node's class is y, that chance is

        ∫ φ(z) Π_{c ≠ y} Φ(z + s ((F Y)_iy - (F Y)_ic) / ‖F_i‖) dz

    Returns an entry for each of `nodes`, by default all; it is NaN at a node labelled -1. If
    `coefficients` has a row for each of several filters, so has the result: `np.eye(65)` gives
    the curve from P^0 to P^64.
    """
    _require_number(signal)
    leads, noise = signal_and_noise(P, labels, coefficients, nodes=nodes)
    ratios = signal * leads / np.where(noise > 0, noise, 1)[..., None]  # a row of zeros is a tie

    # The integrand is smooth and vanishes at both ends, so a plain sum is accurate.
    accuracy, dz = np.zeros(noise.shape), 0.25
    for z in np.arange(-7, 7 + dz, dz):
        density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)  # φ(z)
        accuracy += density * ndtr(z + ratios).prod(axis=-1) * dz  # ndtr is Φ
    return accuracy


def signal_and_noise(
    P: Any, labels: ArrayLike, coefficients: ArrayLike, *, nodes: Any = None
) -> tuple[Dense, Dense]:
    """The lead (F Y)_iy - (F Y)_ic of each node's class y over each other class c, and ‖F_i‖.

    Returns arrays of the shapes (nodes, classes - 1) and (nodes,), after an axis for the filters
    if `coefficients` has rows. A node labelled -1 sends no signal, and its own leads are NaN.
    """
    P, labels, filters = _checked(P, labels, coefficients)
    n, classes = len(labels), np.arange(labels.max() + 1)
    nodes = as_selection(slice(None) if nodes is None else nodes, n)

    Y = 1.0 * (labels[:, None] == classes)  # (n, classes)
    i, y = nodes[:, None], labels[nodes, None]
    c = classes[:-1] + (classes[:-1] >= y)  # (nodes, classes - 1): every class but y
    leads = np.array([FY[i, y] - FY[i, c] for FY in _filtered(P, filters, Y)])

    # Row i of F is Fᵀ e_i, where e_i is 1 at node i and 0 elsewhere. We take a few rows at a time.
    noise, width = np.empty((len(filters), len(nodes))), max(BLOCK // n, 1)
    for start in range(0, len(nodes), width):
        block = slice(start, start + width)
        E = 1.0 * (np.arange(n)[:, None] == nodes[block])  # (n, width)
        for f, rows in enumerate(_filtered(P.T, filters, E)):
            noise[f, block] = np.sqrt(np.einsum("ji,ji->i", rows, rows))

    _require_in_range(leads, noise)
    leads[:, labels[nodes] < 0] = np.nan
    return (leads, noise) if np.ndim(coefficients) == 2 else (leads[0], noise[0])


def _filtered(P: Any, filters: Dense, H: Dense) -> Iterator[Dense]:
    """Σ_k c_k P^k H, for each row c of `filters`.

    A filter that begins like the one before it carries on from there. So a whole curve against
    depth, of P^K or of APPNP, takes no more products with P than its deepest point.
    """
    done: list[float] = []  # the coefficients whose terms are in `total`
    total, power = np.zeros_like(H), H
    for c in filters:
        *first, last = c[: np.flatnonzero(c).max(initial=0) + 1]  # without the final zeros
        if first[: len(done)] != done:
            done, total, power = [], np.zeros_like(H), H
        for c_k in first[len(done) :]:
            if c_k != 0:
                total += c_k * power
            power = P @ power
        done = first
        yield total + last * power


def _checked(P: Any, labels: Any, coefficients: Any) -> tuple[Sparse, Indices, Dense]:
    """P and the rows of coefficients in float64, and the labels as integers."""
    P, labels, filters = as_sparse(P), as_floats(labels), as_floats(coefficients)
    n = P.shape[0]
    if P.shape != (n, n):
        raise InputError(f"P must be square, not of shape {P.shape}")
    if labels.shape != (n,) or not np.isin(labels, np.arange(-1, max(n, 1000))).all():
        raise InputError(f"labels must be {n} class numbers counted from 0, with -1 for unlabelled")
    if labels.max(initial=0) < 1:
        raise InputError("labels must have two classes or more")
    if filters.ndim not in (1, 2) or not filters.size:
        raise InputError("coefficients must be a list such as [0, 0, 1], for P², or rows of them")
    if not all(np.isrealobj(each) and np.isfinite(each).all() for each in (P.data, filters)):
        raise InputError("P and the coefficients must be real and finite")
    return P.astype(np.float64), labels.astype(int), np.atleast_2d(filters).astype(np.float64)


def _require_number(signal: Any) -> None:
    if np.ndim(signal) or np.asarray(signal).dtype.kind not in "biuf" or not np.isfinite(signal):
        raise InputError("signal must be one finite number")


def _require_in_range(leads: Dense, noise: Dense) -> None:
    """The noise is the root of a sum of squares, which can overflow or underflow."""
    if not np.isfinite(noise).all() or leads[noise < 1e-150].any():
        raise InputError("the filter's entries are too large or too small for float64; rescale P")
