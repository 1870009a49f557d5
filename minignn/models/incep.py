"""IncepGCN (Rong et al. 2020): one GCN of each depth."""

from dataclasses import dataclass

from minignn.errors import InputError
from minignn.models.branches import Branch, Branched

MAX_LAYERS = 256  # K branches hold K (K + 1) / 2 layers


@dataclass(frozen=True, kw_only=True)
class IncepGCN(Branched):
    """GCNs of depth 1 to K side by side, concatenated and classified. K is `layers`."""

    layers: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.layers > MAX_LAYERS:
            raise InputError(f"IncepGCN takes up to {MAX_LAYERS} layers, not {self.layers}")

    def branches(self, n_classes: int) -> list[Branch]:
        return [
            Branch(depth=depth, power=1, outputs=self.hidden, ends_in_relu=True)
            for depth in range(1, self.layers + 1)
        ]
