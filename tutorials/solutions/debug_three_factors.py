"""Solution to debug_three_factors (lesson 11).

Z = M1 M2 M3, for three (d, d) matrices.
"""


def three_factors(M1, M2, M3):
    def backward(dZ):
        dM1 = dZ @ M3.T @ M2.T
        dM2 = M1.T @ dZ @ M3.T  # the factors on both sides are transposed
        dM3 = M2.T @ M1.T @ dZ
        return dM1, dM2, dM3

    return M1 @ M2 @ M3, backward
