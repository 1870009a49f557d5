"""The other readings of ROPTV: a stack of weighted layers, with mixing inside them."""

from dataclasses import dataclass

from minignn.arrays import Backward, Dense, Matrix, Rng, Sparse
from minignn.engine import dense, mixed_order, propagate
from minignn.models.shared.stack import Stack


@dataclass(frozen=True, kw_only=True)
class MixedStack(Stack):
    """H ← σ(mix(P^steps H W)). Only the first layer mixes, unless `every_layer`."""

    order: int = 2
    steps: int = 0  # 0 makes an MLP, and 1 a GCN
    every_layer: bool = False

    def order_of(self, l: int) -> int:
        return self.order if l == 1 or self.every_layer else 0

    @property
    def reach(self) -> int | None:
        hops = sum(self.order_of(l) + self.steps for l in range(1, self.layers + 1))
        return None if self.pair_norm else hops

    def convolve(self, l: int, H: Matrix, W: Dense, P: Sparse, rng: Rng) -> tuple[Dense, Backward]:
        S, dense_back = dense(H, W, rate=self.dropout, rng=rng, is_data=l == 1)
        PS, propagate_back = propagate(S, P=P, steps=self.steps)
        Z, mix_back = mixed_order(PS, P=P, order=self.order_of(l))
        return Z, lambda dZ: dense_back(propagate_back(mix_back(dZ)))
