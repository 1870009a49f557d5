"""Tables of edges: which columns are the two ends, what their ids mean, and the weights."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from minignn.arrays import Dense, Indices
from minignn.datasets.readers.files import read_table
from minignn.datasets.readers.layout import Role
from minignn.datasets.readers.table import Table, counts_rows, first
from minignn.datasets.recipe import Choices, Column
from minignn.datasets.words import is_number, listing, quoted, simplify
from minignn.errors import InputError

_ENDS = (
    "source/target source/destination src/dst src/dest src/tgt from/to sender/receiver "
    "sender/recipient origin/destination origin/dest citing/cited head/tail startid/endid"
)
# Words in a column's name that give a node's part in the edge, and not what kind of thing it is.
_PARTS = re.compile(
    r".|id|idx|index|no|num|number|name|node|vertex|from|to|in|out|left|right|first|second|one|"
    r"other|start|end|source|target|src|dst|row|col|column|parent|child|ego|alter|"
    r"friend|follow.*|neighbou?r|contact|partner|cit(ed|ing)|reference"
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


def read_edge_table(source: Any, choices: Choices, known: Callable[[], set[str]]) -> Table:
    """The cells. `known` gives the ids in the table of nodes, should the header be in doubt."""
    ends = {str(end).casefold() for end in choices.ends or () if not is_number(str(end))}
    weights = {str(choices.weights).casefold()} - {"none"}

    def has_names(row: list[str]) -> bool:
        words = [cell.casefold() for cell in row if not is_number(cell)]
        has_weights = any(_is_weight(word) or word in weights for word in words[2:])
        return len(ends.intersection(words)) == 2 or has_weights or bool(named_ends(row))

    table = read_table(source, Role(2, has_names, known), partial(_ends, choices), choices.decimal)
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


def _ends(choices: Choices, table: Table) -> tuple[int, int]:
    """The columns asked for, or called source and target, or else the first two after any index."""
    if choices.ends:
        return table.find(choices.ends[0]), table.find(choices.ends[1])
    is_index = table.names and re.fullmatch("(unnamed0|index|edge(id)?)?", simplify(table.names[0]))
    return named_ends(table.names or []) or ((1, 2) if is_index and table.width > 2 else (0, 1))


def list_edges(table: Table, choices: Choices) -> Edges:
    """The edges in a table with a row for each."""
    ends = _ends(choices, table)
    if ends[0] == ends[1]:
        raise InputError("--source and --target name the same column; name two")
    codes, ids = table.words(*ends)
    edges = Edges(ids, codes.reshape(-1, 2), table, ends)
    table.note_skips(ids)
    if not choices.ends and (doubt := _doubt_about_ends(edges, choices.weights)):
        remedy = "if each row is an edge, name its ends with --source and --target"
        remedy += "" if table.names else ", or if it is an adjacency list, end its name in .adjlist"
        raise InputError(f"{table.source} seems to {doubt}, not two columns of ids; {remedy}")
    _require_sensible_ids(edges)
    if _is_konect(table, r"\w+\s+dynamic"):
        raise InputError(f"{table.source} adds and removes edges over time; list those that remain")
    if _are_numbered_apart(edges, choices.bipartite):
        used, places = np.unique(2 * edges.pairs + [0, 1], return_inverse=True)
        edges.ids = [f"{'LR'[k % 2]}{ids[k // 2]}" for k in used.tolist()]
        edges.pairs = places.reshape(-1, 2)
        table.notes.append("each side numbers its own nodes, so their ids start with L and R")
    return edges


def _are_numbered_apart(edges: Edges, bipartite: bool | None) -> bool:
    """Whether an id that stands in both columns names two nodes, as user 7 and item 7 do."""
    table, (sources, targets) = edges.table, edges.pairs.T
    row = first(np.isin(sources, targets))
    if row is None or bipartite or _is_konect(table, "bip"):
        return row is not None
    a, b = (table.name(j) for j in edges.ends)
    shared = edges.ids[sources[row]]
    if bipartite is None and is_number(shared) and _kind(a) and _kind(b) and _kind(a) != _kind(b):
        problem = f"{a} {shared} and {b} {shared} could be two nodes or one"
        raise table.error(row, f"{problem}; pass --bipartite for two, or --no-bipartite for one")
    return False


def _kind(name: str) -> str:
    """The start of what a column's name says that its nodes are: fromUserId gives "user"."""
    words = map(str.casefold, re.findall(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]+", name))
    return "".join(word for word in words if not _PARTS.fullmatch(word))[:4]


def _doubt_about_ends(edges: Edges, weights: Column | None) -> str | None:
    """What a table seems to be, if the first two of its columns a, b, c... may not be the ends."""
    table, (i, j) = replace(edges.table, frame=edges.table.frame[:1000]), edges.ends
    if named_ends(table.names or []) or table.width == j + 1:
        return None
    third = table.name(j + 1)
    if _is_weight(third) or str(weights).casefold() in (third.casefold(), str(j + 2)):
        return None
    a, b, c = (set(table.text(k)) - {""} for k in (i, j, j + 1))
    are_entries = table.width > 3 and all(re.fullmatch(r"1([.,]0*)?|-?0([.,].*)?", x) for x in b)
    is_wide = table.width > max(4, len(table) - 2)
    side = {word for word in table.text(0) if not is_number(word)}
    has_side_names = side and i > 0 and table.name(0) == "column 1"
    is_grid = all(map(is_number, b | c)) and (are_entries or is_wide or has_side_names)
    if is_grid or table.name(j) in side:
        return "be a matrix that is not square, or whose sides differ"
    are_apart = not np.isin(*edges.pairs.T).any()  # no id is in both a and b
    is_numbered = len(c) > 1 and counts_rows(np.nan_to_num(table.numbers(i), posinf=-1))
    if is_numbered or are_apart and re.fullmatch("(node|su)?id|node|name", simplify(table.name(i))):
        return "start with an id for each row"
    has_words, has_ids = any(cell[0].isalpha() for cell in c), bool(c & (a | b))
    if are_apart + has_words + has_ids >= 2:  # any two of these signs that c is an end
        return "hold triples or more"
    return None


def _require_sensible_ids(edges: Edges) -> None:
    """Refuse the signs of a misread file, which would otherwise just be a different graph."""
    ids, table = edges.ids, edges.table
    whole = {word[:-2] for word in ids if word.endswith(".0")}
    for i, word in enumerate(ids):
        if not word or "\n" in word:
            raise edges.error(i, "an edge needs two node ids, on one line; complete or remove it")
        if word[0] in "([{" and not re.search(r"[^{][)\]}]", word):
            raise edges.error(i, f"{quoted(word)} opens a bracket; write two ids with no brackets")
        if word in whole:
            raise edges.error(i, f"'{word}.0' and {word!r} would be two nodes; write it one way")
    sizes = [[str(len(ids) - extra), str(len(table) - 1)] for extra in range(3)]
    if not table.names and len(table) > 10 and [ids[i] for i in edges.pairs[0]] in sizes:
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
        if (row := first(~(weights >= 0))) is not None:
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
