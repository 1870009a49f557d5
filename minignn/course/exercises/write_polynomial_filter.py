"""Write the backward pass.

Z = Σ_k c[k] P^k H, where the coefficients c are learned too.

H is (n, d), and c is a vector of any length. Horner's rule gives dH in a loop of two lines.
"""

import numpy as np


def polynomial_filter(H, c, *, P):
    powers = [H]  # H, P H, P² H, ...
    for _ in c[1:]:
        powers.append(P @ powers[-1])
    Z = np.tensordot(c, powers, axes=1)  # (n, d)

    def backward(dZ):
        raise NotImplementedError  # return dH, dc

    return Z, backward


# For the marker
LESSON = 12


def inputs(case):
    return {"H": case.normal(case.n, case.d), "c": case.normal(case.k), "P": case.P}
