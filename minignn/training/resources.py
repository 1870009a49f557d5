"""Threads, the allocator and memory estimates. None of it changes what is computed."""

import ctypes
import math
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import numpy as np
from threadpoolctl import ThreadpoolController

from minignn.datasets import Dataset
from minignn.datasets.limits import require_memory as require_memory
from minignn.engine.cores import sharing_products
from minignn.engine.iteration import MEMORY
from minignn.models import DAGNN, GAT, CheckpointedGCNII, Implicit, Model, is_stateless
from minignn.training.batches import Batch, graphs


@contextmanager
def training_resources(threads: int | None) -> Iterator[None]:
    """Threads, memory that is reused, and no warning of an overflow, which `fit` reports.

    BLAS's thread count changes the rounding, so it is 1 unless `threads` says otherwise. With no
    `threads`, the ops share their large products among the cores themselves.
    """
    blas = _thread_pools(len(sys.modules)).limit(limits=threads or 1, user_api="blas")
    cores = 1 if threads else os.cpu_count() or 1
    with blas, reusing_memory(), np.errstate(all="ignore"), sharing_products(cores):
        yield


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    """Finding them takes longer than a tiny training, so look again only after a new import."""
    return ThreadpoolController()


def second_thread_pays(model: Model, data: Dataset, val: list[Batch], seconds: float) -> bool:
    """Whether to validate in a second thread, given the `seconds` that one validation took.

    That doubles the memory. Handing over takes time, and on small arrays the two threads mostly
    wait for Python's lock.
    """
    if seconds < 5e-4 or not val or not is_stateless(model):
        return False
    shapes = model.shapes(data.n_features, data.n_classes)  # type: ignore[attr-defined]
    width = max(shape[-1] for shape in shapes.values())
    entries = val[0].X.shape[0] * max(width, 32)  # SciPy's time for a narrower row is no less
    return bool(entries > 3e4) and memory_needed(model, data) < 1.5e9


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
    if isinstance(model, DAGNN):  # each step keeps its Z and its scores
        per_node += 6.0 * data.n_classes * model.layers
    if isinstance(model, GAT):  # in each layer and head: a slope, the attention twice and a mask
        per_entry += model.heads * (13.0 * model.layers + 12)
    if isinstance(model, Implicit):  # the solver's latest steps and their residuals
        per_node += 4.0 * model.hidden * 2 * MEMORY
    if isinstance(model, CheckpointedGCNII):  # each block's input, and the layers of one block
        forgotten = 6.0 * max(model.layers - model.block, 0)
        per_node += model.hidden * (4.0 * model.layers / model.block - forgotten)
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
