"""IncepGCN (Rong et al. 2020): one GCN of each depth."""

from dataclasses import dataclass

from minignn.arrays import Backward, Dense, Matrix, Params, Rng, Sparse
from minignn.engine import concatenate, dense, relu
from minignn.errors import InputError
from minignn.models.base import Shapes, Watch, ignore, layer_sizes
from minignn.models.gcn import graph_convolution
from minignn.models.shared.jumping_knowledge import JumpingKnowledge

MAX_LAYERS = 256  # K branches hold K (K + 1) / 2 layers


@dataclass(frozen=True, kw_only=True)
class IncepGCN(JumpingKnowledge):
    """logits = [H_1, ..., H_K] W_out, where H_1 to H_K come from GCNs of 1 to K layers.

    IncepGCN classifies nodes from K separate GCNs, its branches, so that it need not choose one
    depth. K is `layers`. Each branch starts from X, and repeats H ← σ(P H W). W2_branch3 is the W
    of layer 2 in branch 3, and W_out turns all the outputs, side by side, into the logits.

    `watch` sees the output of branch i as layer i.
    """

    layers: int = 3
    hidden: int = 64

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.layers > MAX_LAYERS:
            raise InputError(f"IncepGCN takes up to {MAX_LAYERS} layers, not {self.layers}")

    @property
    def reach(self) -> int:
        return self.layers

    def shapes(self, n_features: int, n_classes: int) -> Shapes:
        shapes: Shapes = {}
        for i in range(1, self.layers + 1):
            for l, size in layer_sizes(n_features, self.hidden, self.hidden, i).items():
                shapes[f"W{l}_branch{i}"] = size
        return {**shapes, "W_out": (self.layers * self.hidden, n_classes)}

    def forward(
        self, params: Params, X: Matrix, P: Sparse, rng: Rng = None, *, watch: Watch = ignore
    ) -> tuple[Dense, Backward]:
        outputs, backs = [], {}
        for i in range(1, self.layers + 1):
            H = X
            for l in range(1, i + 1):
                rate = self.dropout if l > 1 or self.drop_inputs else 0.0
                Z, convolve_back = graph_convolution(
                    H, params[f"W{l}_branch{i}"], P=P, rate=rate, rng=rng, is_data=l == 1
                )
                H, relu_back = relu(Z)
                backs[i, l] = convolve_back, relu_back
            outputs.append(H)
            watch("H", i, H)
        J, concatenate_back = concatenate(*outputs)
        logits, out_back = dense(J, params["W_out"], rate=self.dropout, rng=rng)

        def backward(dlogits: Dense) -> Params:
            grads = {}
            dJ, grads["W_out"] = out_back(dlogits)
            for i, dH in enumerate(concatenate_back(dJ), 1):  # the branches share nothing
                watch("dH", i, dH)
                for l in range(i, 0, -1):
                    convolve_back, relu_back = backs[i, l]
                    dH, grads[f"W{l}_branch{i}"] = convolve_back(relu_back(dH))
            return grads

        return logits, backward
