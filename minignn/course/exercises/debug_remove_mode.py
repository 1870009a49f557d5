"""Find the bug.

Z = H - u uᵀ H, which takes the mode u away from each column of H. Here u is learned too.
"""


def remove_mode(H, u):
    amounts = u @ H  # (d,): how much of u each column holds

    def backward(dZ):
        damounts = -u @ dZ
        dH = dZ + u[:, None] * damounts
        return dH, -dZ @ amounts

    return H - u[:, None] * amounts, backward


# For the marker
LESSON = 7
MISTAKE = "term"


def inputs(case):
    return {"H": case.normal(case.n, case.d), "u": case.normal(case.n)}
