"""Plain NumPy expressions in faster forms. Each saves more than 3% of an epoch's time or memory.

The first line of each docstring is all that a reader of the ops needs to know.
"""

import math

import numpy as np
import scipy.sparse as sp

from minignn.arrays import Dense, Indices, Sparse
from minignn.entries import assembled
from minignn.errors import require_generator


def positive_part(Z: Dense) -> Dense:
    """np.maximum(Z, 0)."""
    return Z.clip(0, np.inf)


def row_maxima(Z: Dense) -> Dense:
    """Z.max(axis=1, keepdims=True)."""
    return np.asfortranarray(Z).max(axis=1, keepdims=True)  # NumPy is slow on short rows


def add_rows(M: Dense, *, into: Indices, n: int) -> Dense:
    """n rows of zeros, and then np.add.at(zeros, into, M): row e of M is added to row into[e].

    The caller has checked that `into` is from 0 to n - 1, since SciPy does not.
    """
    m = len(into)
    starts = np.arange(m + 1, dtype=into.dtype)  # column e has one entry, in row into[e]
    one_hot = assembled(np.ones(m, M.dtype), into, starts, (n, m), sp.csc_array)
    return (one_hot @ M.reshape(m, math.prod(M.shape[1:]))).reshape(n, *M.shape[1:])


def rows_at(H: Dense, rows: Indices) -> Dense:
    """H[rows]."""
    return H.take(rows, axis=0)


def dot_rows(U: Dense, V: Dense, *, i: Indices, j: Indices) -> Dense:
    """(U[i] * V[j]).sum(axis=-1), a part at a time so that U[i] and V[j] stay in the cache."""
    dots = np.empty((len(i), *U.shape[1:-1]), np.result_type(U, V))
    size = 1 + 2**16 // max(math.prod(U.shape[1:]), 1)
    for start in range(0, len(i), size):
        part = slice(start, start + size)
        np.einsum("...d,...d->...", rows_at(U, i[part]), rows_at(V, j[part]), out=dots[part])
    return dots


def largest_in_row(E: Dense, P: Sparse) -> Dense:
    """For each stored entry of P, the largest value that E gives to any entry of its row.

    In the place of -inf it is the lowest finite number, so that it can be subtracted.
    """
    counts = np.diff(P.indptr)
    has_entries = counts > 0
    largest = np.maximum.reduceat(E, P.indptr[:-1][has_entries])
    largest = np.maximum(largest, np.finfo(E.dtype).min)
    return largest.repeat(counts[has_entries], axis=0)


def keep_mask(shape: tuple[int, ...], rate: float, rng: np.random.Generator) -> "Dense | Bits":
    """rng.random(shape) >= rate, with the rate rounded to a multiple of 1 / 65,536."""
    require_generator(rng)
    size = math.prod(shape)
    words = rng.integers(2**64, size=(size + 3) // 4, dtype=np.uint64)
    draws = words.view(np.uint16)[:size]  # each 64-bit word gives four 16-bit draws
    keep = (draws >= round(rate * 2**16)).reshape(shape)
    is_large_matrix = keep.ndim == 2 and size > 1_000_000
    return Bits(keep) if is_large_matrix else keep


class Bits:
    """A boolean matrix that waits for the backward pass in an eighth of the memory."""

    def __init__(self, mask: Dense) -> None:
        self.shape, self.packed = mask.shape, np.packbits(mask)

    def __array__(self, dtype: object = None, copy: object = None) -> Dense:
        """NumPy calls this to get the matrix back, whenever it is multiplied by an array."""
        bits = np.unpackbits(self.packed, count=math.prod(self.shape))
        return bits.view(bool).reshape(self.shape)
