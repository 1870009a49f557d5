"""Solution to debug_look_ahead (lesson 15).

Z = P (H + gamma (H - before)): as in FISTA, repeat part of the last move, and then take a step.
"""


def look_ahead(H, before, *, P, gamma):
    ahead = H + gamma * (H - before)  # (n, d)

    def backward(dZ):
        d_ahead = P.T @ dZ
        return (1 + gamma) * d_ahead, -gamma * d_ahead  # H was used twice

    return P @ ahead, backward
