"""Tables of nodes: finding the ids, and joining the edges to them."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from minignn.arrays import Indices
from minignn.datasets.readers.edges import Edges
from minignn.datasets.readers.files import read_table
from minignn.datasets.readers.layout import Role
from minignn.datasets.readers.table import Table, first
from minignn.datasets.recipe import Choices
from minignn.datasets.words import is_number, quoted, simplify
from minignn.errors import InputError

_ID_NAMES = ("id", "nodeid", "node", "vertex", "name", "nodename")
_TOTALS = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


def read_node_table(source: Any, choices: Choices, edge_ids: list[str]) -> Table:
    """The cells, with the ids and the labels as text."""
    label, like = choices.label, choices.like
    wanted = [label, choices.split, *(like.columns if like else choices.features or choices.ignore)]
    names = {str(name).casefold() for name in wanted if not is_number(str(name))} - {"none"}

    def has_names(row: list[str]) -> bool:
        is_named = not names.isdisjoint(map(str.casefold, row)) or "id" in row
        return is_named or simplify(row[0]) in _ID_NAMES or "nodeid" in map(simplify, row[:9])

    def as_text(first_rows: Table) -> list[int]:
        with suppress(InputError):  # a missing label is reported later, if it is needed
            return [*_likely_ids(first_rows), first_rows.find(label or 1)]
        return _likely_ids(first_rows)

    table = read_table(source, Role(1, has_names, lambda: set(edge_ids)), as_text, choices.decimal)
    if not len(table):
        raise InputError(f"{table.source} has no nodes; give each one a row, with its id first")
    return table


def _likely_ids(table: Table) -> list[int]:
    """The columns that may be the ids, the likeliest first. An index counts rows, so it is last."""
    names = [simplify(name) for name in table.names or []]
    has_index = len(names) > 1 and names[0] in ("", "unnamed0", "index")
    named = [names.index(name) for name in _ID_NAMES if name in names]
    return list(dict.fromkeys([*named, int(has_index), 0]))


def possible_ids(source: Any) -> set[str]:
    """The cells that may be ids, without the first row, which may be a header."""
    table = read_table(source, Role(1, lambda row: True, set), _likely_ids, None)
    return {word for j in _likely_ids(table) for word in table.text(j)}


def id_column(table: Table, edge_ids: list[str]) -> int:
    """The column that holds the ids of the edges: one with a fitting name, or else the first."""
    linked = set(edge_ids)
    for columns in (_likely_ids(table), range(table.width)):
        found = {j: len(linked.intersection(table.words(j)[1])) for j in columns}
        likeliest, best = columns[0], max(found, key=found.__getitem__)
        is_named = simplify(table.name(likeliest)) in _ID_NAMES
        # An index holds 0 to n - 1 by accident, and must not hide that a row is missing.
        if is_named and best == 0 and 2 * found[likeliest] > found[0]:
            return likeliest
        if found[best] and 2 * len(table.words(best)[1]) > len(table):  # only classes repeat
            return best
    problem = f"has no id column with the edges' ids, such as {quoted(edge_ids[0])}, once each"
    remedy = "write the ids alike in both, or if they are row numbers, add those as a column id"
    raise InputError(f"{table.source} {problem}; {remedy}")


def join(edges: Edges, table: Table, id_at: int) -> tuple[list[str], Indices]:
    """The ids, those of the table first, and the place among them of each of `edges.ids`."""
    ids = pd.Index(table.text(id_at), object)
    if (row := first((ids == "") | ids.duplicated())) is not None:
        problem = f"the id {quoted(ids[row])} is there twice" if ids[row] else "the id is empty"
        raise table.error(row, f"{problem}; keep one row for each node, with its id")
    if table.unit and _TOTALS.fullmatch(ids[-1]) and ids[-1] not in edges.ids:
        raise table.error(-1, f"{ids[-1]!r} may not be a node; remove the row, or reorder the rows")
    linked = np.array(edges.ids, object)
    place = ids.get_indexer(pd.Index(linked, object)).astype(np.int32)
    new = np.flatnonzero(place < 0)
    # A table may list only some nodes, but not the same nodes under other spellings.
    unlinked = {_loosely(name): name for name in ids.delete(place[place >= 0])}
    for i in new.tolist() if unlinked else ():
        if _loosely(name := edges.ids[i]) in unlinked or 2 * len(unlinked) > len(ids):
            other = unlinked.get(_loosely(name)) or next(iter(unlinked.values()))
            problem = f"the id {quoted(name)} is not in {table.source}, which has {quoted(other)}"
            raise edges.error(i, f"{problem}; write the ids alike in both")
    if all(map(str.isdecimal, linked[new])):  # numbers are sorted, and names are not
        new = new[linked[new].astype(float).argsort(kind="stable")]
    place[new] = len(ids) + np.arange(len(new))
    table.note_skips(all_ids := [*ids, *linked[new]])
    if len(table) and len(new):
        table.notes.append(f"nodes not in {table.source}, and so unlabelled: {len(new):,}")
    return all_ids, place


def _loosely(name: str) -> str:
    return simplify(name.removesuffix(".0")).lstrip("0")
