"""What JKNet and IncepGCN share: the settings in which DropEdge's authors depart from a GCN."""

from dataclasses import dataclass

import numpy as np

from minignn.arrays import Dense, Sparse
from minignn.engine import fan_out_uniform
from minignn.graph import propagation_matrix, random_walk_matrix
from minignn.models.base import Base, Shapes


@dataclass(frozen=True, kw_only=True)
class JumpingKnowledge(Base):
    """A model whose classifier reads GCN layers of every depth."""

    random_walk: bool = False  # propagate with D̃^-1 Ã instead of P
    drop_inputs: bool = True  # whether dropout applies to X too
    fan_out_start: bool = False  # start each W uniform in ±1 / sqrt(fan-out), and not as Glorot

    def normalise(self, A: Sparse) -> Sparse:
        return random_walk_matrix(A) if self.random_walk else propagation_matrix(A)

    def draw(self, name: str, shapes: Shapes, rng: np.random.Generator) -> Dense:
        """One starting weight matrix.

        Dropout at rate 0.8 multiplies the mean square of H by 5, and ReLU only halves it, so from
        Glorot's start it can grow with every layer. The other start has a third of the variance.
        """
        if not self.fan_out_start:
            return super().draw(name, shapes, rng)
        return fan_out_uniform(shapes[name], rng)
