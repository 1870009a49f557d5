"""FastGCN (Chen, Ma and Xiao 2018): each layer gathers from an importance sample of the nodes."""

from dataclasses import dataclass

import numpy as np

from minignn.arrays import Backward, Dense, Indices, Matrix, Rng, Sparse
from minignn.models.gcn import GCN


def sample_columns(P: Sparse, samples: int, rng: np.random.Generator) -> tuple[Sparse, Indices]:
    """Some columns of P, reweighted so that P_sample @ H[columns] is P @ H on average."""
    q = np.bincount(P.indices, weights=P.data**2, minlength=P.shape[1])
    q = q / q.sum()  # q_j ∝ ‖P[:, j]‖²
    columns, draws = np.unique(rng.choice(len(q), samples, p=q), return_counts=True)
    P_sample = P[:, columns]
    # Column j is drawn samples · q_j times on average, so divide by that.
    P_sample.data *= (draws / (samples * q[columns]))[P_sample.indices]
    return P_sample, columns


@dataclass(frozen=True, kw_only=True)
class FastGCN(GCN):
    """H ← σ(P[:, sample] H[sample] W), reweighted. Evaluation uses all of P."""

    samples: int = 400  # at most half of the nodes

    @property
    def reach(self) -> None:
        return None  # the sampling probabilities depend on the whole graph

    def convolve(self, l: int, H: Matrix, W: Dense, P: Sparse, rng: Rng) -> tuple[Dense, Backward]:
        if rng is None:
            return super().convolve(l, H, W, P, rng)
        n = P.shape[0]
        P_sample, columns = sample_columns(P, min(self.samples, max(n // 2, 1)), rng)
        Z, convolve_back = super().convolve(l, H[columns], W, P_sample, rng)

        def backward(dZ: Dense) -> tuple[Dense | None, Dense]:
            dH_sample, dW = convolve_back(dZ)
            if dH_sample is None:
                return None, dW
            dH = np.zeros((n, len(W)), W.dtype)  # a node left out had no effect
            dH[columns] = dH_sample
            return dH, dW

        return Z, backward
