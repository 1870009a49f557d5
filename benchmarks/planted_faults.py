"""Models with a fault written into their code, for benchmarks/diagnosis.py."""

from dataclasses import dataclass

import numpy as np

from minignn.models import APPNP, GAT, GCN, GCNII, MLP, SGC, ChebNet, FastGCN, GraphSAGE


def spoiled(base, spoil):
    """A subclass of `base` whose gradients pass through `spoil(name, gradient)`."""

    @dataclass(frozen=True, kw_only=True)
    class Spoiled(base):
        def forward(self, params, X, P, rng=None, **options):
            logits, backward = super().forward(params, X, P, rng, **options)
            return logits, lambda d: {name: spoil(name, G) for name, G in backward(d).items()}

    return Spoiled


def restarted(base, start):
    """A subclass of `base` whose starting weights pass through `start(W)`."""

    @dataclass(frozen=True, kw_only=True)
    class Restarted(base):
        def draw(self, name, shapes, rng):
            return start(super().draw(name, shapes, rng))

    return Restarted


def of_rank_one(W):
    """A square W becomes the mean over its inputs: the signal keeps its size and one direction."""
    return np.full_like(W, 1 / len(W)) if W.ndim == 2 and len(W) == W.shape[1] else W


@dataclass(frozen=True, kw_only=True)
class ForgetsTranspose(SGC):
    """Right on an undirected graph, and wrong on a directed one."""

    def forward(self, params, X, P, rng=None, **options):
        logits, _ = super().forward(params, X, P, rng, **options)
        return logits, super().forward(params, X, P.T.tocsr(), rng)[1]


Ascending = spoiled(GCN, lambda name, G: -G)
SmallMLP = restarted(MLP, lambda W: 0.1 * W)
SmallSAGE = restarted(GraphSAGE, lambda W: 0.2 * W)
RankOneGCN = restarted(GCN, of_rank_one)

FrozenLayer = spoiled(GCNII, lambda name, G: 0 * G if name == "W2" else G)
DoubledBias = spoiled(APPNP, lambda name, G: 2 * G if name == "b1" else G)
SwappedAttention = spoiled(GAT, lambda name, G: G[:, ::-1] if name == "a1" else G)
SmallCheb = restarted(ChebNet, lambda W: 0.05 * W)
SmallGAT = restarted(GAT, lambda W: 0.1 * W)
SmallFastGCN = restarted(FastGCN, lambda W: 0.3 * W)
RankOneMLP = restarted(MLP, of_rank_one)
RankOneFastGCN = restarted(FastGCN, of_rank_one)
PositiveGCN = restarted(GCN, lambda W: abs(W) / abs(W).sum(axis=0) if len(W) == W.shape[1] else W)
