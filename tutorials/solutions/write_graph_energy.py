"""Solution to write_graph_energy (lesson 14).

The energy is the number ½ ‖H‖² - ½ (1 - alpha) ⟨H, P H M⟩ - alpha ⟨H, H0 M⟩.
"""


def graph_energy(H, H0, M, *, P, alpha):
    S = (1 - alpha) / 2 * (P @ H) + alpha * H0  # (n, d)

    def backward(dE):
        dS = -dE * (H @ M.T)
        # H is used three times: in ‖H‖², on the left of the inner product, and inside S.
        dH = dE * H - dE * (S @ M) + (1 - alpha) / 2 * (P.T @ dS)
        return dH, alpha * dS, -dE * (S.T @ H)

    return (H * H).sum() / 2 - (H * (S @ M)).sum(), backward
