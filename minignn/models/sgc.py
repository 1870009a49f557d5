"""Simple graph convolution (Wu et al. 2019): a GCN with its activations taken out."""

from dataclasses import dataclass

from minignn.arrays import Backward, Dense, Matrix, Params, Rng, Sparse
from minignn.engine import dense, propagate
from minignn.models.base import Base, Shapes, Watch, ignore


@dataclass(frozen=True, kw_only=True)
class SGC(Base):
    """logits = P^K X W, computed as P^K (X W). K is `layers`.

    Simple graph convolution classifies nodes as a GCN does, but with no activations, so all its
    layers' weights multiply out to one learned matrix, W.
    """

    dropout: float = 0.0
    weight_decay: float = 1.3e-5
    lr: float = 0.2
    epochs: int = 100

    @property
    def reach(self) -> int:
        return self.layers

    def shapes(self, n_features: int, n_classes: int) -> Shapes:
        return {"W": (n_features, n_classes)}

    def forward(
        self, params: Params, X: Matrix, P: Sparse, rng: Rng = None, *, watch: Watch = ignore
    ) -> tuple[Dense, Backward]:
        H, dense_back = dense(X, params["W"], rate=self.dropout, rng=rng, is_data=True)
        watch("H", 0, H)
        backs = {}
        for l in range(1, self.layers + 1):
            H, backs[l] = propagate(H, P=P)
            watch("H", l, H)

        def backward(dH: Dense) -> Params:
            for l, propagate_back in reversed(backs.items()):
                watch("dH", l, dH)
                dH = propagate_back(dH)
            watch("dH", 0, dH)
            _, dW = dense_back(dH)
            return {"W": dW}

        return H, backward
