"""Solution to debug_high_pass (lesson 5).

Z = (I - P) H W keeps what differs between neighbours.
"""


def high_pass(H, W, *, P):
    LH = H - P @ H  # (n, d)

    def backward(dZ):
        dLH = dZ @ W.T
        return dLH - P.T @ dLH, LH.T @ dZ  # transposing I - P does not change its sign

    return LH @ W, backward
