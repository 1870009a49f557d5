"""Solution to write_teleport (lesson 9).

Z = (1 - a) P H + a H0, where the number a is learned too.
"""


def teleport(H, H0, a, *, P):
    PH = P @ H  # (n, d)

    def backward(dZ):
        da = (dZ * (H0 - PH)).sum()  # ΔZ = Δa (H0 - P H)
        return (1 - a) * (P.T @ dZ), a * dZ, da

    return (1 - a) * PH + a * H0, backward
