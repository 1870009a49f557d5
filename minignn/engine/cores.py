"""Share a large matrix product among the cores. A reader of the ops can skip this file.

BLAS can do that too, but its threads wait for each other, so one busy core slows them all. Here a
free thread takes the next block. The blocks depend on the shapes alone, and so does the rounding.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise
from typing import Any

import numpy as np

from minignn.arrays import Dense

BLOCK_WORK = 5e7  # the fewest multiplications that are worth handing over: about a millisecond
MOST_BLOCKS = 16

_map: ContextVar[Callable[..., Iterator[Dense]]] = ContextVar("map", default=map)


@contextmanager
def sharing_products(threads: int) -> Iterator[None]:
    """Within this block, that many threads work on each large product."""
    # A new thread would not inherit NumPy's settings for warnings.
    settings = np.geterr()
    with ThreadPoolExecutor(threads, initializer=lambda: np.seterr(**settings)) as pool:
        token = _map.set(pool.map if threads > 1 else map)
        try:
            yield
        finally:
            _map.reset(token)


def across_cores(*matrices: Any) -> tuple[Any, ...]:
    """The same matrices: node rows first, weights last. Large products of them use every core."""
    H, W = matrices[0], matrices[-1]
    if not isinstance(H, np.ndarray) or H.size * W.shape[-1] < 2 * BLOCK_WORK:
        return matrices
    return tuple(M.view(Shared) for M in matrices)


class Shared(np.ndarray):
    """A matrix whose `@` is `product_in_blocks`. So is its transpose's."""

    def __matmul__(self, B: Any) -> Any:
        return product_in_blocks(np.asarray(self), np.asarray(B))

    def __rmatmul__(self, A: Any) -> Any:
        return product_in_blocks(np.asarray(A), np.asarray(self))


def product_in_blocks(A: Dense, B: Dense) -> Dense:
    """A @ B, in blocks of the rows of A, or of its columns if it has far more of those."""
    (rows, inner), columns = A.shape, B.shape[1]
    count = 1  # a power of two, so that 2, 4 or 8 cores get equal shares
    while count < MOST_BLOCKS and rows * inner * columns >= 2 * count * BLOCK_WORK:
        count *= 2
    for_each = _map.get()

    if inner > rows * count:  # as in Hᵀ dZ: add up each block of nodes' small result
        parts = for_each(lambda part: A[:, part] @ B[part], _blocks(inner, count))
        return sum(parts, start=np.zeros((rows, columns), np.result_type(A, B)))
    C = np.empty((rows, columns), np.result_type(A, B))
    list(for_each(lambda part: np.matmul(A[part], B, out=C[part]), _blocks(rows, count)))
    return C


def _blocks(length: int, count: int) -> list[slice]:
    return [slice(*ends) for ends in pairwise(length * i // count for i in range(count + 1))]
