"""Write the backward pass.

The energy is the number tr(Hᵀ (I - P) H), where tr adds up the diagonal.

The familiar answer, 2 (I - P) H, assumes something about P that the marker does not.
"""


def dirichlet_energy(H, *, P):
    LH = H - P @ H  # (n, d)

    def backward(denergy):
        raise NotImplementedError  # return dH

    return (H * LH).sum(), backward


# For the marker
LESSON = 6


def inputs(case):
    return {"H": case.normal(case.n, case.d), "P": case.P}
