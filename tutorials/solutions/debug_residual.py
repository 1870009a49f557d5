"""Solution to debug_residual (lesson 6).

Z = (P H + H) W, the layer of a residual GCN.
"""


def residual(H, W, *, P):
    S = P @ H + H  # (n, d)

    def backward(dZ):
        dS = dZ @ W.T
        return P.T @ dS + dS, S.T @ dZ  # rule 5: H was used twice

    return S @ W, backward
