"""The memory that training needs: estimating it, refusing too much, and holding on to it."""

import ctypes
import math
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from minignn.datasets import Dataset
from minignn.datasets.limits import require_memory as require_memory
from minignn.models import DAGNN, GAT, Model
from minignn.training.batches import graphs


def memory_needed(model: Model, data: Dataset) -> float:
    """Roughly, the bytes for the parameters and one pass; 0 if the model has no `shapes`."""
    try:
        shapes = model.shapes(data.n_features, data.n_classes)  # type: ignore[attr-defined]
    except (AttributeError, NotImplementedError):
        return 0.0
    weights = sum(math.prod(shape) for shape in shapes.values())
    widths = [shape[1] for shape in shapes.values() if len(shape) == 2]
    if isinstance(model, DAGNN):  # its steps have no weights, but each keeps its scores
        widths += [data.n_classes] * model.layers
    members, degrees = graphs(data), np.diff(data.adjacency.indptr)
    nodes, entries = max(map(len, members)), max(int(degrees[m].sum()) + len(m) for m in members)
    inputs = data.features.size / data.n_nodes  # stored entries of a row
    readers = sum(len(shape) == 2 and shape[0] == data.n_features for shape in shapes.values())

    # Per weight: itself, its best and next values, its gradient and two moments. Per output of a
    # layer: one float32 and two boolean masks, kept for the backward pass. Then some temporaries,
    # and the features' copies for training, validation and each first layer's dropout.
    per_node = 6.0 * sum(widths) + 4 * 4 * max(widths, default=0) + (9 + 5 * readers) * inputs
    per_entry = 48.0  # of the operator and its slices
    if isinstance(model, GAT):  # attention is kept for every edge, and gathers both of its ends
        per_entry += model.heads * (14 * model.layers + 8 * model.hidden)
    return 4.0 * 6 * weights + nodes * per_node + entries * per_entry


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
