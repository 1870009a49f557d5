"""Ops that make one embedding from several, such as those of all the layers."""

import numpy as np

from minignn.arrays import Backward, Dense
from minignn.entries import as_floats
from minignn.errors import InputError, require_shapes


def concatenate(*Hs: Dense) -> tuple[Dense, Backward]:
    """Z = [H_1, ..., H_L]: put the embeddings side by side, so that what follows can read all."""
    Hs = _each_of_shape("n_", Hs)
    ends = np.cumsum([H.shape[1] for H in Hs])

    def backward(dZ: Dense) -> tuple[Dense, ...]:
        """[dH_1, ..., dH_L] = dZ: each embedding takes back the gradient of its own columns."""
        return tuple(np.hsplit(as_floats(dZ), ends[:-1]))

    return np.hstack(Hs), backward


def maximum(*Hs: Dense) -> tuple[Dense, Backward]:
    """Z = max(H_1, ..., H_L): each entry takes the largest value that any embedding has there."""
    Hs = _each_of_shape("*", Hs)
    Z = Hs[0]
    for H in Hs[1:]:
        Z = np.maximum(Z, H)

    def backward(dZ: Dense) -> tuple[Dense, ...]:
        """dH_l = dZ where H_l is the first to reach the maximum, and 0 elsewhere.

        The others could move a little, and Z would not change.
        """
        dZ, dHs = as_floats(dZ), []
        for H in Hs:
            dHs.append(dZ * (H == Z))
            dZ = dZ - dHs[-1]  # what is left for the later ones
        return tuple(dHs)

    return Z, backward


def weighted_sum(c: Dense, *Hs: Dense) -> tuple[Dense, Backward]:
    """Z = c_1 H_1 + ... + c_L H_L, where the L numbers in c are learned."""
    if not Hs or np.shape(c) != (len(Hs),):
        raise InputError(f"c must have one number for each of {len(Hs)} arrays, not {np.shape(c)}")
    Hs = _each_of_shape("*", Hs)
    c, _ = as_floats(c, Hs[0])
    Z = c[0] * Hs[0]
    for weight, H in zip(c[1:], Hs[1:], strict=True):
        Z = Z + weight * H

    def backward(dZ: Dense) -> tuple[Dense, ...]:
        """dc_l = ⟨dZ, H_l⟩; dH_l = c_l dZ"""
        dZ = as_floats(dZ)
        dc = np.array([np.vdot(dZ, H) for H in Hs])  # c_l scaled every entry, so they add up
        return dc, *(weight * dZ for weight in c)

    return Z, backward


def _each_of_shape(shape: str, Hs: tuple[Dense, ...]) -> tuple[Dense, ...]:
    """The embeddings as floats. Each must have this shape, as `require_shapes` writes it."""
    if not Hs:
        raise InputError("give at least one array")
    Hs = as_floats(*Hs) if len(Hs) > 1 else (as_floats(*Hs),)
    for H in Hs:
        require_shapes(f"{shape}, {shape}", H_1=Hs[0], H_l=H)
    return Hs
