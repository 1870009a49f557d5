"""Picking out the scored nodes, for the models that can compute those alone."""

import numpy as np

from minignn.arrays import Backward, Dense, Indices


def take_rows(H: Dense, *, rows: Indices) -> tuple[Dense, Backward]:
    """S = H[rows], for distinct rows."""
    shape = H.shape

    def backward(dS: Dense) -> Dense:
        """dH[rows] = dS, and the other rows are 0"""
        dH = np.zeros(shape, dS.dtype)
        dH[rows] = dS
        return dH

    return H.take(rows, axis=0), backward
