"""The entries of arrays: the form in which the ops take them, and those that a sparse one stores.

The functions named `as_...` return their argument itself if it has the right form already, and
never change it. Sparse matrices are in SciPy's CSR form, which stores only the non-zero entries,
row after row: `data` holds their values, `indices` their columns, and `indptr` where rows start.
"""

from functools import cache
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from minignn.arrays import Dense, Indices, Sparse
from minignn.errors import InputError, require_shapes

_FLOATS = tuple(map(np.dtype, (np.float32, np.float64, np.complex128)))


@cache  # SciPy's classes are slow to answer, and every op asks
def _is_compressed(cls: type) -> bool:
    return issubclass(cls, sp.csr_array | sp.csc_array)


def as_floats(*arrays: Any, keep_sparse: bool = False) -> Any:
    """Each argument as a NumPy array of floats: H = as_floats(H), or H, W = as_floats(H, W).

    Integers and booleans take the precision of the floats beside them, or else float64. A sparse
    matrix becomes dense, unless `keep_sparse`. None stays None.
    """
    for A in arrays:
        if type(A) is np.ndarray:
            if A.dtype in _FLOATS:
                continue
        elif A is None or keep_sparse and _is_compressed(A.__class__) and A.data.dtype in _FLOATS:
            continue
        arrays = _converted(arrays, keep_sparse)
        break
    return arrays[0] if len(arrays) == 1 else arrays


def _converted(arrays: tuple[Any, ...], keep_sparse: bool) -> tuple[Any, ...]:
    def convert(A: Any) -> Any:
        A = A if sp.issparse(A) else np.asarray(A)
        is_float = A.dtype.kind in "fc"
        A = A.astype(np.result_type(A.dtype, np.float32) if is_float else precision, copy=False)
        if sp.issparse(A) and not (keep_sparse and A.ndim == 2):
            return A.toarray()
        return A if isinstance(A, np.ndarray) or _is_compressed(A.__class__) else sp.csr_array(A)

    floats = [A.dtype for A in arrays if getattr(getattr(A, "dtype", None), "kind", "") == "f"]
    precision = np.result_type(np.float32, *floats) if floats else np.float64
    try:
        return tuple(None if A is None else convert(A) for A in arrays)
    except (TypeError, ValueError):
        raise InputError("an array must hold only numbers, in rows of equal length") from None


def as_operator(P: Any, H: Any, shape: str = "mn") -> Any:
    """P, dense or sparse, ready for P @ H and in H's precision. The `shape` "nn" is square."""
    if _is_compressed(P.__class__) and P.data.dtype is H.dtype and P.shape == H.shape[:1] * 2:
        return P  # the usual case
    P = as_floats(P, keep_sparse=True)
    require_shapes(shape + (", n" if H.ndim == 1 else ", nd"), P=P, H=H)
    return P if P.dtype == H.dtype else P.astype(H.dtype)


def as_sparse(A: Any) -> Sparse:
    """Any matrix as floating-point CSR, with each row's entries in order and none repeated."""
    A = as_floats(A, keep_sparse=True)
    if np.ndim(A) != 2:
        raise InputError(f"this needs a matrix, not an array of shape {np.shape(A)}")
    A = A if isinstance(A, sp.csr_array) else sp.csr_array(A)
    if not A.has_canonical_format:
        A = A.copy()  # SciPy sorts in place
        A.sum_duplicates()
    return A


def as_edges(A: Any) -> Sparse:
    """`as_sparse(A)` with no stored zeros, so that each stored entry is an edge."""
    A = as_sparse(A)
    return A if A.data.all() else select_entries(A, A.data != 0)


def as_selection(nodes: Any, n: int) -> Indices:
    """The numbers of some of n nodes, given as one, several, a slice, a mask, or None for all."""
    if nodes is None:
        return np.arange(n)
    if not isinstance(nodes, (np.ndarray, slice)):
        nodes = list(nodes) if np.iterable(nodes) else [nodes]
    try:
        return np.arange(n)[nodes].ravel()
    except IndexError:
        raise InputError(f"nodes must be whole numbers from 0 to {n - 1}, or a mask") from None


def row_of_entries(A: Sparse) -> Indices:
    """The row of each stored entry; A.indices holds its column."""
    return np.repeat(np.arange(A.shape[0], dtype=A.indices.dtype), np.diff(A.indptr))


def with_entries(A: Sparse, values: Dense) -> Sparse:
    """A new matrix with A's pattern and these stored entries."""
    _require_csr(A, values)
    return assembled(as_floats(values).copy(), A.indices.copy(), A.indptr.copy(), A.shape)


def select_entries(A: Sparse, keep: Dense) -> Sparse:
    """A with only the stored entries where `keep` is true."""
    kept = np.flatnonzero(keep)
    kept_before = np.zeros(len(keep) + 1, A.indptr.dtype)  # how many are kept before each entry
    np.cumsum(keep, dtype=kept_before.dtype, out=kept_before[1:])
    row_starts = kept_before.take(A.indptr)
    return assembled(A.data.take(kept), A.indices.take(kept), row_starts, A.shape)


def select_columns(A: Sparse, columns: Indices) -> Sparse:
    """A[:, columns] for ascending columns, in a third of the time."""
    new_column = np.full(A.shape[1], -1, A.indices.dtype)
    new_column[columns] = np.arange(len(columns))
    B = select_entries(A, new_column.take(A.indices) >= 0)
    return assembled(B.data, new_column.take(B.indices), B.indptr, (A.shape[0], len(columns)))


def scale_entries(A: Sparse, *, rows: Dense, columns: Dense | None = None) -> Sparse:
    """diag(rows) A diag(columns): entry (i, j) is multiplied by rows[i] and columns[j]."""
    values = rows[row_of_entries(A)] * A.data
    return with_entries(A, values if columns is None else values * columns[A.indices])


def with_small_indices(A: Sparse) -> Sparse:
    """A with 32-bit indices, the only kind that SciPy's graph routines take before 1.17."""
    A = sp.csr_array(A)
    A.indices, A.indptr = sp.safely_cast_index_arrays(A, np.int32)
    return A


def number_edges(A: Sparse) -> tuple[Indices, int]:
    """The number of each stored entry's edge, and how many edges there are.

    The entries (i, j) and (j, i) are one edge.
    """
    rows, cols = row_of_entries(A).astype(np.int64), A.indices
    pair = np.minimum(rows, cols) * A.shape[0] + np.maximum(rows, cols)
    edges, edge_of_entry = np.unique(pair, return_inverse=True)
    return edge_of_entry, len(edges)


def ends_of_edges(
    P: Sparse, *, weights: Dense | None = None, one_for_each: Dense | None = None
) -> tuple[Indices, Indices]:
    """The row i and the column j of each stored entry.

    `weights` must have a number for each entry, and `one_for_each` a row.
    """
    if getattr(P, "format", None) == "csr" and not P.has_canonical_format:
        # SciPy may sort it at any time, which would renumber the edges.
        raise InputError(
            "P's entries are unsorted or repeated, so its edges have no fixed order; "
            "call P.sum_duplicates() before making any array on its edges"
        )
    _require_csr(P, weights)
    _require_rows(one_for_each, P.nnz)
    return row_of_entries(P), P.indices


def as_nodes(nodes: ArrayLike, n: int, *, one_for_each: Dense | None = None) -> Indices:
    """A vector of nodes from 0 to n - 1. `one_for_each` must have a row for each."""
    vector = np.asarray(nodes) if np.size(nodes) else np.empty(0, int)
    if vector.ndim != 1 or vector.dtype.kind not in "iu":
        raise InputError(f"nodes must be a vector of integers, not {vector.shape} {vector.dtype}")
    outside = vector[(vector < 0) | (vector >= n)]
    if outside.size:
        raise InputError(f"an edge names node {outside[0]}, but the nodes are 0 to {n - 1}")
    _require_rows(one_for_each, len(vector))
    return vector.astype(np.intp, copy=False)


def _require_csr(P: Sparse, weights: Dense | None) -> None:
    if getattr(P, "format", None) != "csr":
        raise InputError("P must be a sparse matrix in CSR form; pass scipy.sparse.csr_array(P)")
    if weights is not None and np.shape(weights) != (P.nnz,):
        raise InputError(f"{P.nnz} edges need one weight each, not shape {np.shape(weights)}")


def _require_rows(values: Dense | None, m: int) -> None:
    if values is not None and np.shape(values)[:1] != (m,):
        raise InputError(f"{m} edges need an array with {m} rows, not of shape {np.shape(values)}")


def block_diagonal(P: Sparse, W: Dense) -> Sparse:
    """Copies of the square P's pattern along a diagonal. Copy h has the entries W[:, h]."""
    n, (m, copies) = P.shape[0], W.shape
    copy = np.arange(copies, dtype=sp.get_index_dtype(maxval=copies * max(n, m)))[:, None]
    indices, indptr = P.indices + n * copy, np.insert(P.indptr[1:] + m * copy, 0, 0)
    return sp.csr_array((W.T.ravel(), indices.ravel(), indptr), shape=(copies * n, copies * n))


def assembled(
    data: Dense, indices: Indices, indptr: Indices, shape: tuple[int, int], cls: type = sp.csr_array
) -> Any:
    """cls((data, indices, indptr), shape), without SciPy's checks, which cost 3% of an epoch.

    The caller must know that the parts fit, and that the two arrays of indices have one type.
    """
    A: Any = object.__new__(cls)
    vars(A).update(_other_attributes(cls), _shape=shape, data=data, indices=indices, indptr=indptr)
    return A


@cache
def _other_attributes(cls: type) -> dict[str, Any]:
    return vars(cls((1, 1)))
