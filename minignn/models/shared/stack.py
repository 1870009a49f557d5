"""A stack of layers for ChebNet, GraphSAGE and FastGCN, which differ only in their convolution."""

from dataclasses import dataclass

from minignn.arrays import Backward, Dense, Matrix, Params, Rng, Sparse
from minignn.models.base import Base, Shapes, Watch, ignore, layer_sizes
from minignn.models.gcn import activate


@dataclass(frozen=True, kw_only=True)
class Stack(Base):
    """Run the layers in turn. Each is the model's own convolution and then σ, but for the last,
    which has no σ.
    """

    hidden: int = 16
    pair_norm: bool = False
    epochs: int = 200

    def convolve(self, l: int, H: Matrix, W: Dense, P: Sparse, rng: Rng) -> tuple[Dense, Backward]:
        """Layer l before its activation. A subclass writes this."""
        raise NotImplementedError

    @property
    def blocks(self) -> int:
        """How many weight matrices stand side by side in each layer's W."""
        return 1

    def shapes(self, n_features: int, n_classes: int) -> Shapes:
        sizes = layer_sizes(n_features, self.hidden, n_classes, self.layers)
        return {f"W{l}": (d, self.blocks * k) for l, (d, k) in sizes.items()}

    def decay(self, name: str) -> float:
        return self.weight_decay if name == "W1" else 0.0

    def forward(
        self, params: Params, X: Matrix, P: Sparse, rng: Rng = None, *, watch: Watch = ignore
    ) -> tuple[Dense, Backward]:
        H, backs = X, {}
        for l in range(1, self.layers + 1):
            Z, convolve_back = self.convolve(l, H, params[f"W{l}"], P, rng)
            H, activate_back = activate(Z, is_last=l == self.layers, normalise=self.pair_norm)
            backs[l] = convolve_back, activate_back
            watch("H", l, H)

        def backward(dH: Dense) -> Params:
            grads = {}
            for l, (convolve_back, activate_back) in reversed(backs.items()):
                watch("dH", l, dH)
                dH, grads[f"W{l}"] = convolve_back(activate_back(dH))
            return grads

        return H, backward
