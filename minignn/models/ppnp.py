"""PPNP (Gasteiger et al. 2019): the limit of APPNP, by a sparse solve."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.sparse as sp

from minignn.arrays import Backward, Dense, Matrix, Params, Rng, Sparse
from minignn.entries import as_floats, as_sparse
from minignn.errors import InputError, require_shapes
from minignn.models.base import Watch, ignore
from minignn.models.shared.decoupled import Decoupled

MAX_NODES = 25_000  # the LU factors of a well-connected graph grow as n²


def pagerank(H0: Dense, *, P: Sparse, alpha: float) -> tuple[Dense, Backward]:
    """Z = F H0, with F = alpha (I - (1 - alpha) P)^-1: personalised PageRank.

    F adds up every power of P, with less weight for each further hop. A sparse solver gives Z, so F
    itself is never formed.
    """
    H0, P = as_floats(H0), as_sparse(P)
    require_shapes("nn, n*", P=P, H0=H0)
    if len(H0) > MAX_NODES:
        raise InputError(f"PPNP takes up to {MAX_NODES:,} nodes, not {len(H0):,}; use APPNP")
    lu = factorise(P, 1 - alpha, complex if H0.dtype.kind == "c" else float)

    def backward(dZ: Dense) -> Dense:
        """dH0 = Fᵀ dZ, with Fᵀ = alpha (I - (1 - alpha) Pᵀ)^-1.

        The transpose of an inverse is the inverse of the transpose.
        """
        dZ = as_floats(dZ)
        return (alpha * lu.solve(dZ, trans="T")).astype(dZ.dtype, order="C")

    return (alpha * lu.solve(H0)).astype(H0.dtype, order="C"), backward


def factorise(P: Sparse, scale: float, dtype: type = float) -> Any:
    """The LU factors of I - scale P. Every epoch asks for the same ones, so they are kept."""
    values, columns, starts = scale * P.data.astype(np.float64), P.indices, P.indptr
    key = values.tobytes(), np.int32(columns).tobytes(), np.int32(starts).tobytes()
    return _factorise(*key, dtype)


@lru_cache(maxsize=2)
def _factorise(values: bytes, indices: bytes, indptr: bytes, dtype: type) -> Any:
    """The cache is keyed by all of M's entries, so it never returns another matrix's factors."""
    from scipy.sparse.linalg import splu

    columns, starts = np.frombuffer(indices, np.int32), np.frombuffer(indptr, np.int32)
    n = len(starts) - 1
    M = sp.csr_array((np.frombuffer(values), columns, starts), shape=(n, n))
    system = (sp.eye_array(n, dtype=dtype) - M).tocsc()
    with suppress(RuntimeError):  # SuperLU's word for a singular matrix
        # An M-matrix needs no pivoting, so the ordering that keeps the factors sparse can stand.
        lu = splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        b = np.linspace(1, 2, n)  # a trial, since P may not be a propagation matrix
        if np.allclose(system @ lu.solve(b), b, rtol=1e-6):
            return lu
    raise InputError(
        "I - (1 - alpha) P cannot be inverted accurately; use a propagation matrix, and alpha > 0"
    )


@dataclass(frozen=True, kw_only=True)
class PPNP(Decoupled):
    """logits = α (I - (1 - α) P)^-1 f(X). The one solve stands for any depth.

    PPNP first predicts each node's class from its own features, by a small network f with weights
    W1, W2 and biases b1, b2. Then it spreads the predictions over the whole graph. The larger α
    (`alpha`) is, the nearer to home they stay.
    """

    layers: int = 1
    alpha: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.alpha == 0:
            raise InputError("PPNP needs alpha above 0, since I - P has no inverse")
        if self.layers != 1:
            raise InputError("PPNP has no depth to set; use APPNP for a chosen number of steps")

    def forward(
        self, params: Params, X: Matrix, P: Sparse, rng: Rng = None, *, watch: Watch = ignore
    ) -> tuple[Dense, Backward]:
        H0, f_back = self.f.forward(params, X, P, rng)
        watch("H", 0, H0)
        logits, pagerank_back = pagerank(H0, P=P, alpha=self.alpha)
        watch("H", 1, logits)

        def backward(dlogits: Dense) -> Params:
            watch("dH", 1, dlogits)
            dH0 = pagerank_back(dlogits)
            watch("dH", 0, dH0)
            return f_back(dH0)

        return logits, backward
