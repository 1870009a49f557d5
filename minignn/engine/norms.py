"""Ops that centre and rescale: over the nodes, or within each node."""

import math

import numpy as np

from minignn.arrays import Backward, Dense
from minignn.entries import as_floats
from minignn.errors import require_shapes


def pair_norm(H: Dense, *, scale: float = 1.0) -> tuple[Dense, Backward]:
    """Z = scale C / r, with C = H - its mean row and r = sqrt(mean ‖C_i‖²): PairNorm.

    It keeps the rows equally spread out, however much propagation has pulled them together.
    """
    H = as_floats(H)
    n = len(H)
    C = H - H.mean(axis=0)  # (n, d)
    r = math.sqrt(np.vdot(C, C) / n + 1e-12)  # the constant keeps equal rows finite

    def backward(dZ: Dense) -> Dense:
        """c = ⟨dZ, C⟩ / (n r²); dC = scale (dZ - c C) / r; dH = dC - its mean row.

        C enters Z directly, and through r, whose gradient is C / (n r) for n nodes.
        """
        dZ = as_floats(dZ)
        c = float(np.vdot(dZ, C)) / (n * r**2)
        dC = (scale / r) * (dZ - C * c)
        return dC - dC.mean(axis=0)

    return C * (scale / r), backward


def layer_norm(H: Dense, g: Dense, b: Dense, *, eps: float = 1e-5) -> tuple[Dense, Backward]:
    """Z = g ⊙ N + b, with N = (H - each row's mean) / s: layer normalisation.

    s² is each row's variance plus `eps`. The gain g and the bias b have one entry for each column.
    """
    H, g, b = as_floats(H, g, b)
    require_shapes("nd, d, d", H=H, g=g, b=b)
    C = H - H.mean(axis=1, keepdims=True)  # (n, d)
    s = np.sqrt((C**2).mean(axis=1, keepdims=True) + eps)  # (n, 1)
    N = C / s

    def backward(dZ: Dense) -> tuple[Dense, Dense, Dense]:
        """dH = (dN - mean(dN) - N mean(dN ⊙ N)) / s; dg = Σ_i dZ_i ⊙ N_i; db = Σ_i dZ_i"""
        dZ = as_floats(dZ)
        dN = dZ * g
        # C enters N directly, and through s, whose gradient is N / d.
        dC = (dN - N * (dN * N).mean(axis=1, keepdims=True)) / s
        dH = dC - dC.mean(axis=1, keepdims=True)
        return dH, (dZ * N).sum(axis=0), dZ.sum(axis=0)

    return g * N + b, backward
