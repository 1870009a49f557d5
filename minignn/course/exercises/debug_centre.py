"""Find the bug.

Z = (H - mean) W, where the mean of each column of H is taken over the nodes.
"""


def centre(H, W):
    centred = H - H.mean(axis=0)  # (n, d)

    def backward(dZ):
        dcentred = dZ @ W.T
        return dcentred, centred.T @ dZ

    return centred @ W, backward


# For the marker
LESSON = 8
MISTAKE = "term"


def inputs(case):
    return {"H": case.normal(case.n, case.d), "W": case.normal(case.d, case.k)}
