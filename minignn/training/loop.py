"""The training loop: forward, loss, backward, step; then validate, and keep the best."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from minignn.arrays import Params, Rng
from minignn.datasets import Dataset
from minignn.engine import Adam
from minignn.models import Model
from minignn.training.batches import Batch, batches, evaluate
from minignn.training.checks import require_finite, require_trainable
from minignn.training.objectives import loss_function
from minignn.training.resources import training_resources
from minignn.training.results import Epoch, Run
from minignn.training.validation import Validation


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
    threads: int | None = None,
    progress: bool = True,
    on_epoch: Callable[[Params, Epoch], object] | None = None,
) -> Run:
    """Train on `data.splits[split]`. `epochs`, `patience` and `lr` default to the model's.

    Training stops once `patience` epochs pass with no better validation. With no validation nodes
    it runs for all the epochs. `on_epoch(params, epoch)` is called after each one. Wide layers
    use every core, unless `threads` gives BLAS's thread count.
    """
    epochs = model.epochs if epochs is None else epochs
    patience = model.patience if patience is None else patience
    lr = model.lr if lr is None else lr
    require_trainable(
        model, data, seed, split, lr, epochs=epochs, patience=patience, threads=threads
    )

    rng, nodes = np.random.default_rng(seed), data.splits[split]
    params = model.init(data.n_features, data.n_classes, rng, dtype)
    adam = Adam(params, lr=lr, decay=model.decay)
    # Each of these is a list of graphs. Most data sets are one graph, and PPI is 24.
    train, val, test = batches(model, data, [nodes.train, nodes.val, nodes.test], dtype)
    validation = Validation(model, data, val, patience=patience, lr=lr, on_epoch=on_epoch)

    with training_resources(threads), validation.running(epochs, progress):
        for _ in range(epochs):
            losses = []
            for i in rng.permutation(len(train)):
                loss, grads = loss_and_gradients(model, train[i], params, rng)
                params = adam.step(params, grads)
                losses.append(loss)
            # This keeps the weights with the lowest validation loss so far.
            validation.validate(params, train_loss=sum(losses) / len(losses))
            if validation.out_of_patience:
                break

        best, best_epoch, history = validation.result()
        train_loss, train_score = evaluate(model, train, best)
        _, test_score = evaluate(model, test, best)

    require_finite(train_loss, best_epoch, lr)
    val_score = history[best_epoch - 1].val_score
    return Run(model, best, history, seed, split, best_epoch, train_score, val_score, test_score)


def loss_and_gradients(
    model: Model, batch: Batch, params: Params, rng: Rng
) -> tuple[float, Params]:
    """Forward, loss, backward."""
    P = batch.operator(model, rng)  # after DropEdge, if the model uses it
    # The loss reads only the nodes `scored`. `options` is {}, or names those rows for a model
    # that can compute them alone.
    logits, model_back = model.forward(params, batch.X, P, rng, **batch.options)
    loss, loss_back = loss_function(model)(logits, labels=batch.labels, nodes=batch.scored)
    dlogits = loss_back()
    grads = model_back(dlogits)
    return float(loss), grads
