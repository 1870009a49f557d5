"""APPNP (Gasteiger et al. 2019): personalised PageRank by power iteration."""

from dataclasses import dataclass

import numpy as np

from minignn.arrays import Backward, Dense, Matrix, Params, Rng, Sparse
from minignn.engine import dropout, initial_residual, propagate
from minignn.models.base import Watch, ignore
from minignn.models.shared.decoupled import Decoupled


@dataclass(frozen=True, kw_only=True)
class APPNP(Decoupled):
    """H ← (1 - α) P H + α H0, K times from H0 = f(X). K is `layers`.

    APPNP first predicts each node's class from its own features, by a small network f with weights
    W1, W2 and biases b1, b2. Then it averages the predictions H over the neighbours, and each time
    mixes a share α (`alpha`) of the first ones, H0, back in. The last H is the logits.
    """

    layers: int = 10
    alpha: float = 0.1
    edge_dropout: float = 0.0  # dropout on P's entries, drawn afresh from P at each step

    @property
    def reach(self) -> int:
        return self.layers

    def forward(
        self, params: Params, X: Matrix, P: Sparse, rng: Rng = None, *, watch: Watch = ignore
    ) -> tuple[Dense, Backward]:
        H0, f_back = self.f.forward(params, X, P, rng)
        watch("H", 0, H0)

        H, backs = H0, {}
        for l in range(1, self.layers + 1):
            P_step, _ = dropout(P, rate=self.edge_dropout, rng=rng)
            PH, propagate_back = propagate(H, P=P_step)
            H, residual_back = initial_residual(PH, H0, alpha=self.alpha)
            backs[l] = propagate_back, residual_back
            watch("H", l, H)

        def backward(dH: Dense) -> Params:
            dH0 = np.zeros_like(H0)
            for l, (propagate_back, residual_back) in reversed(backs.items()):
                watch("dH", l, dH)
                dPH, dH0_from_step = residual_back(dH)
                dH0 += dH0_from_step  # every step read H0, so add this step's part
                dH = propagate_back(dPH)
            dH0 += dH  # H0 was also the first step's H
            watch("dH", 0, dH0)
            return f_back(dH0)

        return H, backward
