"""Find the bug.

Z = dropout(H) W. To save memory, the backward pass draws the mask again.
"""


def recomputed_dropout(H, W, *, rate, rng):
    def dropped(rng):
        keep = rng.random(H.shape) >= rate
        return H * keep / (1 - rate), keep

    Z = dropped(rng)[0] @ W  # (n, k)

    def backward(dZ):
        D, keep = dropped(rng)
        return (dZ @ W.T) * keep / (1 - rate), D.T @ dZ

    return Z, backward


# For the marker
LESSON = 16
MISTAKE = "randomness"


def inputs(case):
    return {
        "H": case.normal(case.n, case.d),
        "W": case.normal(case.d, case.k),
        "rate": case.alpha,
        "rng": case.rng,
    }
