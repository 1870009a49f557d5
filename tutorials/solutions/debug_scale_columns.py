"""Solution to debug_scale_columns (lesson 2).

Z[i, j] = H[i, j] g[j]: each column has a gain of its own.
"""


def scale_columns(H, g):
    Z = H * g  # (n, d)

    def backward(dZ):
        return dZ * g, (dZ * H).sum(axis=0)  # g was copied down the rows, so sum down the rows

    return Z, backward
