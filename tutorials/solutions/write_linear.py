"""Solution to write_linear (lesson 2).

Z = H W + b, where the row b is added to every row of H W.
"""


def linear(H, W, b):
    Z = H @ W + b  # (n, k)

    def backward(dZ):
        dH = dZ @ W.T  # rule 2
        dW = H.T @ dZ
        db = dZ.sum(axis=0)  # rule 6: b was copied into every row
        return dH, dW, db

    return Z, backward
