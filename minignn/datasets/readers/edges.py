"""Tables of edges: which columns are the two ends, whether there is a header, what is a weight."""

import re
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from minignn.arrays import Dense, Indices
from minignn.datasets.readers.files import read_table
from minignn.datasets.readers.table import Table, counts_rows
from minignn.datasets.recipe import Choices, Column
from minignn.datasets.words import is_number, listing, quoted, shape, simplify
from minignn.errors import InputError

_ENDS = (
    "source/target source/destination src/dst src/dest src/tgt from/to sender/receiver "
    "sender/recipient origin/destination origin/dest citing/cited head/tail startid/endid"
)


@dataclass(eq=False)
class Edges:
    """Edges as they were listed, before any are merged."""

    ids: list[str]
    pairs: Indices  # (m, 2) places in ids
    table: Table  # a row for each pair
    ends: tuple[int, ...] = ()  # the table's columns of ids

    def error(self, node: int, problem: str) -> InputError:
        """An error at the first row that names ids[node]."""
        return self.table.error(int((self.pairs == node).any(axis=1).argmax()), problem)


def read_edge_table(source: Any, choices: Choices) -> Table:
    """The cells. A header of unfamiliar words may still be among them."""
    names = {str(end).casefold() for end in choices.ends or () if not is_number(str(end))}

    def is_header(row: list[str]) -> bool:
        is_named = len(names.intersection(map(str.casefold, row))) == 2
        return is_named or bool(named_ends(row)) or any(map(_is_weight, row[2:]))

    table = read_table(source, "edges", is_header, lambda first_rows: _ends(first_rows, choices))
    if table.width - table.has_index < 2 or not len(table):
        raise InputError(f"{table.source} has no edges; each line needs two node ids")
    return table


def named_ends(row: list[str]) -> tuple[int, int] | None:
    simple = [simplify(cell) for cell in row]
    bare = [re.sub(r"^node|(node|vertex)?(id|name)?$", "", name) for name in simple]
    for source, target in (pair.split("/") for pair in _ENDS.split()):
        for names in (simple, bare):
            if names.count(source) == names.count(target) == 1:
                return names.index(source), names.index(target)
    return None


def _ends(table: Table, choices: Choices) -> tuple[int, int]:
    """The columns asked for, or called source and target, or else the first two after any index."""
    if choices.ends:
        return table.find(choices.ends[0]), table.find(choices.ends[1])
    is_index = table.names and re.fullmatch("(unnamed0|index|edge(id)?)?", simplify(table.names[0]))
    return named_ends(table.names or []) or ((1, 2) if is_index and table.width > 2 else (0, 1))


def list_edges(table: Table, choices: Choices, known: set[str]) -> Edges:
    """The edges in a table. `known` holds every cell that a node table might mean as an id."""
    ends = _ends(table, choices)
    if ends[0] == ends[1]:
        raise InputError("--source and --target name the same column; name two")
    codes, ids = table.words(*ends)
    if not table.names and _has_header(Edges(ids, codes.reshape(-1, 2), table), known):
        table.take_header()
        codes, ids = table.words(*ends)
    edges = Edges(ids, codes.reshape(-1, 2), table, ends)
    table.note_skips(ids)
    is_told = choices.ends or named_ends(table.names or []) or table.width == ends[1] + 1
    if not is_told and (doubt := _doubt_about_ends(edges, choices.weights)):
        remedy = "if each row is an edge, name its ends with --source and --target"
        raise InputError(f"{table.source} seems to {doubt}; {remedy}")
    _require_sensible_ids(edges, known)
    if _is_konect(table, r"\w+\s+dynamic"):
        raise InputError(f"{table.source} adds and removes edges over time; list those that remain")
    if _is_konect(table, "bip") and np.intersect1d(*edges.pairs.T).size:
        used, places = np.unique(2 * edges.pairs + [0, 1], return_inverse=True)
        edges.ids = [f"{'LR'[k % 2]}{ids[k // 2]}" for k in used.tolist()]
        edges.pairs = places.reshape(-1, 2)
        table.notes.append("each side numbers its own nodes, so their ids start with L and R")
    return edges


def _has_header(edges: Edges, known: set[str]) -> bool:
    """Whether a first row of unfamiliar words is a header. If not, it is an edge."""
    first, rest = [edges.ids[i] for i in edges.pairs[0]], edges.pairs[1:]
    if not len(rest) or np.isin(edges.pairs[0], rest).any() or known.intersection(first):
        return False
    below = [{shape(edges.ids[i]) for i in column} for column in rest[:1000].T]
    is_alike = all(shape(word) in below[0] | below[1] for word in first)
    if is_alike or any(map(is_number, edges.table.first_row())):
        return False
    is_series = any(len(shapes) == 1 and "0" in min(shapes) for shapes in below)
    is_pair = re.fullmatch(r"(\w{2,})(1|a) \1(2|b)", " ".join(map(simplify, first)))  # node1 node2
    if is_series or is_pair or known.issuperset(edges.ids[2:]):
        return True
    problem = f"{quoted(first[0])} and {quoted(first[1])} could be an edge or a header"
    raise edges.table.error(0, f"{problem}; give the file the header source,target")


def _doubt_about_ends(edges: Edges, weights: Column | None) -> str | None:
    """What a table seems to be, if its first two columns, a and b, may not be the ends."""
    table, (i, j) = edges.table, edges.ends
    third = table.name(j + 1)
    if _is_weight(third) or str(weights).casefold() in (third.casefold(), str(j + 2)):
        return None
    head = replace(table, frame=table.frame[:1000])
    b, c = set(head.text(j)), set(head.text(j + 1)) - {""}
    b_numeric, c_numeric = all(map(is_number, b)), all(map(is_number, c))
    is_wide = table.width > max(4, len(table) - 2)
    has_entries = table.width > 3 and all(re.fullmatch(r"1([.,]0*)?|-?0([.,].*)?", x) for x in b)
    # A matrix has the same names on both sides, or names down the side and nothing above them.
    side = {word.casefold() for word in head.text(0) if not is_number(word)}
    has_entries |= bool(side and table.names and not table.names[0])
    if table.name(j).casefold() in side or b_numeric and c_numeric and (is_wide or has_entries):
        return "be a matrix that is not square, or whose sides differ, and not two columns of ids"
    are_apart = not np.isin(*edges.pairs.T).any()  # no id is in both a and b
    if len(c) > 1 and c_numeric and counts_rows(np.nan_to_num(head.numbers(i), posinf=-1)):
        return "start with row numbers, not two columns of ids"
    if are_apart and re.fullmatch("(node|su)?id|node|name", simplify(table.name(i))):
        return "start with an id for each row, not two columns of ids"
    if are_apart and not b_numeric and not c_numeric and len(b) <= len(c):
        return "hold triples, with a relation between two columns of ids"
    later = [set(head.text(k)) for k in range(j + 1, min(table.width, 12))] if are_apart else []
    are_later_linked = any(len(one & other) > 3 for one, other in combinations(later, 2))
    if are_later_linked or (are_apart or not c_numeric) and not c.isdisjoint(edges.ids):
        return "have more than two columns of ids"
    return None


def _require_sensible_ids(edges: Edges, known: set[str]) -> None:
    """Refuse the signs of a misread file, which would otherwise just be a different graph."""
    ids, table = edges.ids, edges.table
    whole = {word[:-2] for word in ids if word.endswith(".0") and word not in known}
    for i, word in enumerate(ids):
        if not word or "\n" in word:
            raise edges.error(i, "an edge needs two node ids, on one line; complete or remove it")
        if word[0] in "([{" and not re.search(r"[^{][)\]}]", word):
            raise edges.error(i, f"{quoted(word)} opens a bracket; write two ids with no brackets")
        if word in whole:
            raise edges.error(i, f"'{word}.0' and {word!r} would be two nodes; write it one way")
    first = [ids[i] for i in edges.pairs[0]]
    sizes = [[str(len(ids) - extra), str(len(table) - 1)] for extra in range(3)]
    if not table.names and len(table) > 10 and first in sizes:
        raise table.error(0, "this is an edge or the graph's size; remove it, or add a header")


def _is_konect(table: Table, kind: str) -> bool:
    return any(re.match(rf"%\s*{kind}\b", text) for text in table.layout.comments.values())


def _is_weight(name: str) -> bool:
    return bool(re.fullmatch("(edge)?weights?", simplify(name)))


def read_weights(edges: Edges, column: Column | None) -> tuple[Dense | None, str]:
    """The column asked for or declared to be the weights, if any, and its name for a recipe."""
    table, used, weights, name = edges.table, edges.ends, None, "none"
    if column is None or table.names == ["weight"] and column != "none":  # as in a matrix
        is_weighted = _is_konect(table, r"(a?sym|bip)\s+(pos)?weighted") and table.width > 2
        column = next(filter(_is_weight, table.names or []), 3 if is_weighted else "none")
    if column != "none":
        j = table.find(column)
        if j in used:
            raise InputError(f"{table.source}: {table.name(j)} holds node ids; name another column")
        weights, used, name = table.finite(j), (*used, j), table.name(j).removeprefix("column ")
        for row in np.flatnonzero(~(weights >= 0))[:1]:
            edge = " to ".join(quoted(edges.ids[i]) for i in edges.pairs[row])
            problem = f"the edge {edge} has weight {table.text(j)[row] or 'missing'}"
            raise table.error(row, f"{problem}; make it 0 or more, or pass --weights none")
        if (weights == 1).all():
            weights, name = None, "none"
        else:
            table.notes.append(f"edge weights: {table.name(j)}")
    if ignored := [table.name(j) for j in range(table.has_index, table.width) if j not in used]:
        hint = " (--weights takes one as weights)" if column == "none" else ""
        table.notes.append(f"edge columns ignored: {listing(ignored)}{hint}")
    return weights, name
