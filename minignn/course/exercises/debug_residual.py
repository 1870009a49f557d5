"""Find the bug.

Z = (P H + H) W, the layer of a residual GCN.
"""


def residual(H, W, *, P):
    S = P @ H + H  # (n, d)

    def backward(dZ):
        dS = dZ @ W.T
        return P.T @ dS, S.T @ dZ

    return S @ W, backward


# For the marker
LESSON = 6
MISTAKE = "term"


def inputs(case):
    return {"H": case.normal(case.n, case.d), "W": case.normal(case.d, case.k), "P": case.P}
