"""What `fit` returns."""

from dataclasses import dataclass, field
from typing import NamedTuple

from minignn.arrays import Params
from minignn.models import Model


class Epoch(NamedTuple):
    """The loss of an epoch's steps, with dropout on, and how its new weights then validate."""

    train_loss: float
    val_loss: float
    val_score: float


@dataclass(frozen=True, eq=False)
class Run:
    """A trained model. The parameters and scores are those of `best_epoch`, counted from 1."""

    model: Model
    params: Params = field(repr=False)
    history: list[Epoch] = field(repr=False)
    seed: int
    split: int
    best_epoch: int
    train_score: float
    val_score: float  # NaN if there are no validation nodes
    test_score: float  # likewise
