"""Solution to write_chebyshev (lesson 5).

Z = T_0(L) H W0 + T_2(L) H W2, with T_0(L) = I, T_2(L) = 2 L² - I and L = -P.
"""


def chebyshev(H, W0, W2, *, P):
    T2H = 2 * (P @ (P @ H)) - H  # (n, d)
    Z = H @ W0 + T2H @ W2  # (n, k)

    def backward(dZ):
        dT2H = dZ @ W2.T
        dH = dZ @ W0.T + 2 * (P.T @ (P.T @ dT2H)) - dT2H  # rule 5: three uses, three terms
        return dH, H.T @ dZ, T2H.T @ dZ

    return Z, backward
