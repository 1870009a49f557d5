"""Write the backward pass.

Z = H W + b, where the row b is added to every row of H W.

H is (n, d), W is (d, k) and b is (k,). Each gradient has the shape of its input.
"""


def linear(H, W, b):
    Z = H @ W + b  # (n, k)

    def backward(dZ):
        raise NotImplementedError  # return dH, dW, db

    return Z, backward


# For the marker
LESSON = 2


def inputs(case):
    return {
        "H": case.normal(case.n, case.d),
        "W": case.normal(case.d, case.k),
        "b": case.normal(case.k),
    }
