"""Solution to write_dirichlet_energy (lesson 6).

The energy is the number tr(Hᵀ (I - P) H), where tr adds up the diagonal.
"""


def dirichlet_energy(H, *, P):
    LH = H - P @ H  # (n, d)

    def backward(denergy):
        # H appears twice in <H, L H>: the first gives L H, and the second Lᵀ H.
        return denergy * (LH + H - P.T @ H)

    return (H * LH).sum(), backward
