"""Find the bug.

Z = (I - P) H W keeps what differs between neighbours.
"""


def high_pass(H, W, *, P):
    LH = H - P @ H  # (n, d)

    def backward(dZ):
        dLH = dZ @ W.T
        return P.T @ dLH - dLH, LH.T @ dZ

    return LH @ W, backward


# For the marker
LESSON = 5
MISTAKE = "sign"


def inputs(case):
    return {"H": case.normal(case.n, case.d), "W": case.normal(case.d, case.k), "P": case.P}
