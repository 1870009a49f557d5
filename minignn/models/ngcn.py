"""N-GCN (Abu-El-Haija et al. 2019): one GCN on each power of P."""

from dataclasses import dataclass

from minignn.models.branches import Branch, Branched


@dataclass(frozen=True, kw_only=True)
class NGCN(Branched):
    """`copies` GCNs on each of P^0 to P^order, their outputs concatenated and classified."""

    hidden: int = 16
    order: int = 5
    copies: int = 4
    weight_decay: float = 1e-5

    def branches(self, n_classes: int) -> list[Branch]:
        return [
            Branch(depth=self.layers, power=power, outputs=n_classes, ends_in_relu=False)
            for power in range(self.order + 1)
            for _ in range(self.copies)
        ]
