"""What `fit` refuses, each time with the reason and a remedy."""

import math

from minignn.datasets import Dataset
from minignn.errors import Diverged, InputError, require_count
from minignn.models import Model
from minignn.training.resources import memory_needed, require_memory


def require_trainable(
    model: Model, data: Dataset, seed: int, split: int, lr: float, **counts: int | None
) -> None:
    """Refuse bad arguments, and work too large for the memory, before anything is computed."""
    for name, count in counts.items():
        if count is not None:
            require_count(name, count)
    require_count("seed", seed, least=0)
    if not 0 < lr < math.inf:
        raise InputError(f"lr must be above 0, not {lr}")
    if not data.labelled.any():
        raise InputError(
            f"{data.name} has no labels to train on; give them with --nodes and --label"
        )
    if not data.splits:
        raise InputError(f"{data.name} has no split; make one with datasets.stratified_split")
    if split not in range(len(data.splits)):
        raise InputError(f"split must be from 0 to {len(data.splits) - 1}, not {split}")
    if data.is_multilabel and getattr(model, "balance_classes", False):
        raise InputError("balance_classes needs one class for each node, and these have several")
    needed = memory_needed(model, data)
    require_memory(needed, "training this model", "use fewer layers or a smaller width")


def require_finite(loss: float, epoch: int, lr: float) -> None:
    """Training that has overflowed ends in an error, never in a score."""
    if not math.isfinite(loss):
        raise Diverged(
            f"the loss is not finite at epoch {epoch}; the learning rate ({lr:g}) may be too "
            "high, the features too large, or the model too deep"
        )
