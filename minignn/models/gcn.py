"""The graph convolutional network (Kipf and Welling 2017), at any depth."""

from dataclasses import dataclass

from minignn.arrays import Backward, Dense, Matrix, Params, Rng, Sparse
from minignn.engine import dense, identity, pair_norm, propagate, relu
from minignn.models.base import Base, Shapes, Watch, ignore, layer_sizes


def graph_convolution(
    H: Matrix,
    W: Dense,
    *,
    P: Sparse,
    steps: int = 1,
    rate: float = 0.0,
    rng: Rng = None,
    is_data: bool = False,
) -> tuple[Dense, Backward]:
    """Z = P^steps dropout(H) W. Multiplying by W first leaves P the narrower matrix."""
    S, dense_back = dense(H, W, rate=rate, rng=rng, is_data=is_data)  # (n, k)
    Z, propagate_back = propagate(S, P=P, steps=steps)  # (n, k)

    def backward(dZ: Dense) -> tuple[Dense | None, Dense]:
        dS = propagate_back(dZ)  # P.T dZ
        dH, dW = dense_back(dS)  # dS W.T and H.T dS
        return dH, dW

    return Z, backward


@dataclass(frozen=True, kw_only=True)
class GCN(Base):
    """H ← σ(P H W), with no σ on the last layer. `pair_norm` puts PairNorm before each σ."""

    hidden: int = 16
    pair_norm: bool = False
    epochs: int = 200

    @property
    def reach(self) -> int | None:
        return None if self.pair_norm else self.layers  # PairNorm's mean couples all nodes

    def shapes(self, n_features: int, n_classes: int) -> Shapes:
        sizes = layer_sizes(n_features, self.hidden, n_classes, self.layers)
        return {f"W{l}": size for l, size in sizes.items()}

    def decay(self, name: str) -> float:
        return self.weight_decay if name == "W1" else 0.0

    def convolve(self, l: int, H: Matrix, W: Dense, P: Sparse, rng: Rng) -> tuple[Dense, Backward]:
        """Layer l before its activation. ChebNet, FastGCN, GraphSAGE and ROPTV change this."""
        return graph_convolution(H, W, P=P, rate=self.dropout, rng=rng, is_data=l == 1)

    def forward(
        self, params: Params, X: Matrix, P: Sparse, rng: Rng = None, *, watch: Watch = ignore
    ) -> tuple[Dense, Backward]:
        H, backs = X, {}
        for l in range(1, self.layers + 1):
            is_hidden = l < self.layers
            Z, convolve_back = self.convolve(l, H, params[f"W{l}"], P, rng)
            Z, norm_back = pair_norm(Z) if is_hidden and self.pair_norm else identity(Z)
            H, relu_back = relu(Z) if is_hidden else identity(Z)
            backs[l] = convolve_back, norm_back, relu_back
            watch("H", l, H)

        def backward(dH: Dense) -> Params:
            grads = {}
            for l, (convolve_back, norm_back, relu_back) in reversed(backs.items()):
                watch("dH", l, dH)
                dZ = norm_back(relu_back(dH))
                dH, grads[f"W{l}"] = convolve_back(dZ)
            return grads

        return H, backward
