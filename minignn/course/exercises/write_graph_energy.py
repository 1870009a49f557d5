"""Write the backward pass.

The energy is the number ½ ‖H‖² - ½ (1 - alpha) ⟨H, P H M⟩ - alpha ⟨H, H0 M⟩.

H and H0 are (n, d), and M is (d, d). Here P and M need not be symmetric.
"""


def graph_energy(H, H0, M, *, P, alpha):
    S = (1 - alpha) / 2 * (P @ H) + alpha * H0  # (n, d)

    def backward(dE):
        raise NotImplementedError  # return dH, dH0, dM

    return (H * H).sum() / 2 - (H * (S @ M)).sum(), backward


# For the marker
LESSON = 14


def inputs(case):
    return {
        "H": case.normal(case.n, case.d),
        "H0": case.normal(case.n, case.d),
        "M": case.normal(case.d, case.d),
        "P": case.P,
        "alpha": case.alpha,
    }
