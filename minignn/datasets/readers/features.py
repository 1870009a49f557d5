"""From the columns of a node table to features: choosing them and scaling them."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from minignn.arrays import Dense, Indices, Matrix
from minignn.datasets.limits import require_memory
from minignn.datasets.readers.labels import Targets
from minignn.datasets.readers.table import Table, counts_rows
from minignn.datasets.recipe import Choices, Recipe
from minignn.datasets.words import MISSING, fold, is_number, listing
from minignn.errors import InputError

MANY = 20  # this many columns of 0/1 are a bag of words
FEW = 20  # a column of text with up to this many values is one-hot

_BOOKKEEPING = re.compile(
    r"(?i:(^|[\W_])(id|idx|uuid|mask)$|^is_?(train|val|test)$|^id[\W_])|[a-z]I[dD]$"
    r"|(?i:^((node|user|item|row)id|index|key|row|fold|split|level_0|unnamed: \d+|)$)"
)
_VECTOR = re.compile(r"^\[|^\(.*,|[,;|].*[,;|]|\.\d* .*\.")  # [1 2], (1, 2), 1,2,3 or 0.1 0.2

Columns = dict[str, Dense | pd.Categorical]  # by name; x[k] is an entry of the vector x


def choose_columns(table: Table, id_at: int, targets: Targets, choices: Choices) -> Columns:
    """The columns that were asked for, or else those that say something about a node."""
    taken, labels = {id_at, *targets.columns}, targets.labels[: len(table)].copy()
    # Test labels have no say in anything, not even in which columns copy the label.
    labels[targets.splits[0].test if targets.splits else []] = -1
    if choices.features is not None:
        wanted = sorted(map(table.find, choices.features))
        for j in taken.intersection(wanted):
            raise InputError(f"{table.name(j)} holds ids, labels or the split; it is no feature")
        return {name: values for j in wanted for name, values in _read(table, j).items()}
    chosen: Columns = {}
    ids = pd.to_numeric(table.column(id_at), errors="coerce").to_numpy(float)
    ignored: dict[str, list[str]] = {}
    for j in (j for j in range(table.width) if j not in taken):
        if table.name(j) in table.drawing or table.names and _BOOKKEEPING.search(table.names[j]):
            ignored.setdefault("ids or bookkeeping", []).append(table.name(j))
            continue
        columns = _read(table, j)
        if reason := table.name(j) in columns and _why_not(columns[table.name(j)], ids, labels):
            ignored.setdefault(reason, []).append(table.name(j))
        else:
            table.find(table.name(j))  # refuses two columns of one name
            chosen |= columns
    table.notes += [f"node columns ignored as {why}: {listing(ignored[why])}" for why in ignored]
    return chosen


def columns_like(table: Table, recipe: Recipe) -> Columns:
    """The columns that a model was trained on."""
    sources = (n if n.casefold() in table.places else n.rsplit("[", 1)[0] for n in recipe.columns)
    sizes = Counter(sources)
    places = {name: table.find(name, by_position=False) for name in sizes}
    if recipe.width and table.width not in (recipe.width, max(places.values()) + 1):
        problem = f"the model was trained on {recipe.width} columns with no header"
        raise InputError(f"{table.source}: {problem}; give the same columns in the same order")
    columns: Columns = {}
    for name, j in places.items():
        if name in recipe.columns:
            columns[name] = _categories(table, j) if name in recipe.categories else table.finite(j)
        elif len(entries := _vectors(table, j)) == sizes[name]:
            columns |= {f"{name}[{k}]": entry for k, entry in enumerate(entries)}
        else:
            raise InputError(f"{table.source}: the model takes {sizes[name]} numbers in {name}")
    return columns


def _read(table: Table, j: int) -> Columns:
    """Column j as the entries of a vector, as numbers if most cells are, or else as categories."""
    name, is_text = table.name(j), table.is_text[j]
    if is_text and len(entries := _vectors(table, j)):
        return {f"{name}[{k}]": entry for k, entry in enumerate(entries)}
    values = table.numbers(j)
    n_words = np.isinf(values).sum()
    if not n_words:
        return {name: values}
    # A word among numbers is a slip, but yes and no beside maybe are text.
    is_words = n_words > np.isfinite(values).sum() or not re.search(r"\d", "".join(table.text(j)))
    return {name: _categories(table, j) if is_text and is_words else table.finite(j)}


def _categories(table: Table, j: int) -> pd.Categorical:
    codes, words = table.words(j)
    places, values = pd.factorize(
        pd.Series(None if w.casefold() in MISSING else fold(w) for w in words)
    )
    return pd.Categorical.from_codes(places[codes], values)


def _vectors(table: Table, j: int) -> Dense:
    """(k, n) if most cells of column j are lists of k numbers, and otherwise (0, n)."""
    cells = table.column(j).reset_index(drop=True).dropna()
    cells = cells[[not isinstance(cell, str) or cell.casefold() not in MISSING for cell in cells]]
    rows = list(map(_entries, cells)) if any(map(len, map(_entries, cells[:10]))) else [()]
    sizes = np.array(list(map(len, rows)))
    k = np.bincount(sizes).argmax()
    V = np.full((len(table), k if (sizes == k).mean() > 0.5 else 0), np.nan)
    if V.size:
        for row in cells.index[sizes != k][:1]:
            raise table.error(row, f"{table.name(j)} is not {k} numbers, as elsewhere; correct it")
        V[cells.index] = rows
    return V.T


def _entries(cell: Any) -> Dense:
    """The finite or missing numbers that a cell lists, if it is a list."""
    if isinstance(cell, str) and _VECTOR.search(cell) and not is_number(cell):
        cell = re.sub(r"[][(),;|]", " ", cell).split()
    try:
        entries = np.asarray(cell if np.ndim(cell) else [], float).ravel()
    except (TypeError, ValueError):
        return np.empty(0)
    return entries[~np.isinf(entries)]


def _why_not(values: Dense | pd.Categorical, ids: Dense, labels: Indices) -> str | None:
    """Why a column that was not asked for is no feature, if it is not."""
    if isinstance(values, pd.Categorical):
        if not 1 < len(values.categories) <= min(FEW, values.notna().sum() / 2):
            return "text with one value or many"
        values = np.where(values.codes < 0, np.nan, values.codes)
    elif np.isnan(values).all():
        return "empty"
    elif np.ptp(values) >= 9 and (counts_rows(np.sort(values)) or np.array_equal(values, ids)):
        return "ids or bookkeeping"
    for rows in (slice(100), slice(None)):  # the first rows clear most columns
        is_seen = (labels[rows] >= 0) & ~np.isnan(values[rows])
        classes, seen = labels[rows][is_seen], values[rows][is_seen]
        of_class = np.zeros(classes.max(initial=0) + 1)
        of_class[classes] = seen
        if (of_class[classes] != seen).any():
            return None
    # The class alone fixes the value. Is that on too many nodes to be chance?
    counts = np.unique(seen, return_counts=True)[1]
    is_copy = len(seen) >= max(2 * len(set(classes)), 8) and len(seen) - counts.max() >= 3
    return "copies of the label" if is_copy else None


def plan_scaling(table: Table, columns: Columns, as_given: bool) -> Recipe:
    """The recipe for these columns: a bag of words first, then other numbers, then categories."""
    texts = {n: sorted(x.categories) for n, x in columns.items() if isinstance(x, pd.Categorical)}
    numbers = {name: x for name, x in columns.items() if name not in texts}
    words = [name for name, x in numbers.items() if ((x == 0) | (x == 1) | np.isnan(x)).all()]
    words = words if len(words) >= MANY and not as_given else []
    others, mean, scale = [name for name in numbers if name not in words], [], []
    for name in others:
        x = numbers[name][~np.isnan(numbers[name])]
        if not x.size:
            raise InputError(f"{table.source}: {name} is empty; leave that column out")
        mean.append(0.0 if as_given else float(x.mean()))
        # A constant column has no spread to divide by, whatever rounding says.
        scale.append(1.0 if as_given or x.min() == x.max() else float(x.std()))
    kinds = {"row-normalised": words, "as given" if as_given else "standardised": others}
    kinds["one-hot"] = list(texts)
    table.notes += [f"features, {how}: {listing(names)}" for how, names in kinds.items() if names]
    names, width = [*words, *others, *texts], None if table.names or not columns else table.width
    return Recipe(columns=names, mean=mean, scale=scale, categories=texts, width=width)


def scale_columns(table: Table, columns: Columns, recipe: Recipe) -> Matrix:
    """The features: sparse if there is a bag of words, whose rows then sum to 1."""
    n, n_words = len(table), len(recipe.columns) - len(recipe.categories) - len(recipe.mean)
    width = n_words + len(recipe.mean) + sum(map(len, recipe.categories.values()))
    require_memory(8 * width * n, f"{width:,} features", "choose fewer with --features")
    features = _each_feature(table, columns, recipe, n_words)
    if not n_words:
        return np.ascontiguousarray(np.fromiter(features, (np.float32, n), width).T)
    rows, values = [], []
    for x in features:
        rows.append(np.flatnonzero(x != 0).astype(np.int32))
        values.append(x[rows[-1]].astype(np.float32))
    starts = np.cumsum([0, *map(len, rows)], dtype=sp.get_index_dtype(maxval=n * width))
    return sp.csc_array((np.concatenate(values), np.concatenate(rows), starts), (n, width)).tocsr()


def _each_feature(table: Table, columns: Columns, recipe: Recipe, n_words: int) -> Iterator[Dense]:
    """A missing number becomes 0, which after standardising is the column's mean."""
    numbers = [columns[name] for name in recipe.columns if name not in recipe.categories]
    if gaps := sum(np.count_nonzero(np.isnan(x)) for x in numbers):
        table.notes.append(f"missing numbers filled in: {gaps:,}")
    norms = sum(np.fmax(abs(x), 0) for x in numbers[:n_words])
    means = [0.0] * n_words + recipe.mean
    scales = [np.where(norms > 0, norms, 1)] * n_words + recipe.scale
    for x, mean, scale in zip(numbers, means, scales, strict=True):
        yield np.where(np.isnan(x), 0, (x - mean) / scale)
    for name, values in recipe.categories.items():
        found = pd.Categorical(columns[name])
        if new := list(found.categories.difference(values)):
            table.notes.append(f"new values of {name}, taken as missing: {listing(new)}")
        yield from (found == value for value in values)
