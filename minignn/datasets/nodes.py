"""Node tables: finding the header and the ids, and joining the edges to them."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from minignn.arrays import Indices
from minignn.datasets.columns import MISSING, Column, Table, is_number, simplify
from minignn.datasets.edges import Edges, shape
from minignn.datasets.table import read_table
from minignn.errors import InputError

_ID_NAMES = ("id", "nodeid", "node", "vertex", "name", "nodename")
_TOTALS = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


def read_node_table(path: Path, *, hashtags: bool) -> Table:
    """The file's cells. Only a header with a known name for the ids has been taken off so far."""

    def is_header(row: list[str]) -> bool:
        names = [simplify(cell) for cell in row]
        return any(name in _ID_NAMES for name in names[:1]) or "id" in row or "nodeid" in names

    table = read_table(path, is_header, hashtags=hashtags)
    table.drop_blanks(inner=False)  # columns may be known by position
    if not len(table.cells):
        raise InputError(f"{path} has no nodes; give each one a row, with its id first")
    return table


def possible_ids(table: Table) -> set[str]:
    """The cells that may be ids. The first row is left out while it may yet prove a header."""
    return set(table.cells[table.names is None :, :2].ravel().tolist())


def settle_header(table: Table, linked: set[str], wanted: Iterable[Column]) -> None:
    """Take an unfamiliar first row as the header, unless it reads like the rows below it."""
    first, below = table.cells[0].tolist(), table.cells[1:1000]
    if table.names is not None or not len(below):
        return
    names = {str(name).casefold() for name in wanted if not is_number(str(name))}
    is_named = any(cell.casefold() in names for cell in first)
    is_odd, is_new = False, False
    for j, cell in enumerate(first):
        if j and is_number(cell) or cell.casefold() in MISSING:
            continue
        shapes = {shape(word) for word in below[:, j].tolist() if word.casefold() not in MISSING}
        is_odd |= shapes == {"0"} and not is_number(cell)  # a word above numbers
        is_new |= shape(cell) not in shapes and (j > 0 or len(shapes) == 1)
    if not first[0] or first[0] not in linked and (is_named or is_odd or is_new):
        table.take_header()


def id_column(table: Table, linked: set[str]) -> int:
    """The column that holds the ids of the edges: one with a fitting name, or else the first."""
    names = [simplify(name) for name in table.names or []]
    named = [names.index(name) for name in _ID_NAMES if name in names]
    is_index = [bool(re.fullmatch(r"(unnamed\d+|index)?", name)) for name in names] + [False]
    first = min(is_index.index(False), table.width - 1)

    def found(j: int) -> int:
        return len(linked.intersection(table.cells[:, j].tolist()))

    # A row counter holds the ids 0 to n - 1 by accident, so it comes last.
    best = max([*named, first, 0], key=found)
    if not found(best):
        best = max([best, *range(table.width)], key=found)
    if named and best not in named and is_index[best] and 2 * found(named[0]) > len(linked):
        return named[0]  # a row is missing, which the index must not hide
    return best


def join(edges: Edges, table: Table, id_at: int) -> Indices:
    """The row of the table for each of `edges.ids`."""
    ids = table.cells[:, id_at].tolist()
    row_of: dict[str, int] = {}
    for row, name in enumerate(ids):
        if not name:
            raise table.error(row, "the id is empty; fill it in, or remove the row")
        if row_of.setdefault(name, row) != row:
            raise table.error(row, f"the id {name!r} is there twice; keep one row for each node")
    if table.lines is not None and _TOTALS.fullmatch(ids[-1]) and ids[-1] not in edges.ids:
        raise table.error(-1, f"{ids[-1]!r} may not be a node; remove the row, or move a node up")
    rows = np.array([row_of.get(name, -1) for name in edges.ids], np.int32)
    if (lacking := np.flatnonzero(rows < 0)).size:
        others = f" (nor are {lacking.size - 1:,} more)" if lacking.size > 1 else ""
        name = edges.ids[lacking[0]]
        problem = f"the id {name!r} is not in {table.source}{others}; add a row for it there"
        listed = np.flatnonzero((edges.pairs == lacking[0]).any(axis=1))
        if edges.table and not edges.table.names and listed.tolist() == [0]:
            problem += ", or if this line is a header, name its columns source and target"
        raise (
            edges.table.error(listed[0], problem)
            if edges.table and listed.size
            else InputError(problem)
        )
    return rows
