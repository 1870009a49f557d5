"""Find the bug (lesson 5).

Z = (P H + H) W, the layer of a residual GCN.

Mark it with: python tutorials/mark.py debug_residual
"""


def residual(H, W, *, P):
    S = P @ H + H  # (n, d)

    def backward(dZ):
        dS = dZ @ W.T
        return P.T @ dS, S.T @ dZ

    return S @ W, backward
