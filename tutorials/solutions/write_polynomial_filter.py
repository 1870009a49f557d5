"""Solution to write_polynomial_filter (lesson 12).

Z = Σ_k c[k] P^k H, where the coefficients c are learned too.
"""

import numpy as np


def polynomial_filter(H, c, *, P):
    powers = [H]  # H, P H, P² H, ...
    for _ in c[1:]:
        powers.append(P @ powers[-1])
    Z = np.tensordot(c, powers, axes=1)  # (n, d)

    def backward(dZ):
        dH = np.zeros_like(H)
        for coefficient in c[::-1]:  # the same polynomial, in P.T
            dH = P.T @ dH + coefficient * dZ
        dc = np.array([(dZ * power).sum() for power in powers])
        return dH, dc

    return Z, backward
