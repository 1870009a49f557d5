"""The graph isomorphism network (Xu et al. 2019): it adds up the neighbours, and so can count."""

from dataclasses import dataclass

import numpy as np

from minignn.arrays import Backward, Dense, Matrix, Params, Rng, Sparse
from minignn.engine import dense, identity, linear, propagate, relu
from minignn.entries import as_floats
from minignn.errors import require_shapes
from minignn.graph import as_adjacency
from minignn.models.base import Base, Shapes, Watch, ignore, layer_sizes


def sum_with_neighbours(S: Dense, eps: Dense, *, A: Sparse) -> tuple[Dense, Backward]:
    """Z = (1 + eps) S + A S. The learned number eps sets a node apart from its neighbours."""
    S, eps = as_floats(S, eps)
    require_shapes("1", eps=eps.ravel())
    AS, propagate_back = propagate(S, P=A)
    Z = (1 + eps) * S + AS

    def backward(dZ: Dense) -> tuple[Dense, Dense]:
        """dS = (1 + eps) dZ + Aᵀ dZ; deps = ⟨dZ, S⟩"""
        dS = (1 + eps) * dZ + propagate_back(dZ)
        deps = np.full_like(eps, np.vdot(dZ, S))
        return dS, deps

    return Z, backward


@dataclass(frozen=True, kw_only=True)
class GIN(Base):
    """H ← σ(MLP((1 + ε) H + A H)), where MLP(Z) = σ(Z W + b) V + c; no σ after the last MLP."""

    hidden: int = 64
    epochs: int = 200

    def forward(
        self, params: Params, X: Matrix, P: Sparse, rng: Rng = None, *, watch: Watch = ignore
    ) -> tuple[Dense, Backward]:
        H, backs = X, {}
        for l in range(1, self.layers + 1):
            # The sum and W commute. H W comes first, because it is usually narrower than H.
            S, W_back = dense(H, params[f"W{l}"], rate=self.dropout, rng=rng, is_data=l == 1)
            Z, sum_back = sum_with_neighbours(S, params[f"eps{l}"], A=P)
            U, inner_back = relu(Z + params[f"b{l}"])
            Y, V_back = linear(U, params[f"V{l}"], params[f"c{l}"])
            H, outer_back = relu(Y) if l < self.layers else identity(Y)
            backs[l] = W_back, sum_back, inner_back, V_back, outer_back
            watch("H", l, H)

        def backward(dH: Dense) -> Params:
            grads = {}
            for l, (W_back, sum_back, inner_back, V_back, outer_back) in reversed(backs.items()):
                watch("dH", l, dH)
                dU, grads[f"V{l}"], grads[f"c{l}"] = V_back(outer_back(dH))
                dZ = inner_back(dU)
                grads[f"b{l}"] = dZ.sum(axis=0)
                dS, grads[f"eps{l}"] = sum_back(dZ)
                dH, grads[f"W{l}"] = W_back(dS)
            return grads

        return H, backward

    def normalise(self, A: Sparse) -> Sparse:
        """P = A: to divide by the degrees would lose the count of the neighbours."""
        return as_adjacency(A).copy()

    def shapes(self, n_features: int, n_classes: int) -> Shapes:
        shapes: Shapes = {}
        h = self.hidden
        for l, (d, k) in layer_sizes(n_features, h, n_classes, self.layers).items():
            shapes |= {f"eps{l}": (1,), f"W{l}": (d, h), f"b{l}": (h,)}
            shapes |= {f"V{l}": (h, k), f"c{l}": (k,)}
        return shapes

    @property
    def reach(self) -> int:
        return self.layers
