"""Find the bug.

Z[i, j] = H[i, j] g[j]: each column has a gain of its own.
"""


def scale_columns(H, g):
    Z = H * g  # (n, d)

    def backward(dZ):
        return dZ * g, (dZ * H).sum(axis=1)

    return Z, backward
