"""Find the bug (lesson 4).

Z = (I - P) H W keeps what differs between neighbours.

Mark it with: python tutorials/mark.py debug_high_pass
"""


def high_pass(H, W, *, P):
    LH = H - P @ H  # (n, d)

    def backward(dZ):
        dLH = dZ @ W.T
        return P.T @ dLH - dLH, LH.T @ dZ

    return LH @ W, backward
