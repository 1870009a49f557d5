"""Write the backward pass.

Z = (1 - a) P H + a H0, where the number a is learned too.

H and H0 are (n, d). Every entry of Z depends on a.
"""


def teleport(H, H0, a, *, P):
    PH = P @ H  # (n, d)

    def backward(dZ):
        raise NotImplementedError  # return dH, dH0, da

    return (1 - a) * PH + a * H0, backward


# For the marker
LESSON = 9


def inputs(case):
    return {
        "H": case.normal(case.n, case.d),
        "H0": case.normal(case.n, case.d),
        "a": case.normal(),
        "P": case.P,
    }
