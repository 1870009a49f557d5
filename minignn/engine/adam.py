"""Adam (Kingma and Ba 2015). Weight decay is added to the gradient, so this is not AdamW."""

from collections.abc import Callable

import numpy as np

from minignn.arrays import Params
from minignn.entries import as_floats
from minignn.errors import require_shapes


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
        params = {name: as_floats(W) for name, W in params.items()}
        self.m = {name: np.zeros_like(W) for name, W in params.items()}  # the running mean of g
        self.v = {name: np.zeros_like(W) for name, W in params.items()}  # the running mean of g²
        self.t = 0

    def step(self, params: Params, grads: Params) -> Params:
        """g = dW + decay W; W ← W - lr m̂ / (sqrt(v̂) + eps): move each parameter W downhill.

        g is its gradient dW, plus a weight decay that pulls W towards 0. m̂ and v̂ are running
        means of g and g², and Adam's own tiny constant eps prevents a division by 0. In the first
        step m̂ = g and v̂ = g², so each entry moves by the learning rate lr, against the sign of g.

        The old parameters are left as they were.
        """
        beta1, beta2 = self.betas
        self.t += 1
        stepped = {}
        for name in params:
            W, dW = as_floats(params[name], grads[name])
            require_shapes("*, *", W=W, dW=dW)
            g = dW + self.decay[name] * W
            m, v = self.m[name], self.v[name]  # updated in place, which is quicker
            m *= beta1
            m += (1 - beta1) * g
            v *= beta2
            v += (1 - beta2) * g**2
            # Both means started at zero, which makes them too small in the first steps.
            m_hat = m / (1 - beta1**self.t)
            v_hat = v / (1 - beta2**self.t)
            stepped[name] = W - self.lr * m_hat / (np.sqrt(v_hat) + self.eps)
        return stepped
