"""Solution to debug_remove_mode (lesson 7).

Z = H - u uᵀ H, which takes the mode u away from each column of H. Here u is learned too.
"""


def remove_mode(H, u):
    amounts = u @ H  # (d,): how much of u each column holds

    def backward(dZ):
        damounts = -u @ dZ
        dH = dZ + u[:, None] * damounts
        return dH, -dZ @ amounts + H @ damounts  # u is used twice, so it has two terms

    return H - u[:, None] * amounts, backward
