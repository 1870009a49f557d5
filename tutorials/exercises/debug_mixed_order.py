"""Find the bug (lesson 10).

Z is the average of H, P H, ..., P^steps H.

Mark it with: python tutorials/mark.py debug_mixed_order
"""


def mixed_order(H, *, P, steps):
    total = H
    for _ in range(steps):
        total = H + P @ total  # (n, d)

    def backward(dZ):
        dH = dZ
        for _ in range(steps):
            dH = dZ + P.T @ dH
        return dH

    return total / (steps + 1), backward
