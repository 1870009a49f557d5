"""Find the bug.

Z = P (H + gamma (H - before)): as in FISTA, repeat part of the last move, and then take a step.
"""


def look_ahead(H, before, *, P, gamma):
    ahead = H + gamma * (H - before)  # (n, d)

    def backward(dZ):
        d_ahead = P.T @ dZ
        return d_ahead, -gamma * d_ahead

    return P @ ahead, backward


# For the marker
LESSON = 15
MISTAKE = "factor"


def inputs(case):
    return {
        "H": case.normal(case.n, case.d),
        "before": case.normal(case.n, case.d),
        "P": case.P,
        "gamma": case.beta,
    }
