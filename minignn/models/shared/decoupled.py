"""What PPNP, APPNP and DAGNN share: predict from the features first, propagate afterwards."""

from dataclasses import dataclass
from functools import cached_property

from minignn.models.base import Base, Shapes
from minignn.models.mlp import MLP


@dataclass(frozen=True, kw_only=True)
class Decoupled(Base):
    """A model that propagates f(X), where f is a two-layer MLP."""

    hidden: int = 64
    weight_decay: float = 5e-3
    epochs: int = 1000

    @cached_property
    def f(self) -> MLP:
        return MLP(layers=2, hidden=self.hidden, dropout=self.dropout)

    def shapes(self, n_features: int, n_classes: int) -> Shapes:
        return self.f.shapes(n_features, n_classes)

    def decay(self, name: str) -> float:
        return self.weight_decay if name == "W1" else 0.0
