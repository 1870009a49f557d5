"""A multi-layer perceptron. It never looks at the graph, so it is the control."""

from dataclasses import dataclass

from minignn.arrays import Backward, Dense, Matrix, Params, Rng, Sparse
from minignn.engine import dense, identity, relu
from minignn.models.base import Base, Shapes, Watch, ignore, layer_sizes


@dataclass(frozen=True, kw_only=True)
class MLP(Base):
    """H ← σ(H W + b), with no σ on the last layer.

    A multi-layer perceptron classifies each node from its own features alone, and never reads P.
    The embedding H starts as X, and ends as the logits. Each layer learns weights W and a bias b.
    """

    hidden: int = 64

    @property
    def reach(self) -> int:
        return 0

    def shapes(self, n_features: int, n_classes: int) -> Shapes:
        shapes: Shapes = {}
        for l, (d, k) in layer_sizes(n_features, self.hidden, n_classes, self.layers).items():
            shapes[f"W{l}"], shapes[f"b{l}"] = (d, k), (k,)
        return shapes

    def forward(
        self, params: Params, X: Matrix, P: Sparse, rng: Rng = None, *, watch: Watch = ignore
    ) -> tuple[Dense, Backward]:
        H, backs = X, {}
        for l in range(1, self.layers + 1):
            W, b = params[f"W{l}"], params[f"b{l}"]
            Z, dense_back = dense(H, W, b, rate=self.dropout, rng=rng, is_data=l == 1)
            H, relu_back = relu(Z) if l < self.layers else identity(Z)
            backs[l] = dense_back, relu_back
            watch("H", l, H)

        def backward(dH: Dense) -> Params:
            grads = {}
            for l, (dense_back, relu_back) in reversed(backs.items()):
                watch("dH", l, dH)
                dH, grads[f"W{l}"], grads[f"b{l}"] = dense_back(relu_back(dH))
            return grads

        return H, backward
