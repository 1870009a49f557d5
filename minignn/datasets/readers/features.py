"""From the columns of a node table to features: choosing them and scaling them."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from minignn.arrays import Dense, Indices, Matrix
from minignn.datasets.limits import require_memory
from minignn.datasets.readers.labels import Targets
from minignn.datasets.readers.table import WHICH_MARK, Table, counts_rows, first
from minignn.datasets.recipe import Choices, Recipe
from minignn.datasets.words import MISSING, TWO_INTEGERS, decimal_mark, fold, is_number, listing
from minignn.errors import InputError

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
    unwanted = set(map(table.find, choices.ignore))
    # Test labels have no say in anything, not even in which columns copy the label.
    labels[targets.splits[0].test if targets.splits else []] = -1
    if choices.features is not None:
        wanted = sorted(set(map(table.find, choices.features)) - unwanted)
        if both := [table.name(j) for j in wanted if j in taken]:
            raise InputError(f"{both[0]} holds ids, labels or the split; it is no feature")
        return {name: values for j in wanted for name, values in _read(table, j).items()}
    chosen: Columns = {}
    ids = pd.to_numeric(table.frame.iloc[:, id_at], errors="coerce").to_numpy(float)
    ignored: dict[str, list[str]] = {}
    for j in sorted(set(range(table.width)) - taken - unwanted):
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
    if not (n_words := np.isinf(values).sum()):
        return {name: values}
    # A word among numbers is a slip, but yes and no beside maybe are text.
    is_words = n_words > np.isfinite(values).sum() or not re.search(r"\d", "".join(table.text(j)))
    return {name: _categories(table, j) if is_text and is_words else table.finite(j)}


def _categories(table: Table, j: int) -> pd.Categorical:
    codes, words = table.words(j)
    return pd.Categorical([None if w.casefold() in MISSING else fold(w) for w in words])[codes]


def _vectors(table: Table, j: int) -> Dense:
    """(k, n) if column j holds lists of k numbers, and otherwise (0, n)."""
    name, cells = table.name(j), pd.Series(table.frame.iloc[:, j].to_numpy(object)).dropna()
    cells = cells[[not isinstance(cell, str) or cell.casefold() not in MISSING for cell in cells]]
    # If every cell is like 1,2, only the file's decimal mark can tell what they are.
    if all(TWO_INTEGERS.fullmatch(str(x)) for x in cells) and decimal_mark(cells) == ",":
        if not table.layout.decimal:
            problem = f"{cells.iloc[0]!r} in {name} could be two numbers or a decimal"
            raise table.error(cells.index[0], f"{problem}; {WHICH_MARK}")
        cells = "[" + cells + "]" if table.layout.decimal == "." else cells
    is_list = [len(_entries(cell)) > 0 for cell in cells[:20] if not is_number(str(cell))]
    if 2 * sum(is_list) <= len(is_list):  # of the cells that are not single numbers, most are text
        return np.empty((0, len(table)))
    rows = list(map(_entries, cells))
    sizes = np.array(list(map(len, rows)))
    k = np.bincount(sizes[sizes > 0]).argmax()
    if (other := first(sizes != k)) is not None:
        remedy = f"correct it, or if it is a list of indices, give each a column or --ignore {name}"
        raise table.error(cells.index[other], f"{name} is not {k} numbers, as elsewhere; {remedy}")
    V = np.full((len(table), k), np.nan)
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
    seen = np.flatnonzero((labels >= 0) & ~np.isnan(values))
    value_of: dict[int, float] = {}
    if any(value_of.setdefault(labels[i], values[i]) != values[i] for i in seen):
        return None
    # The class alone fixes the value. Is that on too many nodes to be chance?
    counts = np.unique(values[seen], return_counts=True)[1]
    is_copy = len(seen) >= max(2 * len(value_of), 8) and len(seen) - counts.max() >= 3
    return "copies of the label" if is_copy else None


def plan_scaling(table: Table, columns: Columns, as_given: bool) -> Recipe:
    """The recipe for these columns: numbers, then categories. Each is judged by itself."""
    texts = {n: sorted(x.categories) for n, x in columns.items() if isinstance(x, pd.Categorical)}
    numbers = [name for name in columns if name not in texts]
    kinds = {"standardised": [], "of 0/1": [], "as given": [], "one-hot": list(texts)}
    mean, scale = [], []
    for name in numbers:
        x = columns[name][~np.isnan(columns[name])]
        if as_given:
            how, shift, spread = "as given", 0, 1
        elif ((x == 0) | (x == 1)).all():  # a rare 1, such as a word, stays sparse and small
            how, shift, spread = ("of 0/1", mu, 1) if (mu := x.mean()) >= 0.2 else ("of 0/1", 0, 4)
        else:  # a constant column has no spread to divide by, whatever rounding says
            how, shift, spread = "standardised", x.mean(), x.std() if x.min() < x.max() else 1
        kinds[how].append(name)
        mean.append(float(shift))
        scale.append(float(spread))
    table.notes += [f"features, {how}: {listing(names)}" for how, names in kinds.items() if names]
    width = None if table.names or not columns else table.width
    return Recipe(columns=[*numbers, *texts], mean=mean, scale=scale, categories=texts, width=width)


def scale_columns(table: Table, columns: Columns, recipe: Recipe) -> Matrix:
    """The features, as a sparse matrix if they are mostly zeros. A missing number becomes 0."""
    # Only models saved in formats 1 and 2 have columns with no mean. They are row-normalised.
    n, n_words = len(table), len(recipe.columns) - len(recipe.categories) - len(recipe.mean)
    means, scales = [0.0] * n_words + recipe.mean, [1.0] * n_words + recipe.scale
    pairs = [(name, value) for name, values in recipe.categories.items() for value in values]
    width = len(means) + len(pairs)
    require_memory(8 * width * n, f"{width:,} features", "choose fewer with --features")
    X = np.empty((width, n), np.float32)  # transposed, so that each feature is filled in one piece
    for k, (name, mean, scale) in enumerate(zip(recipe.columns, means, scales, strict=False)):
        X[k] = (columns[name] - mean) / scale
    for k, (name, value) in enumerate(pairs, len(means)):
        X[k] = columns[name] == value
    for name, values in recipe.categories.items():
        if new := sorted(set(pd.Categorical(columns[name]).categories) - set(values)):
            table.notes.append(f"new values of {name}, taken as missing: {listing(new)}")
    if (is_missing := np.isnan(X)).any():
        table.notes.append(f"missing numbers filled in: {is_missing.sum():,}")
        X[is_missing] = 0
    X[:n_words] /= np.maximum(abs(X[:n_words]).sum(axis=0), np.finfo(X.dtype).tiny)
    is_sparse = width > 20 and np.count_nonzero(X) < X.size / 10
    return sp.csr_array(X.T) if is_sparse else np.ascontiguousarray(X.T)
