"""Tables of nodes: finding the header and the ids, and joining the edges to them."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from minignn.arrays import Indices
from minignn.datasets.readers.edges import Edges
from minignn.datasets.readers.files import read_table
from minignn.datasets.readers.table import Table
from minignn.datasets.recipe import Choices
from minignn.datasets.words import MISSING, is_number, quoted, shape, simplify
from minignn.errors import InputError

_ID_NAMES = ("id", "nodeid", "node", "vertex", "name", "nodename")
_TOTALS = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


def read_node_table(source: Any, choices: Choices, hashtags: bool) -> Table:
    """The cells. A header of unfamiliar words may still be among them."""
    label, like = choices.label, choices.like
    wanted = [label, choices.split, *(like.columns if like else choices.features or ())]
    names = {str(name).casefold() for name in wanted if not is_number(str(name))} - {"none"}

    def is_header(row: list[str]) -> bool:
        is_named = not names.isdisjoint(map(str.casefold, row)) or "id" in row
        return is_named or simplify(row[0]) in _ID_NAMES or "nodeid" in map(simplify, row[:9])

    def as_text(first_rows: Table) -> list[int]:
        columns = _likely_ids(first_rows)
        with suppress(InputError):  # the header may not be known yet
            columns += [] if label is None else [first_rows.find(label)]
        return columns

    table = read_table(source, "nodes", is_header, as_text, hashtags=hashtags)
    if not len(table):
        raise InputError(f"{table.source} has no nodes; give each one a row, with its id first")
    return table


def _likely_ids(table: Table) -> list[int]:
    """The columns that may be the ids, the likeliest first. An index counts rows, so it is last."""
    names = [simplify(name) for name in table.names or []]
    has_index = len(names) > 1 and names[0] in ("", "unnamed0", "index")
    named = [names.index(name) for name in _ID_NAMES if name in names]
    return list(dict.fromkeys([*named, int(has_index), 0]))


def possible_ids(table: Table) -> set[str]:
    """The cells that may be ids. The first row is left out while it may yet prove a header."""
    return {word for j in _likely_ids(table) for word in table.text(j)[not table.names :]}


def id_column(table: Table, edge_ids: list[str]) -> int:
    """The column that holds the ids of the edges: one with a fitting name, or else the first."""
    linked = set(edge_ids)
    if not table.names and len(table) > 1 and _has_header(table, linked):
        table.take_header()
    for columns in (_likely_ids(table), range(table.width)):
        found = {j: len(linked.intersection(table.words(j)[1])) for j in columns}
        first, best = columns[0], max(found, key=found.__getitem__)
        # An index holds 0 to n - 1 by accident, and must not hide that a row is missing.
        is_named = simplify(table.name(first)) in _ID_NAMES
        if found[best]:
            return first if is_named and best == 0 and 2 * found[first] > found[0] else best
    problem = f"has no column with the edges' ids, such as {quoted(edge_ids[0])}"
    raise InputError(
        f"{table.source} {problem}; write the ids alike in both, in a column called id"
    )


def _has_header(table: Table, linked: set[str]) -> bool:
    """Whether the first row names no node, and holds a word unlike those below it."""
    first, below = table.first_row(), Table("", table.frame[1:1000])
    for j, cell in enumerate(first if first[0] not in linked else ()):
        if not is_number(cell) and cell.casefold() not in MISSING:
            shapes = set(map(shape, below.text(j)))
            if shape(cell) not in shapes and (j > 0 or len(shapes) == 1):
                return True
    return False


def join(edges: Edges, table: Table, id_at: int) -> tuple[list[str], Indices]:
    """The ids, those of the table first, and the place among them of each of `edges.ids`."""
    ids = pd.Index(table.text(id_at), object)
    for row in np.flatnonzero((ids == "") | ids.duplicated())[:1]:
        problem = f"the id {quoted(ids[row])} is there twice" if ids[row] else "the id is empty"
        raise table.error(row, f"{problem}; keep one row for each node, with its id")
    if table.unit and _TOTALS.fullmatch(ids[-1]) and ids[-1] not in edges.ids:
        raise table.error(-1, f"{ids[-1]!r} may not be a node; remove the row, or reorder the rows")
    place = ids.get_indexer(pd.Index(edges.ids, object)).astype(np.int32)
    new = np.flatnonzero(place < 0)
    lacking = np.array(edges.ids, object)[new]
    # A table may list only some nodes, but not the same nodes under other spellings.
    unlinked = {_loosely(name): name for name in ids.delete(place[place >= 0])} if new.size else {}
    for i, name in zip(new, lacking, strict=True) if unlinked else ():
        if _loosely(name) in unlinked or 2 * len(unlinked) > len(ids):
            other = unlinked.get(_loosely(name)) or next(iter(unlinked.values()))
            problem = f"the id {quoted(name)} is not in {table.source}, which has {quoted(other)}"
            raise edges.error(int(i), f"{problem}; write the ids alike in both")
    if all(map(str.isdecimal, lacking)):  # numbers are sorted, and names are not
        order = np.argsort(lacking.astype(float), kind="stable")
        new, lacking = new[order], lacking[order]
    place[new] = len(ids) + np.arange(len(new))
    table.note_skips(all_ids := [*ids, *lacking.tolist()])
    if len(table) and new.size:
        table.notes.append(f"nodes not in {table.source}, and so unlabelled: {len(new):,}")
    return all_ids, place


def _loosely(name: str) -> str:
    return simplify(name.removesuffix(".0")).lstrip("0")
