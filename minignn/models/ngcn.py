"""N-GCN (Abu-El-Haija et al. 2019): one GCN on each power of P."""

from dataclasses import dataclass

from minignn.arrays import Backward, Dense, Matrix, Params, Rng, Sparse
from minignn.engine import concatenate, dense, identity, propagate, relu
from minignn.models.base import Base, Shapes, Watch, ignore, layer_sizes


@dataclass(frozen=True, kw_only=True)
class NGCN(Base):
    """`copies` GCNs on each of P^0 to P^order, their outputs concatenated and classified.

    Each GCN is a branch, and `watch` sees the output of branch i as layer i.
    """

    hidden: int = 16
    order: int = 5
    copies: int = 4
    weight_decay: float = 1e-5

    @property
    def reach(self) -> int:
        return self.layers * self.order

    @property
    def powers(self) -> dict[int, int]:
        """{i: the power of P that branch i uses}"""
        return {i + 1: i // self.copies for i in range((self.order + 1) * self.copies)}

    def shapes(self, n_features: int, n_classes: int) -> Shapes:
        sizes = layer_sizes(n_features, self.hidden, n_classes, self.layers)
        shapes = {f"W{l}_branch{i}": size for i in self.powers for l, size in sizes.items()}
        return {**shapes, "W_out": (len(self.powers) * n_classes, n_classes)}

    def forward(
        self, params: Params, X: Matrix, P: Sparse, rng: Rng = None, *, watch: Watch = ignore
    ) -> tuple[Dense, Backward]:
        outputs, backs = [], {}
        for i, power in self.powers.items():
            H = X
            for l in range(1, self.layers + 1):
                W = params[f"W{l}_branch{i}"]
                S, dense_back = dense(H, W, rate=self.dropout, rng=rng, is_data=l == 1)
                Z, propagate_back = propagate(S, P=P, steps=power)
                H, relu_back = relu(Z) if l < self.layers else identity(Z)
                backs[i, l] = dense_back, propagate_back, relu_back
            outputs.append(H)
            watch("H", i, H)
        J, concatenate_back = concatenate(*outputs)
        logits, out_back = dense(J, params["W_out"], rate=self.dropout, rng=rng)

        def backward(dlogits: Dense) -> Params:
            grads = {}
            dJ, grads["W_out"] = out_back(dlogits)
            for i, dH in enumerate(concatenate_back(dJ), 1):  # the branches share nothing
                watch("dH", i, dH)
                for l in range(self.layers, 0, -1):
                    dense_back, propagate_back, relu_back = backs[i, l]
                    dH, grads[f"W{l}_branch{i}"] = dense_back(propagate_back(relu_back(dH)))
            return grads

        return logits, backward
