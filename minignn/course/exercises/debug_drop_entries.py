"""Find the bug.

Z = P_drop H, where P_drop is P with each entry zeroed with probability `rate`.
"""


def drop_entries(H, *, P, rate, rng):
    def dropped():
        return P.toarray() * (rng.random(P.shape) >= rate)  # (n, n)

    P_drop = dropped()

    def backward(dZ):
        return dropped().T @ dZ

    return P_drop @ H, backward


# For the marker
LESSON = 17
MISTAKE = "randomness"


def inputs(case):
    return {"H": case.normal(case.n, case.d), "P": case.P, "rate": case.alpha, "rng": case.rng}
