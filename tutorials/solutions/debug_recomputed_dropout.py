"""Solution to debug_recomputed_dropout (lesson 16).

Z = dropout(H) W. To save memory, the backward pass draws the mask again.
"""

from copy import deepcopy


def recomputed_dropout(H, W, *, rate, rng):
    def dropped(rng):
        keep = rng.random(H.shape) >= rate
        return H * keep / (1 - rate), keep

    saved = deepcopy(rng)  # as it stands before the mask is drawn
    Z = dropped(rng)[0] @ W  # (n, k)

    def backward(dZ):
        D, keep = dropped(deepcopy(saved))
        return (dZ @ W.T) * keep / (1 - rate), D.T @ dZ

    return Z, backward
