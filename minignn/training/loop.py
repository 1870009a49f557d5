"""The training loop: forward, loss, backward, step; then validate, and keep the best."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import DTypeLike

from minignn.arrays import Params, Rng
from minignn.datasets import Dataset
from minignn.engine import Adam
from minignn.models import Model
from minignn.training.batches import Batch, batches, evaluate
from minignn.training.checks import require_finite, require_trainable
from minignn.training.objectives import loss_function, stopping_error
from minignn.training.resources import validating
from minignn.training.results import Epoch, Run


def loss_and_gradients(
    model: Model, graph: Batch, params: Params, rng: Rng
) -> tuple[float, Params]:
    """One forward pass and one backward pass."""
    P = graph.operator(model, rng)  # after DropEdge, if the model uses it
    # The loss reads only the nodes `scored`. The options let a model compute those rows alone.
    logits, model_back = model.forward(params, graph.X, P, rng, **graph.options)
    loss, loss_back = loss_function(model)(logits, labels=graph.labels, nodes=graph.scored)
    return float(loss), model_back(loss_back())


def descend(
    model: Model, params: Params, train: list[Batch], lr: float, rng: np.random.Generator
) -> Iterator[tuple[Params, float]]:
    """In each epoch, take an Adam step on every training graph. Yield the parameters and loss."""
    adam = Adam(params, lr=lr, decay=model.decay)
    while True:
        losses = []
        for i in rng.permutation(len(train)):
            loss, grads = loss_and_gradients(model, train[i], params, rng)
            params = adam.step(params, grads)
            losses.append(loss)
        yield params, sum(losses) / len(losses)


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
    on_epoch: Callable[[Params, Epoch], object] | None = None,
) -> Run:
    """Train on `data.splits[split]`. `epochs`, `patience` and `lr` default to the model's.

    Training stops once `patience` epochs pass with no better validation. With no validation nodes
    it runs for all the epochs. `on_epoch(params, epoch)` is called after each one. `threads` is
    BLAS's thread count; raise it for wide layers on a computer with many cores.
    """
    epochs = model.epochs if epochs is None else epochs
    patience = model.patience if patience is None else patience
    lr = model.lr if lr is None else lr
    require_trainable(
        model, data, seed, split, lr, epochs=epochs, patience=patience, threads=threads
    )

    rng, nodes = np.random.default_rng(seed), data.splits[split]
    params = model.init(data.n_features, data.n_classes, rng, dtype)
    train, val, test = batches(model, data, [nodes.train, nodes.val, nodes.test], dtype)
    steps = descend(model, params, train, lr, rng)

    history: list[Epoch] = []
    best, best_epoch, least_error = params, 0, math.inf
    # Each turn takes one epoch from `steps`, and scores its weights on the nodes `val`.
    with validating(steps, model, data, val, epochs, threads, progress) as validated:
        for params, epoch in validated:
            history.append(epoch)
            require_finite(epoch.train_loss + (epoch.val_loss if val else 0), len(history), lr)
            if on_epoch:
                on_epoch(params, epoch)
            error = stopping_error(model, data, epoch)
            if error < least_error or not val:
                best, best_epoch, least_error = params, len(history), error
            if len(history) - best_epoch >= patience:
                break
        train_loss, train_score = evaluate(model, train, best)
        _, test_score = evaluate(model, test, best)

    require_finite(train_loss, best_epoch, lr)
    val_score = history[best_epoch - 1].val_score
    return Run(model, best, history, seed, split, best_epoch, train_score, val_score, test_score)
