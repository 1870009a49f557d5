"""N-GCN (Abu-El-Haija et al. 2019): one GCN on each power of P."""

from dataclasses import dataclass

import numpy as np

from minignn.arrays import Backward, Dense, Matrix, Params, Rng, Sparse
from minignn.engine import concatenate, dense, identity, propagate, relu
from minignn.models.base import Base, Shapes, Watch, ignore, layer_sizes


@dataclass(frozen=True, kw_only=True)
class NGCN(Base):
    """logits = [H_1, H_2, ...] W_out, where H_1, H_2, ... come from GCNs on the powers of P.

    N-GCN classifies nodes from separate GCNs, its branches, each of which gathers from its own
    distance. Each power of P from 0 to `order` has `copies` of them. W2_branch3 is the weights of
    layer 2 in branch 3, and W_out turns all the outputs, side by side, into the logits.

    `watch` sees the output of branch i as layer i.
    """

    hidden: int = 16
    order: int = 5
    copies: int = 4
    weight_decay: float = 1e-5

    @property
    def reach(self) -> int:
        return self.layers * self.order

    @property
    def branches(self) -> dict[int, range]:
        """{a power of P: the branches that use it, counted from 1}"""
        c = self.copies
        return {power: range(power * c + 1, (power + 1) * c + 1) for power in range(self.order + 1)}

    def shapes(self, n_features: int, n_classes: int) -> Shapes:
        count = (self.order + 1) * self.copies
        sizes = layer_sizes(n_features, self.hidden, n_classes, self.layers)
        shapes = {f"W{l}_branch{i + 1}": size for i in range(count) for l, size in sizes.items()}
        return {**shapes, "W_out": (count * n_classes, n_classes)}

    def forward(
        self, params: Params, X: Matrix, P: Sparse, rng: Rng = None, *, watch: Watch = ignore
    ) -> tuple[Dense, Backward]:
        outputs, backs = [], {}
        for power, branches in self.branches.items():
            names = [f"W{l}_branch{i}" for i in branches for l in range(1, self.layers + 1)]
            weights = {name: params[name] for name in names}
            H, backs[power] = self.gcns(weights, X=X, P=P, power=power, rng=rng)
            outputs.append(H)
            Hs = np.hsplit(H, self.copies)  # [H_1, H_2, ...] = H: each copy has its own columns
            for i, H in zip(branches, Hs, strict=True):
                watch("H", i, H)
        J, concatenate_back = concatenate(*outputs)
        logits, out_back = dense(J, params["W_out"], rate=self.dropout, rng=rng)

        def backward(dlogits: Dense) -> Params:
            grads = {}
            dJ, grads["W_out"] = out_back(dlogits)
            for power, dH in enumerate(concatenate_back(dJ)):  # the branches share no weights
                dHs = np.hsplit(dH, self.copies)  # [dH_1, dH_2, ...] = dH: a part for each copy
                for i, dH_of_copy in zip(self.branches[power], dHs, strict=True):
                    watch("dH", i, dH_of_copy)
                grads |= backs[power](dH)
            return grads

        return logits, backward

    def gcns(
        self, weights: Params, *, X: Matrix, P: Sparse, power: int, rng: Rng
    ) -> tuple[Dense, Backward]:
        """A GCN that gathers from `power` hops away, or several with their outputs side by side.

        Such copies have weights of their own, but they go through P together, in one product.
        """
        Hs, dense_backs, backs = [X] * self.copies, {}, {}
        for l in range(1, self.layers + 1):
            Ss = []
            for i, H in zip(self.branches[power], Hs, strict=True):
                W = weights[f"W{l}_branch{i}"]
                S, dense_backs[l, i] = dense(H, W, rate=self.dropout, rng=rng, is_data=l == 1)
                Ss.append(S)
            S, concatenate_back = concatenate(*Ss)
            Z, propagate_back = propagate(S, P=P, steps=power)
            H, relu_back = relu(Z) if l < self.layers else identity(Z)
            backs[l] = concatenate_back, propagate_back, relu_back
            Hs = np.hsplit(H, self.copies)  # [H_1, H_2, ...] = H: each copy takes its own columns

        def backward(dH: Dense) -> Params:
            grads = {}
            for l, (concatenate_back, propagate_back, relu_back) in reversed(backs.items()):
                dZ = relu_back(dH)
                dS = propagate_back(dZ)
                dSs, dHs = concatenate_back(dS), []
                for i, dS in zip(self.branches[power], dSs, strict=True):
                    dH, grads[f"W{l}_branch{i}"] = dense_backs[l, i](dS)
                    dHs.append(dH)
                if l > 1:  # below layer 1 is X, which needs no gradient
                    dH = np.hstack(dHs)  # dH = [dH_1, dH_2, ...]: the copies, side by side again
            return grads

        return H, backward
