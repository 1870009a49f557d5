"""ROPTV (Bai et al. 2022): dropped edges and mixed-order propagation.

This is a reconstruction. The paper's text fixes the two ingredients and their order, but we lack
its equations for the mixing and its hyper-parameters. docs/models.md says what we chose and how.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from minignn.arrays import Backward, Dense, Matrix, Rng, Sparse
from minignn.engine import dropout, glorot_normal, mixed_order
from minignn.models.base import Shapes
from minignn.models.gcn import GCN, graph_convolution


@dataclass(frozen=True, kw_only=True)
class ROPTV(GCN):
    """logits = head(X̄), where X̄ = (X + P_drop X + ... + P_drop^K X) / (K + 1).

    K is `order`, and a share `drop_edge` is dropped from P once in each training step.
    The head is an MLP, or a GCN on P_drop.
    """

    hidden: int = 64
    order: int = 12
    drop_edge: float = 0.1
    # "zero" is the paper's: entries of P become 0. "rescale" then divides by 1 - drop_edge.
    # "renormalise" is DropEdge: edges leave A, and P is built from what remains.
    dropping: Literal["zero", "rescale", "renormalise"] = "renormalise"
    head: Literal["gcn", "mlp"] = "mlp"  # what follows the mixing
    mix: Literal["once", "every-layer"] = "once"
    dropout: float = 0.8
    weight_decay: float = 1e-3
    epochs: int = 1000

    def hops(self, l: int) -> tuple[int, int]:
        """Layer l's order of mixing, and its number of plain steps of P."""
        order = self.order if l == 1 or self.mix == "every-layer" else 0
        return order, int(self.head == "gcn")

    @property
    def reach(self) -> int | None:
        hops = sum(sum(self.hops(l)) for l in range(1, self.layers + 1))
        return None if self.pair_norm else hops

    def draw(self, name: str, shapes: Shapes, rng: np.random.Generator) -> Dense:
        return glorot_normal(shapes[name], rng)

    def operator(self, A: Sparse, rng: Rng = None) -> Sparse:
        if rng is None or self.dropping == "renormalise":
            return super().operator(A, rng)
        P_drop, _ = dropout(self.normalise(A), rate=self.drop_edge, rng=rng)
        return P_drop * (1 - self.drop_edge) if self.dropping == "zero" else P_drop

    def convolve(self, l: int, H: Matrix, W: Dense, P: Sparse, rng: Rng) -> tuple[Dense, Backward]:
        # P mix(H) W = mix(P H W), and the right-hand side never mixes the wide features.
        order, steps = self.hops(l)
        S, convolve_back = graph_convolution(
            H, W, P=P, steps=steps, rate=self.dropout, rng=rng, is_data=l == 1
        )
        Z, mix_back = mixed_order(S, P=P, order=order)
        return Z, lambda dZ: convolve_back(mix_back(dZ))
