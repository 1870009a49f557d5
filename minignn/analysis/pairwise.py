"""Measures of smoothness over pairs of nodes: QMS, MAD and MADGap.

Each is a mean over nodes u of u's mean distance to its partners. Up to 5,000 nodes every u counts.
Past that, u runs over a seeded sample, and each is still compared with all of its partners.
"""

import math
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from minignn.analysis.measures import BLOCK, as_rows, rescaled
from minignn.arrays import Dense, Indices, Matrix, Sparse
from minignn.entries import as_selection
from minignn.errors import InputError, require_count, unknown
from minignn.graph import add_loops, symmetrise

EXACT_PAIRS = 5_000**2
MAX_PAIRS = 10**9  # for qms_per_node, which cannot sample

Average = Literal["pairs", "nonzero"]
Hops = tuple[int, float]  # the fewest and the most; math.inf takes in unreachable nodes


class Estimate(float):
    """A float with a standard error, `se`, which is 0 if nothing was sampled."""

    se: float

    def __new__(cls, value: float, se: float = 0.0) -> "Estimate":
        estimate = super().__new__(cls, value)
        estimate.se = float(se)
        return estimate


def qms_per_node(H: Matrix, nodes: Indices | None = None) -> Dense:
    """For each u in `nodes`, the mean over v ≠ u of ½ ‖h_u / ‖h_u‖ - h_v / ‖h_v‖‖₂.

    H is (n, d), with a row for each node. By default `nodes` is all of them.
    """
    U = _unit_rows(as_rows(H))
    n = len(U)
    nodes = as_selection(nodes, n)
    if len(nodes) * n > MAX_PAIRS:
        raise InputError(
            f"QMS takes up to {MAX_PAIRS:,} pairs; measure at most {MAX_PAIRS // n:,} `nodes`"
        )
    sums = [np.sqrt(squares).sum(axis=1) for _, squares in _squared_distances(U, nodes)]
    return np.concatenate([[], *sums]) / (2 * (n - 1) or np.nan)


def qms(H: Matrix, *, sample: int | None = None, seed: int = 0) -> Estimate:
    """The mean of `qms_per_node`, from 0 (all rows point one way) to 1.

    H is (n, d), with a row for each node. `sample` nodes, drawn with `seed`, are compared with all
    the others; by default, every node of a graph of up to 5,000.
    """
    H = as_rows(H)
    return _estimate(len(H), qms_per_node(H, _sources(len(H), sample, seed)))


def mad(
    H: Matrix,
    A: Any = None,
    *,
    hops: Hops = (1, math.inf),
    average: Average = "pairs",
    sample: int | None = None,
    seed: int = 0,
) -> Estimate:
    """The mean cosine distance between nodes that are `hops` apart in A; by default, all pairs.

    average="nonzero" is the original code's: it leaves out the pairs at distance 0, so that
    99 equal rows and one other score 1.
    H, `sample` and `seed` are as in `qms`. `hops` is the fewest and the most, in the (n, n)
    adjacency matrix A.
    """
    if A is None and tuple(hops) != (1, math.inf):
        raise InputError("hops are counted in a graph; pass its adjacency matrix as A")
    return _mad(H, A, [hops], average, sample, seed)


def madgap(
    H: Matrix,
    A: Any,
    *,
    near: int = 3,
    remote: int = 8,
    average: Average = "pairs",
    sample: int | None = None,
    seed: int = 0,
) -> Estimate:
    """MAD at `remote` hops or more, minus MAD within `near`. NaN if either has no pair.

    The other arguments are as in `mad`.
    """
    require_count("near", near)
    require_count("remote", remote, least=near + 1)
    return _mad(H, A, [(remote, math.inf), (1, near)], average, sample, seed)


def _mad(
    H: Matrix, A: Any, ranges: list[Hops], average: Average, sample: int | None, seed: int
) -> Estimate:
    """MAD over the first range of hops, minus MAD over the second if there is one."""
    if average not in ("pairs", "nonzero"):
        raise unknown("average", average, ("pairs", "nonzero"))
    H = as_rows(H)
    A = sp.csr_array((len(H), len(H))) if A is None else symmetrise(A)
    U = _unit_rows(as_rows(H, A))
    # For unit rows, 1 - cos = ½ ‖u - v‖². Zero rows get an axis of their own: 1 from all others.
    U = np.column_stack([U, ~U.any(axis=1)])
    step = (add_loops(A) > 0).astype(np.float32)
    horizon = int(max(least - 1 if most == math.inf else most for least, most in ranges))

    blocks, any_pair = [], np.zeros(len(ranges), bool)
    for nodes, squares in _squared_distances(U, _sources(len(U), sample, seed)):
        apart = _hops(step, nodes, horizon)  # (b, n)
        chosen = np.array([(least <= apart) & (apart <= most) for least, most in ranges])
        any_pair |= chosen.any(axis=(1, 2))
        if average == "nonzero":
            chosen &= squares > 1e-28  # parallel rows differ by their rounding
        counts = chosen.sum(axis=2)  # (ranges, b)
        blocks.append((squares * chosen).sum(axis=2) / np.where(counts, 2 * counts, np.nan))
    means = np.hstack(blocks)  # NaN for a node that has no partner
    means[any_pair & np.isnan(means).all(axis=1)] = 0  # there were pairs, and all were at 0
    return _estimate(len(U), *means)


def _unit_rows(H: Dense) -> Dense:
    H = rescaled(H, axis=1)  # now a row's norm is 0, or at least 1
    return H / np.linalg.norm(H, axis=1, keepdims=True).clip(min=1)


def _squared_distances(U: Dense, nodes: Indices) -> Iterator[tuple[Indices, Dense]]:
    """Blocks of `nodes`, with the (b, n) squared distances from their rows to all rows."""
    lengths, size = np.einsum("ij,ij->i", U, U), max(BLOCK // len(U), 1)
    for start in range(0, len(nodes), size):
        block = nodes[start : start + size]
        squares = lengths[block, None] + lengths - 2 * U[block] @ U.T
        # That product is fast, but cancels when two rows nearly agree. Subtract those directly.
        close = np.flatnonzero((squares < 1e-6).any(axis=0))
        squares[:, close] = cdist(U[block], U[close], "sqeuclidean")
        yield block, squares


def _hops(step: Sparse, nodes: Indices, horizon: int) -> Dense:
    """(b, n) hops from each of `nodes`, or horizon + 1 if it is more. All search at once."""
    reached = np.zeros((step.shape[0], len(nodes)), bool)
    reached[nodes, np.arange(len(nodes))] = True
    hops = (~reached).astype(np.int32)
    for _ in range(horizon):
        reached = step @ reached > 0
        hops += ~reached
    return np.ascontiguousarray(hops.T)


def _sources(n: int, sample: int | None, seed: int) -> Indices:
    sample = max(EXACT_PAIRS // n, 100) if sample is None else sample
    require_count("sample", sample, least=2)
    return np.arange(n) if sample >= n else np.random.default_rng(seed).choice(n, sample, False)


def _estimate(n: int, plus: Dense, minus: Dense | None = None) -> Estimate:
    """mean(plus) - mean(minus), each without its NaNs, from a sample of the n nodes."""
    value, deviations = 0.0, np.zeros(len(plus))  # of each sampled node from the value
    for values in [plus] if minus is None else [plus, -minus]:
        if np.isnan(values).all():
            return Estimate(math.nan)
        value += np.nanmean(values)
        deviations += np.nan_to_num(values - np.nanmean(values)) / np.isfinite(values).mean()
    return Estimate(value, deviations.std(ddof=1) * math.sqrt(1 / len(plus) - 1 / n))
