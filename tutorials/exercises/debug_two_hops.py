"""Find the bug (lesson 3).

Z = P P H.

This passes every test on the karate club.

Mark it with: python tutorials/mark.py debug_two_hops
"""


def two_hops(H, *, P):
    Z = P @ (P @ H)  # (n, d)

    def backward(dZ):
        return P.T @ (P @ dZ)

    return Z, backward
