"""GCNII in far less memory: only the input of each block of layers waits for the backward pass."""

from dataclasses import dataclass

import numpy as np

from minignn.arrays import Backward, Dense, Matrix, Params, Rng, Sparse
from minignn.engine import checkpoint, dense, dropout, relu
from minignn.models.base import Watch, ignore
from minignn.models.gcnii import GCNII


@dataclass(frozen=True, kw_only=True)
class CheckpointedGCNII(GCNII):
    """GCNII, with the same outputs and gradients, and a checkpoint for each `block` layers.

    `watch` sees H0 and each block's output.
    """

    block: int = 32  # about sqrt(layers) needs the least memory

    def forward(
        self, params: Params, X: Matrix, P: Sparse, rng: Rng = None, *, watch: Watch = ignore
    ) -> tuple[Dense, Backward]:
        rate = self.dropout
        Z, in_back = dense(X, params["W_in"], params["b_in"], rate=rate, rng=rng, is_data=True)
        H0, relu_back = relu(Z)
        watch("H", 0, H0)

        H, backs = H0, {}
        for first in range(1, self.layers + 1, self.block):
            layers = range(first, min(first + self.block, self.layers + 1))
            Ws = [params[f"W{l}"] for l in layers]
            H, backs[layers] = checkpoint(self.run_block)(H, H0, *Ws, layers=layers, P=P, rng=rng)
            watch("H", layers[-1], H)
        logits, out_back = dense(H, params["W_out"], params["b_out"], rate=rate, rng=rng)

        def backward(dlogits: Dense) -> Params:
            grads = {}
            dH, grads["W_out"], grads["b_out"] = out_back(dlogits)
            dH0 = np.zeros_like(dH)
            for layers, block_back in reversed(backs.items()):
                watch("dH", layers[-1], dH)
                dH, dH0_from_block, *dWs = block_back(dH)  # this runs the block again first
                dH0 += dH0_from_block  # every block read H0
                grads |= {f"W{l}": dW for l, dW in zip(layers, dWs, strict=True)}
            dH0 += dH  # H0 was also the first layer's H
            watch("dH", 0, dH0)
            _, grads["W_in"], grads["b_in"] = in_back(relu_back(dH0))
            return grads

        return logits, backward

    def run_block(
        self, H: Dense, H0: Dense, *Ws: Dense, layers: range, P: Sparse, rng: Rng
    ) -> tuple[Dense, Backward]:
        """Some successive layers of GCNII, as one op."""
        backs = []
        for l, W in zip(layers, Ws, strict=True):
            D, dropout_back = dropout(H, rate=self.dropout, rng=rng)
            Z, convolve_back = self.convolve(l, D, H0, W, P)
            H, activate_back = self.activate(Z)
            backs.append((dropout_back, convolve_back, activate_back))

        def backward(dH: Dense) -> tuple[Dense, ...]:
            dH0, dWs = np.zeros_like(H0), []
            for dropout_back, convolve_back, activate_back in reversed(backs):
                dD, dH0_from_layer, dW = convolve_back(activate_back(dH))
                dH = dropout_back(dD)
                dH0 += dH0_from_layer  # every layer read H0
                dWs.append(dW)
            return dH, dH0, *reversed(dWs)

        return H, backward

    @property
    def reach(self) -> int:
        return self.layers
