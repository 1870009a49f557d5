"""Solution to debug_mixed_order (lesson 17).

Z is the average of H, P H, ..., P^steps H.
"""


def mixed_order(H, *, P, steps):
    total = H
    for _ in range(steps):
        total = H + P @ total  # (n, d)

    def backward(dZ):
        dH = dZ
        for _ in range(steps):
            dH = dZ + P.T @ dH
        return dH / (steps + 1)  # an average divides in both directions

    return total / (steps + 1), backward
