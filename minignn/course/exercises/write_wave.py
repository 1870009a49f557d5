"""Write the backward pass.

H ← P H + gamma (H - the H before), `steps` times from H0. The number gamma is learned too.

H0 is (n, d). Every layer uses gamma.
"""


def wave(H0, gamma, *, P, steps):
    H, before, moves = H0, H0, []
    for _ in range(steps):
        moves.append(H - before)  # (n, d)
        H, before = P @ H + gamma * moves[-1], H

    def backward(dH):
        raise NotImplementedError  # return dH0, dgamma

    return H, backward


# For the marker
LESSON = 15


def inputs(case):
    return {
        "H0": case.normal(case.n, case.d),
        "gamma": case.normal(),
        "P": case.P,
        "steps": case.steps,
    }
