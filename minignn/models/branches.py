"""What IncepGCN and N-GCN share: several small GCNs side by side under one classifier."""

from dataclasses import dataclass
from typing import NamedTuple

from minignn.arrays import Backward, Dense, Matrix, Params, Rng, Sparse
from minignn.engine import concatenate, dense, identity, relu
from minignn.models.base import Base, Shapes, Watch, ignore, layer_sizes
from minignn.models.gcn import graph_convolution


class Branch(NamedTuple):
    """A GCN of `depth` layers on P^power, with `outputs` columns."""

    depth: int
    power: int
    outputs: int
    ends_in_relu: bool


@dataclass(frozen=True, kw_only=True)
class Branched(Base):
    """logits = [branch_1(X), ..., branch_B(X)] W_out. `watch` sees branch i as layer i."""

    hidden: int = 64

    def branches(self, n_classes: int) -> list[Branch]:
        raise NotImplementedError

    @property
    def reach(self) -> int:
        return max(branch.depth * branch.power for branch in self.branches(1))

    def shapes(self, n_features: int, n_classes: int) -> Shapes:
        shapes: Shapes = {}
        branches = self.branches(n_classes)
        for i, branch in enumerate(branches, 1):
            sizes = layer_sizes(n_features, self.hidden, branch.outputs, branch.depth)
            shapes.update({f"W{l}_branch{i}": size for l, size in sizes.items()})
        return {**shapes, "W_out": (sum(branch.outputs for branch in branches), n_classes)}

    def forward(
        self, params: Params, X: Matrix, P: Sparse, rng: Rng = None, *, watch: Watch = ignore
    ) -> tuple[Dense, Backward]:
        rate, outputs = self.dropout, []
        backs: dict[int, dict[str, tuple[Backward, Backward]]] = {}
        for i, branch in enumerate(self.branches(params["W_out"].shape[1]), 1):
            H, backs[i] = X, {}
            for l in range(1, branch.depth + 1):
                name = f"W{l}_branch{i}"
                Z, convolve_back = graph_convolution(
                    H, params[name], P=P, steps=branch.power, rate=rate, rng=rng, is_data=l == 1
                )
                H, relu_back = relu(Z) if l < branch.depth or branch.ends_in_relu else identity(Z)
                backs[i][name] = convolve_back, relu_back
            outputs.append(H)
            watch("H", i, H)
        J, concatenate_back = concatenate(*outputs)
        logits, out_back = dense(J, params["W_out"], rate=rate, rng=rng)

        def backward(dlogits: Dense) -> Params:
            grads = {}
            dJ, grads["W_out"] = out_back(dlogits)
            for i, dH in enumerate(concatenate_back(dJ), 1):  # the branches share nothing
                watch("dH", i, dH)
                for name, (convolve_back, relu_back) in reversed(backs[i].items()):
                    dH, grads[name] = convolve_back(relu_back(dH))
            return grads

        return logits, backward
