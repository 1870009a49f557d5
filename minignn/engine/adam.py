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
        self.m = {name: np.zeros_like(W) for name, W in params.items()}  # mean gradient
        self.v = {name: np.zeros_like(W) for name, W in params.items()}  # mean squared gradient
        self.t = 0

    def step(self, params: Params, grads: Params) -> Params:
        """New parameters, W - lr m̂ / (sqrt(v̂) + eps). The old ones are left as they were."""
        beta1, beta2 = self.betas
        self.t += 1
        # The moments start at 0, so m̂ = m / c1 and sqrt(v̂) = sqrt(v) / c2 scale them up.
        c1, c2 = 1 - beta1**self.t, math.sqrt(1 - beta2**self.t)

        stepped = {}
        for name, W in params.items():
            m, v = self.m[name], self.v[name]
            g = grads[name] + self.decay[name] * W
            m += (1 - beta1) * (g - m)
            v += (1 - beta2) * (g * g - v)
            stepped[name] = W - (self.lr * c2 / c1) * m / (np.sqrt(v) + self.eps * c2)
        return stepped
