"""Write the backward pass.

Z = T_0(L) H W0 + T_2(L) H W2, with T_0(L) = I, T_2(L) = 2 L² - I and L = -P.

H is (n, d); W0 and W2 are (d, k). H is used more than once.
"""


def chebyshev(H, W0, W2, *, P):
    T2H = 2 * (P @ (P @ H)) - H  # (n, d)
    Z = H @ W0 + T2H @ W2  # (n, k)

    def backward(dZ):
        raise NotImplementedError  # return dH, dW0, dW2

    return Z, backward


# For the marker
LESSON = 18


def inputs(case):
    return {
        "H": case.normal(case.n, case.d),
        "W0": case.normal(case.d, case.k),
        "W2": case.normal(case.d, case.k),
        "P": case.P,
    }
