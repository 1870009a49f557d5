"""Find the bug (lesson 2).

Z[i, j] = H[i, j] g[j]: each column has a gain of its own.

Mark it with: python tutorials/mark.py debug_scale_columns
"""


def scale_columns(H, g):
    Z = H * g  # (n, d)

    def backward(dZ):
        return dZ * g, (dZ * H).sum(axis=1)

    return Z, backward
