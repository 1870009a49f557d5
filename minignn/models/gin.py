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
    """Z = (1 + eps) S + A S: add up the neighbours' rows, and the node's own.

    A sum can count the neighbours, which a mean cannot. The learned number eps sets a node apart
    from them.
    """
    S, eps = as_floats(S, eps)
    require_shapes("1", eps=eps.ravel())
    AS, propagate_back = propagate(S, P=A)
    Z = (1 + eps) * S + AS  # add the node's own row to AS, the sum of its neighbours' rows

    def backward(dZ: Dense) -> tuple[Dense, Dense]:
        """dS = (1 + eps) dZ + Aᵀ dZ; deps = ⟨dZ, S⟩.

        Each row of S was used by its own node, and by the nodes that it is a neighbour of.
        """
        dZ = as_floats(dZ)
        dS_as_neighbour = propagate_back(dZ)
        dS = (1 + eps) * dZ + dS_as_neighbour  # S was used twice, so its two gradients add up
        deps = np.full_like(eps, np.vdot(dZ, S))  # deps = ⟨dZ, S⟩: eps scaled every entry of S
        return dS, deps

    return Z, backward


@dataclass(frozen=True, kw_only=True)
class GIN(Base):
    """H ← σ(MLP((1 + ε) H + A H)), with MLP(Z) = σ(Z W + b) V + c.

    The graph isomorphism network classifies nodes by adding up their neighbours, so it can count
    them. The embedding H starts as X. Each layer learns a number ε, which weighs the node itself,
    and a small network, the MLP (multilayer perceptron), with weights W and V and biases b and c.
    The last MLP gives the logits, with no σ after it.
    """

    hidden: int = 64
    epochs: int = 200

    def forward(
        self, params: Params, X: Matrix, P: Sparse, rng: Rng = None, *, watch: Watch = ignore
    ) -> tuple[Dense, Backward]:
        H, backs = X, {}
        for l in range(1, self.layers + 1):
            # The MLP's W can come before the sum, since (A H) W = A (H W). That is less work
            # when W has fewer columns than H.
            S, W_back = dense(H, params[f"W{l}"], rate=self.dropout, rng=rng, is_data=l == 1)
            Z, sum_back = sum_with_neighbours(S, params[f"eps{l}"], A=P)
            b = params[f"b{l}"]
            T = Z + b  # the MLP's first bias comes after the sum, or each neighbour would add it
            U, inner_back = relu(T)
            # The MLP's second layer has the weights V and the bias c.
            Y, V_back = linear(U, params[f"V{l}"], params[f"c{l}"])
            H, outer_back = relu(Y) if l < self.layers else identity(Y)
            backs[l] = W_back, sum_back, inner_back, V_back, outer_back
            watch("H", l, H)

        def backward(dH: Dense) -> Params:
            grads = {}
            for l, (W_back, sum_back, inner_back, V_back, outer_back) in reversed(backs.items()):
                watch("dH", l, dH)
                dY = outer_back(dH)
                dU, grads[f"V{l}"], grads[f"c{l}"] = V_back(dY)
                dT = inner_back(dU)
                db = dT.sum(axis=0)  # b was added to every row, so the rows add up
                grads[f"b{l}"] = db
                dS, grads[f"eps{l}"] = sum_back(dT)  # T is Z plus a bias, so dZ is dT
                dH, grads[f"W{l}"] = W_back(dS)
            return grads

        return H, backward

    def normalise(self, A: Sparse) -> Sparse:
        """P = A: nothing is divided by the degrees, which would lose the count of neighbours."""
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
