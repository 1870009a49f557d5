"""The jumping knowledge network (Xu et al. 2018): the classifier reads every layer."""

from dataclasses import dataclass
from typing import Literal

from minignn.arrays import Backward, Dense, Matrix, Params, Rng, Sparse
from minignn.engine import concatenate, dense, maximum, relu
from minignn.models.base import Shapes, Watch, ignore, layer_sizes
from minignn.models.gcn import graph_convolution
from minignn.models.shared.jumping_knowledge import JumpingKnowledge


@dataclass(frozen=True, kw_only=True)
class JKNet(JumpingKnowledge):
    """H_l = σ(P H_(l-1) W_l); logits = jump(H_1, ..., H_L) W_out.

    A jumping knowledge network classifies nodes from H_1 to H_L, the embeddings of all its L
    layers, so it can use near and far neighbours alike. H_0 is X, and layer l learns weights W_l.
    The jump puts the embeddings side by side, or takes their maximum. W_out turns that into the
    logits.
    """

    layers: int = 4
    hidden: int = 128
    jump: Literal["concat", "max"] = "concat"
    dropout: float = 0.8
    weight_decay: float = 5e-3

    @property
    def reach(self) -> int:
        return self.layers

    def shapes(self, n_features: int, n_classes: int) -> Shapes:
        sizes = layer_sizes(n_features, self.hidden, self.hidden, self.layers)
        jumped = self.hidden * (self.layers if self.jump == "concat" else 1)
        return {**{f"W{l}": size for l, size in sizes.items()}, "W_out": (jumped, n_classes)}

    def forward(
        self, params: Params, X: Matrix, P: Sparse, rng: Rng = None, *, watch: Watch = ignore
    ) -> tuple[Dense, Backward]:
        H, Hs, backs = X, [], {}
        for l in range(1, self.layers + 1):
            rate = self.dropout if l > 1 or self.drop_inputs else 0.0
            Z, convolve_back = graph_convolution(
                H, params[f"W{l}"], P=P, rate=rate, rng=rng, is_data=l == 1
            )
            H, relu_back = relu(Z)
            Hs.append(H)
            backs[l] = convolve_back, relu_back
            watch("H", l, H)
        J, jump_back = concatenate(*Hs) if self.jump == "concat" else maximum(*Hs)
        logits, out_back = dense(J, params["W_out"], rate=self.dropout, rng=rng)

        def backward(dlogits: Dense) -> Params:
            grads = {}
            dJ, grads["W_out"] = out_back(dlogits)
            dHs = jump_back(dJ)
            dH_from_above = 0.0
            for l, (convolve_back, relu_back) in reversed(backs.items()):
                dH_from_jump = dHs[l - 1]
                dH = dH_from_jump + dH_from_above  # H fed the jump, and any layer above it
                watch("dH", l, dH)
                dH_from_above, grads[f"W{l}"] = convolve_back(relu_back(dH))
            return grads

        return logits, backward
