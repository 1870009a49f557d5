"""What `fit` and the checker need of a model, and a base class with the usual answers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import DTypeLike

from minignn.arrays import Backward, Dense, Matrix, Params, Rng, Sparse
from minignn.engine import glorot_uniform
from minignn.entries import as_floats
from minignn.graph import drop_edges, propagation_matrix
from minignn.models.shared.settings import check_settings

Shapes = dict[str, tuple[int, ...]]

# watch("H", l, H) sees layer l's embedding, and watch("dH", l, dH) its gradient.
Watch = Callable[[str, int, Dense], None]


def ignore(kind: str, layer: int, value: Dense) -> None:
    """The watcher that does nothing."""


class Model(Protocol):
    """Any class with these members can be trained and checked.

    Four more are optional, with the defaults of `Base`: `drop_edge`, `reach`, `stop_on_score`
    and `balance_classes`.
    """

    @property
    def lr(self) -> float: ...
    @property
    def epochs(self) -> int: ...
    @property
    def patience(self) -> int: ...

    def init(
        self, n_features: int, n_classes: int, rng: np.random.Generator, dtype: DTypeLike = ...
    ) -> Params:
        """The starting parameters."""

    def operator(self, A: Sparse, rng: Rng = None) -> Sparse:
        """The matrix to propagate with; with a generator, the matrix for one training step."""

    def forward(
        self, params: Params, X: Matrix, P: Sparse, rng: Rng = None, *, watch: Watch = ignore
    ) -> tuple[Dense, Backward]:
        """`forward` returns the logits, and a function from their gradient to the parameters'.

        X holds the features, with a row for each node, and the logits are each node's scores for
        the classes. A number in a parameter's name gives its layer. A is the adjacency matrix: row
        i holds the edges on which node i receives from its neighbours.
        """

    def decay(self, name: str) -> float:
        """The L2 strength of a parameter."""


@dataclass(frozen=True, kw_only=True)
class Base:
    """The settings that all models share. A subclass adds `shapes` and `forward`."""

    layers: int = 2
    dropout: float = 0.5
    drop_edge: float = 0.0
    weight_decay: float = 5e-4
    lr: float = 0.01
    epochs: int = 500
    patience: int = 100
    stop_on_score: bool = False  # early stopping watches the validation score, not the loss
    balance_classes: bool = False  # every class weighs the same in the loss, however rare it is

    def __post_init__(self) -> None:
        check_settings(self)

    @property
    def reach(self) -> int | None:
        """How many hops an output depends on, or None if that is unbounded or unknown."""
        return None

    def shapes(self, n_features: int, n_classes: int) -> Shapes:
        """The name and shape of every parameter."""
        raise NotImplementedError(f"{type(self).__name__} must define shapes() or init()")

    def init(
        self,
        n_features: int,
        n_classes: int,
        rng: np.random.Generator,
        dtype: DTypeLike = np.float32,
    ) -> Params:
        shapes = self.shapes(n_features, n_classes)
        return {name: self.draw(name, shapes, rng).astype(dtype) for name in shapes}

    def draw(self, name: str, shapes: Shapes, rng: np.random.Generator) -> Dense:
        """One starting parameter: Glorot uniform for a matrix, zero for a bias."""
        shape = shapes[name]
        return glorot_uniform(shape, rng) if len(shape) == 2 else np.zeros(shape)

    def operator(self, A: Sparse, rng: Rng = None) -> Sparse:
        if rng is not None and self.drop_edge > 0:
            A = drop_edges(A, self.drop_edge, rng)
        return self.normalise(A)

    def normalise(self, A: Sparse) -> Sparse:
        """The operator of a graph whose edges, if any are to go, have been dropped already."""
        return propagation_matrix(A)

    def forward(
        self, params: Params, X: Matrix, P: Sparse, rng: Rng = None, *, watch: Watch = ignore
    ) -> tuple[Dense, Backward]:
        raise NotImplementedError(f"{type(self).__name__} must define forward()")

    def decay(self, name: str) -> float:
        return self.weight_decay

    def effective_weights(self, params: Params) -> Params:
        """The matrices that the layers multiply by, under their parameters' names."""
        return {name: as_floats(W) for name, W in params.items() if np.ndim(W) == 2}


def layer_sizes(first: int, hidden: int, last: int, layers: int) -> dict[int, tuple[int, int]]:
    """{l: (inputs, outputs)} for layers 1 to `layers` of a stack."""
    widths = [first, *[hidden] * (layers - 1), last]
    return {l: (widths[l - 1], widths[l]) for l in range(1, layers + 1)}
