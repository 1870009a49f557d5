"""From the columns of a node table to features: choosing them and scaling them."""

import re
from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from minignn.arrays import Dense, Indices, Matrix
from minignn.datasets.columns import Table, counts_rows
from minignn.datasets.dataset import row_normalise
from minignn.datasets.recipe import Recipe
from minignn.errors import InputError

MANY = 20  # this many columns of 0/1 are a bag of words

_BOOKKEEPING = re.compile(
    r"(?i:(^|[\W_])(id|idx|uuid|mask)$|^is_?(train|val|test)$|^id[\W_])|[a-z]I[dD]$"
    r"|(?i:^((node|user|item|row)id|index|key|row|fold|split|level_0|unnamed: \d+|)$)"
)


def choose_columns(
    table: Table, candidates: Sequence[int], ids: int | None, labels: Indices
) -> tuple[dict[int, Dense], list[str]]:
    """The numeric columns, without those that only number the nodes or repeat their `labels`."""
    chosen: dict[int, Dense] = {}
    ignored: dict[str, list[int]] = {}
    by_class = np.argsort(labels)[(labels < 0).sum() :]
    starts = np.flatnonzero(np.diff(labels[by_class], prepend=-1))
    for j in candidates:
        copies_ids = ids is not None and np.array_equal(table.cells[:, j], table.cells[:, ids])
        is_named = table.names and _BOOKKEEPING.search(table.names[j])
        values = table.numbers(j) if not is_named else None
        if is_named or values is not None and _numbers_nodes(values, copies_ids):
            reason = "ids or bookkeeping"
        elif values is None or np.isnan(values).all():
            reason = "not numbers"
        elif _follows_class(values[by_class], starts):
            reason = "copies of the label"
        else:
            chosen[j] = values
            continue
        ignored.setdefault(reason, []).append(j)
    notes = [f"node columns ignored as {why}: {table.listing(js)}" for why, js in ignored.items()]
    return chosen, notes


def _numbers_nodes(values: Dense, copies_ids: bool) -> bool:
    return counts_rows(np.sort(values)) or copies_ids and len(values) >= 10


def _follows_class(values: Dense, starts: Indices) -> bool:
    """Whether the class alone fixes the value, on too many nodes for that to be chance."""
    seen = values[~np.isnan(values)]
    if len(seen) < max(2 * len(starts), 8):
        return False
    if (np.fmin.reduceat(values, starts) < np.fmax.reduceat(values, starts)).any():
        return False
    return bool(len(seen) - np.unique(seen, return_counts=True)[1].max() >= 3)


def plan_scaling(
    table: Table, columns: dict[int, Dense], as_given: bool
) -> tuple[Recipe, list[int]]:
    """The recipe for these columns, and the order in which it takes them."""
    binary = [j for j, x in columns.items() if ((x == 0) | (x == 1) | np.isnan(x)).all()]
    binary = binary if len(binary) >= MANY and not as_given else []
    others = sorted(set(columns) - set(binary))
    for j in others:
        if np.isnan(columns[j]).all():
            raise InputError(f"{table.source}: {table.name(j)} is empty; leave that column out")
    # A constant column has no spread to divide by, whatever rounding says.
    constant = {j for j in others if np.nanmin(columns[j]) == np.nanmax(columns[j])}
    recipe = Recipe(
        columns=[table.name(j) for j in binary + others],
        mean=[0.0 if as_given else float(np.nanmean(columns[j])) for j in others],
        scale=[1.0 if as_given or j in constant else float(np.nanstd(columns[j])) for j in others],
        width=None if table.names else table.width,
    )
    return recipe, [table.find(name, by_position=False) for name in recipe.columns]


def scale_columns(columns: list[Dense], recipe: Recipe) -> Matrix:
    """The features. A missing number becomes 0, which after standardising is the column's mean."""
    X, words = np.array(columns).T, len(columns) - len(recipe.mean)
    X[:, words:] = (X[:, words:] - recipe.mean) / recipe.scale
    X[np.isnan(X)] = 0
    if not words:
        return X.astype(np.float32, order="C")
    blocks = [row_normalise(X[:, :words]), sp.csr_array(X[:, words:])]
    return sp.hstack(blocks, format="csr", dtype=np.float32)
