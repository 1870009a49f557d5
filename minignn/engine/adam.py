"""Adam (Kingma and Ba 2015), with L2 decay added to the gradient: not AdamW."""

import math
from collections.abc import Callable

import numpy as np

from minignn.arrays import Params


class Adam:
    """Keeps the running moments. `decay(name)` is the L2 strength of each parameter."""

    def __init__(
        self,
        params: Params,
        *,
        lr: float,
        decay: Callable[[str], float] = lambda name: 0.0,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
    ) -> None:
        self.lr, self.betas, self.eps = float(lr), betas, eps
        self.decay = {name: float(decay(name)) for name in params}
        self.m = {name: np.zeros_like(W) for name, W in params.items()}  # Σ beta1^age g
        self.v = {name: np.zeros_like(W) for name, W in params.items()}  # Σ beta2^age g²
        self.t = 0

    def step(self, params: Params, grads: Params) -> Params:
        """New parameters, W - lr m̂ / (sqrt(v̂) + eps). The old ones are left as they were."""
        beta1, beta2 = self.betas
        self.t += 1
        # Dividing each sum by the sum of its weights gives the means m̂ = m / c1 and v̂ = v / c2.
        c1, c2 = (1 - beta1**self.t) / (1 - beta1), (1 - beta2**self.t) / (1 - beta2)

        stepped = {}
        for name, W in params.items():
            m, v = self.m[name], self.v[name]
            g = self.decay[name] * W
            g += grads[name]
            m *= beta1
            m += g
            v *= beta2
            v += g * g

            change = m / (np.sqrt(v) + self.eps * math.sqrt(c2))
            change *= self.lr * math.sqrt(c2) / c1
            stepped[name] = W - change
        return stepped
