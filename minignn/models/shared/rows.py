"""Picking out the scored nodes, for the models that can compute those alone."""

import numpy as np

from minignn.arrays import Backward, Dense, Indices
from minignn.entries import as_floats, as_selection
from minignn.errors import InputError


def take_rows(H: Dense, *, rows: Indices) -> tuple[Dense, Backward]:
    """S = H[rows], for distinct rows."""
    H = as_floats(H)
    shape, rows = H.shape, as_selection(rows, len(H))

    def backward(dS: Dense) -> Dense:
        """dH[rows] = dS, and the other rows are 0"""
        if np.count_nonzero(np.bincount(rows)) < len(rows):
            raise InputError("a row that is listed twice would lose gradient; list each once")
        dS = as_floats(dS)
        dH = np.zeros(shape, dS.dtype)
        dH[rows] = dS
        return dH

    return H.take(rows, axis=0), backward
