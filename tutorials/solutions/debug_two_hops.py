"""Solution to debug_two_hops (lesson 3).

Z = P P H.
"""


def two_hops(H, *, P):
    Z = P @ (P @ H)  # (n, d)

    def backward(dZ):
        return P.T @ (P.T @ dZ)  # each of the two steps is transposed

    return Z, backward
