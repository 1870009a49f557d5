"""Threads, the allocator and memory estimates. A student never needs to read this."""

import ctypes
import math
import platform
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from minignn.arrays import Params
from minignn.datasets import Dataset
from minignn.datasets.limits import require_memory as require_memory
from minignn.models import FastGCN, Model, is_stateless
from minignn.training.batches import Batch, evaluate, graphs
from minignn.training.results import Epoch

Steps = Iterator[tuple[Params, float]]  # each epoch's new parameters and its training loss
Validate = Callable[[Params], tuple[float, float]]  # gives the loss and the score
Validated = Generator[tuple[Params, Epoch], None, None]


@contextmanager
def validating(
    steps: Steps,
    model: Model,
    data: Dataset,
    val: list[Batch],
    epochs: int,
    threads: int,
    progress: bool,
) -> Iterator[Validated]:
    """The first `epochs` of the steps, each with its validation, under a progress bar.

    BLAS's thread count changes the rounding, so it is fixed rather than detected.
    """
    schedule = _side_by_side if _overlap_pays(model, data, val) else _in_turn
    results = schedule(_quietly(islice(steps, epochs)), partial(evaluate, model, val))
    bar = tqdm(total=epochs, unit="epoch", leave=False, disable=None if progress else True)

    def shown() -> Validated:
        for params, epoch in results:
            yield params, epoch
            bar.set_postfix_str(f"validation {epoch.val_score:.1%}", refresh=False)
            bar.update()

    with threadpool_limits(threads, user_api="blas"), reusing_memory(), closing(results), bar:
        yield shown()


def _in_turn(steps: Steps, validate: Validate) -> Validated:
    for params, loss in steps:
        yield params, Epoch(loss, *validate(params))


def _side_by_side(steps: Steps, validate: Validate) -> Validated:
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


def _quietly(steps: Steps) -> Steps:
    """Without NumPy's warnings, since `fit` reports an overflow when it sees the loss."""
    while True:
        with np.errstate(all="ignore"):
            step = next(steps, None)
        if step is None:
            return
        yield step


def _overlap_pays(model: Model, data: Dataset, val: list[Batch]) -> bool:
    """Whether to validate in a second thread. That doubles the memory, and suits large arrays."""
    if not val or not is_stateless(model):
        return False
    shapes = model.shapes(data.n_features, data.n_classes)  # type: ignore[attr-defined]
    width = max(shape[-1] for shape in shapes.values())
    entries = val[0].X.shape[0] * max(width, 32)  # SciPy's time for a narrower row is no less
    # FastGCN's step is mostly Python, which a second thread only holds up.
    enough = 2e5 if isinstance(model, FastGCN) else 3e4
    return bool(entries > enough) and memory_needed(model, data) < 1.5e9


def memory_needed(model: Model, data: Dataset) -> float:
    """Roughly, the bytes for the parameters and one pass; 0 if the model has no `shapes`."""
    try:
        shapes = model.shapes(data.n_features, data.n_classes)  # type: ignore[attr-defined]
    except (AttributeError, NotImplementedError):
        return 0.0
    weights = sum(math.prod(shape) for shape in shapes.values())
    widths = [shape[1] for shape in shapes.values() if len(shape) == 2]
    members, degrees = graphs(data), np.diff(data.adjacency.indptr)  # a step takes one graph
    nodes, entries = max(map(len, members)), max(int(degrees[m].sum()) + len(m) for m in members)
    inputs = data.features.size / data.n_nodes  # stored entries of a row
    readers = sum(len(shape) == 2 and shape[0] == data.n_features for shape in shapes.values())

    # Per weight: itself, its best and next values, its gradient and two moments. Per output of a
    # layer: one float32 and two boolean masks, kept for the backward pass. Then some temporaries,
    # and the features' copies for training, validation and each first layer's dropout.
    per_node = 6.0 * sum(widths) + 4 * 4 * max(widths, default=0) + (9 + 5 * readers) * inputs
    per_entry = 48.0  # of the operator and its slices
    if hasattr(model, "extra_bytes"):
        node_extra, entry_extra = model.extra_bytes(data.n_features, data.n_classes)
        per_node, per_entry = per_node + node_extra, per_entry + entry_extra
    return float(4.0 * 6 * weights + nodes * per_node + entries * per_entry)


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Within this block, glibc keeps freed memory for the next epoch.

    Otherwise it returns the activations to the system after every step and faults them in again,
    page by page. On leaving, the thresholds go to the values that glibc's own tuning ends at.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    trim_threshold, top_pad, mmap_threshold = -1, -2, -3  # from malloc.h
    libc.mallopt(mmap_threshold, 32 * 2**20)
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(top_pad, 128 * 2**20)
    try:
        yield
    finally:
        libc.mallopt(trim_threshold, 64 * 2**20)
        libc.mallopt(top_pad, 128 * 2**10)
        libc.malloc_trim(0)
