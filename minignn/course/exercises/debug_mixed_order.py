"""Find the bug.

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
        return dH

    return total / (steps + 1), backward


# For the marker
LESSON = 17
MISTAKE = "mean"


def inputs(case):
    return {"H": case.normal(case.n, case.d), "P": case.P, "steps": case.steps}
