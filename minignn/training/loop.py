"""The training loop: Adam steps, early stopping, and the best weights restored."""

import math
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from minignn.arrays import Params, Rng
from minignn.datasets import Dataset, Split
from minignn.engine import Adam
from minignn.errors import Diverged, InputError, require_count
from minignn.models import Model
from minignn.training.batches import Batch, batches
from minignn.training.memory import memory_needed, require_memory, reusing_memory
from minignn.training.scores import cross_entropy, score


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
    val_score: float
    test_score: float  # NaN if there are no test nodes


def fit(
    model: Model,
    data: Dataset,
    *,
    seed: int = 0,
    split: int = 0,
    epochs: int | None = None,
    patience: int | None = None,
    lr: float | None = None,
    dtype: DTypeLike = np.float32,
    threads: int = 1,
    progress: bool = True,
) -> Run:
    """Train on `data.splits[split]`. `epochs`, `patience` and `lr` default to the model's.

    Training stops once `patience` epochs pass with no better validation loss; or score, for
    multi-label data and for a model with `stop_on_score`. `threads` is BLAS's thread count. It
    changes the rounding, so it is fixed rather than detected; raise it for wide layers on a
    computer with many cores.
    """
    epochs = model.epochs if epochs is None else epochs
    patience = model.patience if patience is None else patience
    lr = model.lr if lr is None else lr
    for name, count in {"epochs": epochs, "patience": patience, "threads": threads}.items():
        require_count(name, count)
    require_count("seed", seed, least=0)
    if not 0 < lr < math.inf:
        raise InputError(f"lr must be above 0, not {lr}")
    nodes = _chosen_split(data, split)
    memory = memory_needed(model, data)
    require_memory(memory, "training this model", "use fewer layers or a smaller width")

    rng = np.random.default_rng(seed)
    params = model.init(data.n_features, data.n_classes, rng, dtype)
    train, val = batches(model, data, nodes.train, dtype), batches(model, data, nodes.val, dtype)
    steps = islice(_train(model, params, train, lr, rng), epochs)
    validate = partial(evaluate, model, val)
    # Validating beside the next step doubles the memory, and pays only if the arrays are large.
    entries = len(val[0].labels) * max(W.shape[-1] if W.ndim else 1 for W in params.values())
    results = (_side_by_side if entries > 3e4 and memory < 1.5e9 else _in_turn)(steps, validate)

    on_score = data.is_multilabel or getattr(model, "stop_on_score", False)
    history: list[Epoch] = []
    best, best_epoch, least = params, 0, math.inf
    bar = tqdm(total=epochs, unit="epoch", leave=False, disable=None if progress else True)
    with threadpool_limits(threads, user_api="blas"), reusing_memory(), closing(results), bar:
        for epoch, (params, result) in enumerate(results, 1):
            _require_finite(result, epoch, lr)
            history.append(result)
            error = -result.val_score if on_score else result.val_loss
            if error < least:
                best, best_epoch, least = params, epoch, error
            if epoch - best_epoch >= patience:
                break
            bar.set_postfix_str(f"validation {result.val_score:.1%}", refresh=False)
            bar.update()

        _, train_score = evaluate(model, train, best)
        del train, val, steps, validate
        _, test_score = evaluate(model, batches(model, data, nodes.test, dtype), best)
    val_score = history[best_epoch - 1].val_score
    return Run(model, best, history, seed, split, best_epoch, train_score, val_score, test_score)


Steps = Iterator[tuple[Params, float]]
Validate = Callable[[Params], tuple[float, float]]
Results = Generator[tuple[Params, Epoch], None, None]


def _train(
    model: Model, params: Params, graphs: list[Batch], lr: float, rng: np.random.Generator
) -> Steps:
    """For ever: take one Adam step on each graph, then yield the parameters and the mean loss."""
    adam = Adam(params, lr=lr, decay=model.decay)
    while True:
        losses = []
        for i in rng.permutation(len(graphs)):
            with np.errstate(all="ignore"):  # an overflow is reported through the loss
                loss, grads = loss_and_gradients(model, graphs[i], params, rng)
                params = adam.step(params, grads)
            losses.append(loss)
        yield params, sum(losses) / len(losses)


def loss_and_gradients(
    model: Model, batch: Batch, params: Params, rng: Rng
) -> tuple[float, Params]:
    """One forward pass and one backward pass."""
    logits, model_back = model.forward(params, batch.X, batch.operator(model, rng), rng)
    loss, loss_back = cross_entropy(logits, labels=batch.labels, nodes=batch.scored)
    return float(loss), model_back(loss_back())


def evaluate(model: Model, graphs: list[Batch], params: Params) -> tuple[float, float]:
    """The loss and the score over the scored nodes of all the graphs, with no dropout."""
    if not graphs:
        return math.nan, math.nan
    with np.errstate(all="ignore"):
        logits = np.concatenate([model.forward(params, g.X, g.P)[0][g.scored] for g in graphs])
        labels = np.concatenate([g.labels[g.scored] for g in graphs])
        loss, _ = cross_entropy(logits, labels=labels, nodes=np.arange(len(labels)))
    return float(loss), score(logits, labels)


def _in_turn(steps: Steps, validate: Validate) -> Results:
    for params, loss in steps:
        yield params, Epoch(loss, *validate(params))


def _side_by_side(steps: Steps, validate: Validate) -> Results:
    """The same results as `_in_turn`, with each epoch validated while the next one trains.

    Adam returns new arrays and validation draws nothing, so the two cannot interfere.
    """
    with ThreadPoolExecutor(1) as thread:
        step = next(steps, None)
        while step is not None:
            params, loss = step
            validation = thread.submit(validate, params)
            step = next(steps, None)
            yield params, Epoch(loss, *validation.result())


def _chosen_split(data: Dataset, split: int) -> Split:
    if not data.labelled.any():
        raise InputError(
            f"{data.name} has no labels to train on; give them with --nodes and --label"
        )
    if not data.splits:
        raise InputError(f"{data.name} has no split; make one with datasets.stratified_split")
    if split not in range(len(data.splits)):
        raise InputError(f"split must be from 0 to {len(data.splits) - 1}, not {split}")
    if not data.splits[split].val.size:
        raise InputError("the validation set is empty; early stopping needs some labelled nodes")
    return data.splits[split]


def _require_finite(result: Epoch, epoch: int, lr: float) -> None:
    if not math.isfinite(result.train_loss + result.val_loss):
        raise Diverged(
            f"the loss is not finite at epoch {epoch}; the learning rate ({lr:g}) may be too high, "
            "the features too large, or the model too deep"
        )
