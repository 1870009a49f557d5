"""ISTA beside a GCNII layer whose weights make it take the very same steps.

    ISTA:    x ← S(x A + μ y B),      A = I - μ B.T B
    GCNII:   h ← S((½ h + ½ h0) M),   with P = I, α = ½, and the soft-threshold S in place of σ

They agree if M = (1 - β) I + β W is 2 A, and h0 A = μ y B.
"""

from itertools import islice
from typing import Any

import numpy as np
import scipy.sparse as sp

from minignn.engine import initial_residual, soft_threshold
from minignn.models.gcnii import gcnii_convolution
from minignn.models.ista import ista_iterates, lasso_objective, safe_step
from minignn.pages.rendering import rounded

STEPS = 64
MEASUREMENTS, UNKNOWNS, L1_STRENGTH = 12, 16, 0.1
ALPHA = BETA = 0.5


def ista_beside_gcnii() -> dict[str, Any]:
    """For each step, the vector after each of its stages: in ISTA, and in the GCNII layer."""
    B = np.random.default_rng(0).standard_normal((MEASUREMENTS, UNKNOWNS)) / np.sqrt(MEASUREMENTS)
    truth = np.zeros((1, UNKNOWNS))
    truth[0, [2, 7, 12]] = 1.0, -0.8, 0.6
    y, I = truth @ B.T, np.eye(UNKNOWNS)
    mu = 0.7 * safe_step(B)  # at the full step, A would have no inverse
    A = I - mu * B.T @ B
    W, h0 = (2 * A - (1 - BETA) * I) / BETA, mu * y @ B @ np.linalg.inv(A)
    P = sp.eye_array(1, format="csr")  # one node, and no edges

    x, h, steps = np.zeros_like(truth), np.zeros_like(truth), []
    for next_x in islice(ista_iterates(y, B=B, lam=L1_STRENGTH, step=mu), STEPS):
        mixed, _ = initial_residual(h, h0, alpha=ALPHA)
        mapped, _ = gcnii_convolution(h, h0, W, P=P, alpha=ALPHA, beta=BETA)
        next_h, _ = soft_threshold(mapped, mu * L1_STRENGTH)
        steps.append(
            {
                "ista": np.vstack([x, x @ A, x @ A + mu * y @ B, next_x]).round(3),
                "gcnii": np.vstack([h, mixed, mapped, next_h]).round(3),
                "objective": rounded(lasso_objective(next_x, y, B=B, lam=L1_STRENGTH)[0], 3),
                "nonzero": np.count_nonzero(next_x),
                "difference": np.abs(next_x - next_h).max(),
            }
        )
        x, h = next_x, next_h
    return {"truth": truth[0], "threshold": mu * L1_STRENGTH, "steps": steps, "rows": MEASUREMENTS}
