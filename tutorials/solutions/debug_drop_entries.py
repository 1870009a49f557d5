"""Solution to debug_drop_entries (lesson 17).

Z = P_drop H, where P_drop is P with each entry zeroed with probability `rate`.
"""


def drop_entries(H, *, P, rate, rng):
    def dropped():
        return P.toarray() * (rng.random(P.shape) >= rate)  # (n, n)

    P_drop = dropped()

    def backward(dZ):
        return P_drop.T @ dZ  # the graph that the forward pass used, not a new one

    return P_drop @ H, backward
