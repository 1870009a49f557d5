"""Solution to write_wave (lesson 15).

H ← P H + gamma (H - the H before), `steps` times from H0. The number gamma is learned too.
"""


def wave(H0, gamma, *, P, steps):
    H, before, moves = H0, H0, []
    for _ in range(steps):
        moves.append(H - before)  # (n, d)
        H, before = P @ H + gamma * moves[-1], H

    def backward(dH):
        d_after, dgamma = 0, 0.0
        for move in reversed(moves):
            dgamma += (dH * move).sum()
            dH, d_after = P.T @ dH + gamma * (dH - d_after), dH
        return dH - gamma * d_after, dgamma  # H0 was also the first `before`

    return H, backward
