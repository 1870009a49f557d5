"""Models with a fault written into their code, for benchmarks/diagnosis.py."""

from dataclasses import dataclass

import numpy as np

from minignn import models as m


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


def positive(W):
    """A square W becomes a weighted mean of its inputs, so that its outputs grow alike."""
    return abs(W) / abs(W).sum(axis=0) if W.ndim == 2 and len(W) == W.shape[1] else W


@dataclass(frozen=True, kw_only=True)
class ForgetsTranspose(m.SGC):
    """Right on an undirected graph, and wrong on a directed one."""

    def forward(self, params, X, P, rng=None, **options):
        logits, _ = super().forward(params, X, P, rng, **options)
        return logits, super().forward(params, X, P.T.tocsr(), rng)[1]


Ascending = spoiled(m.GCN, lambda name, G: -G)
SmallMLP = restarted(m.MLP, lambda W: 0.1 * W)
SmallSAGE = restarted(m.GraphSAGE, lambda W: 0.2 * W)
RankOneGCN = restarted(m.GCN, of_rank_one)

FrozenLayer = spoiled(m.GCNII, lambda name, G: 0 * G if name == "W2" else G)
DoubledBias = spoiled(m.APPNP, lambda name, G: 2 * G if name == "b1" else G)
SwappedAttention = spoiled(m.GAT, lambda name, G: G[:, ::-1] if name == "a1" else G)
SmallCheb = restarted(m.ChebNet, lambda W: 0.05 * W)
SmallGAT = restarted(m.GAT, lambda W: 0.1 * W)
SmallFastGCN = restarted(m.FastGCN, lambda W: 0.3 * W)
RankOneMLP = restarted(m.MLP, of_rank_one)
RankOneFastGCN = restarted(m.FastGCN, of_rank_one)
PositiveGCN = restarted(m.GCN, positive)
DroppedOutput = spoiled(m.JKNet, lambda name, G: 0 * G if name == "W_out" else G)
TransposedLayer = spoiled(m.ResGCN, lambda name, G: G.T if name == "W1" else G)
Clipped = spoiled(m.GraphSAGE, lambda name, G: G.clip(-0.1, 0.1))
TinyGCN = restarted(m.GCN, lambda W: 0.02 * W)
SmallResGCN = restarted(m.ResGCN, lambda W: 0.2 * W)
PositiveMLP = restarted(m.MLP, positive)
