"""Put edges and a node table together as a Dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from minignn.arrays import Dense, Indices, Matrix
from minignn.datasets.columns import TEXT, Column, Table
from minignn.datasets.dataset import Dataset
from minignn.datasets.edges import Edges
from minignn.datasets.features import choose_columns, plan_scaling, scale_columns
from minignn.datasets.labels import read_labels, read_split, split_columns
from minignn.datasets.nodes import id_column, join, settle_header
from minignn.datasets.per_node import identity_features
from minignn.datasets.recipe import Recipe
from minignn.datasets.splits import Split, stratified_split
from minignn.errors import InputError


@dataclass(frozen=True)
class Choices:
    """What the user has said about a graph. `load` explains each."""

    label: Column | None = None
    features: Sequence[Column] | None = None
    split: Column | None = None
    weights: Column | None = None
    directed: bool = False
    like: Recipe | None = None


def assemble(
    name: str, edges: Edges, table: Table | None, choices: Choices, *, as_given: bool = False
) -> Dataset:
    """Nodes come in the table's order. With no table, numbers are sorted and names are not."""
    like = choices.like
    if like and not like.columns and (like.ready_made or not like.nodes):
        raise InputError(f"the model takes ready-made features, which {name} lacks; use an .npz")
    if not edges.ids:
        raise InputError(f"{name} has no nodes; check that it is the right file")
    if table is None:
        if choices.label is not None or choices.features or choices.split or like and like.columns:
            raise InputError(f"{name} has only edges; give the nodes' columns with --nodes FILE")
        id_at, (table, place) = 0, _ids_alone(name, edges.ids)
    else:
        linked = set(edges.ids)
        wanted = [choices.label, choices.split, *(choices.features or like and like.columns or ())]
        settle_header(table, linked, [column for column in wanted if column is not None])
        id_at = 0 if table.lines is None else id_column(table, linked)
        place = join(edges, table, id_at)
    ids = table.cells[:, id_at].tolist()
    A, notes = edges.adjacency(place, len(ids), choices.directed)

    labels, class_names, splits, taken = _targets(table, id_at, choices, notes)
    # Test labels have no say in anything, not even in which columns copy the label.
    seen = labels.copy()
    seen[splits[0].test if splits else []] = -1
    X, recipe = _features(table, id_at, taken, seen, choices, as_given, notes)
    if X is None:
        X, recipe = identity_features(ids, A, like or recipe)
        notes.append("no features, so each node gets one of its own")
    recipe = like or replace(recipe, directed=choices.directed, weights=edges.weight_column)
    if like and like.columns:
        recipe = replace(like, nodes=[], graph=None)  # `load` adds the feature for each node
    return Dataset(A, X, labels, splits, ids, class_names, None, name, notes, recipe, True)


def _ids_alone(name: str, ids: list[str]) -> tuple[Table, Indices]:
    """A table with no columns but the ids, and the row that each of `ids` is in."""
    cells, order = np.array(ids, TEXT), np.arange(len(ids))
    if all(map(str.isdecimal, ids)):
        order = np.argsort(cells.astype(float), kind="stable")
    return Table(name, cells[order, None]), np.argsort(order).astype(np.int32)


def _targets(
    table: Table, id_at: int, choices: Choices, notes: list[str]
) -> tuple[Indices, list[str], list[Split], set[int]]:
    """The labels, the class names, the split, and the columns that are now spoken for."""
    label_at = None if choices.label is None else table.find(choices.label)
    taken = {id_at} if label_at is None else {id_at, label_at}
    is_moot = choices.like or choices.split == "none" and choices.features
    split_at = [] if is_moot else split_columns(table, choices.split, taken)
    if label_at is None:
        return np.full(len(table.cells), -1), [], [], taken.union(split_at)
    if label_at == id_at:
        raise InputError(f"{table.source}: {table.name(id_at)} holds the ids; count columns from 1")
    labels, class_names = read_labels(table, label_at)
    shown = ", ".join(class_names[:8]) + (", ..." if class_names[8:] else "")
    notes.append(f"ids: {table.name(id_at)}; labels: {table.name(label_at)} ({shown})")
    splits = []
    if class_names and split_at and choices.split != "none":
        splits = [read_split(table, split_at, labels)]
    elif class_names:
        splits = [stratified_split(labels)]
    return labels, class_names, splits, taken.union(split_at)


def _features(
    table: Table,
    id_at: int,
    taken: set[int],
    labels: Indices,
    choices: Choices,
    as_given: bool,
    notes: list[str],
) -> tuple[Matrix | None, Recipe]:
    like = choices.like
    columns: dict[int, Dense] = {}
    if like is None and choices.features is None:
        free = [j for j in range(table.width) if j not in taken]
        columns, ignored = choose_columns(table, free, id_at, labels)
        notes += ignored
    for column in like.columns if like else choices.features or ():
        j = table.find(column, by_position=like is None)
        if j in taken:
            raise InputError(f"{table.name(j)} holds ids, labels or the split; it is no feature")
        columns[j] = table.numbers(j, required=True)  # type: ignore[assignment]
    if not columns:
        return None, Recipe()
    if like and like.width and table.width not in (like.width, max(columns) + 1):
        raise InputError(
            f"{table.source} has {table.width} columns and no header, and the model was trained "
            f"on {like.width}; give the same columns in the same order"
        )
    recipe, order = (like, list(columns)) if like else plan_scaling(table, columns, as_given)
    words = len(order) - len(recipe.mean)
    scaled = "as given" if as_given else "standardised"
    for how, some in {"row-normalised": order[:words], scaled: order[words:]}.items():
        notes += [f"features, {how}: {table.listing(some)}"] if some else []
    if gaps := sum(int(np.isnan(values).sum()) for values in columns.values()):
        notes.append(f"missing numbers filled in: {gaps:,}")
    return scale_columns([columns[j] for j in order], recipe), recipe
