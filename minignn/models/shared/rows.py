"""Picking out the scored nodes, for the models that can compute those alone."""

import numpy as np

from minignn.arrays import Backward, Dense, Indices
from minignn.entries import as_selection
from minignn.errors import InputError


def as_distinct_rows(rows: Indices | None, n: int) -> Indices:
    """The numbers of the chosen rows, or of all n."""
    rows = as_selection(rows, n)
    if np.count_nonzero(np.bincount(rows)) < len(rows):
        raise InputError("a row that is listed twice would lose gradient; list each once")
    return rows


def take_rows(H: Dense, *, rows: Indices) -> tuple[Dense, Backward]:
    """S = the chosen rows of H: only the nodes in `rows` are wanted. Each is listed once."""
    shape = H.shape

    def backward(dS: Dense) -> Dense:
        """dH = dS on the chosen rows, and 0 elsewhere: only the nodes in `rows` were used."""
        dH = np.zeros(shape, dS.dtype)
        dH[rows] = dS
        return dH

    return H.take(rows, axis=0), backward
