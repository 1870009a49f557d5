"""Edge lists: which columns are the two ends, whether there is a header, and what is a weight."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from minignn.arrays import Dense, Indices, Sparse
from minignn.datasets.columns import Column, Table, counts_rows, is_number, simplify
from minignn.datasets.table import read_table
from minignn.errors import InputError
from minignn.graph import from_edges

_ENDS = [
    ("source", "target"),
    ("source", "destination"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("from", "to"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("origin", "destination"),
    ("citing", "cited"),
]
_NAME_THEM = "start the file with a header that names the columns source and target"


@dataclass(eq=False)
class Edges:
    """Edges as they were listed, before any are merged."""

    ids: list[str]
    pairs: Indices  # (m, 2) places in ids
    weights: Dense | None = None  # (m,)
    weight_column: str | None = None
    table: Table | None = None  # where they were listed
    notes: list[str] = field(default_factory=list)

    def adjacency(self, place: Indices, n: int, directed: bool) -> tuple[Sparse, list[str]]:
        """The matrix with ids[i] as node place[i], and notes on what was merged or dropped."""
        A = from_edges(place[self.pairs], n, weights=self.weights, directed=directed)
        is_loop = self.pairs[:, 0] == self.pairs[:, 1]
        zeros = 0 if self.weights is None else int((~is_loop & (self.weights == 0)).sum())
        merged = len(is_loop) - is_loop.sum() - zeros - (A.nnz if directed else A.nnz // 2)
        repeats = "repeated" if directed else "repeated or reversed"
        largest = "" if self.weights is None else ", keeping the largest weight"
        counts = {
            f"{repeats} edges merged{largest}": merged,
            "self-loops dropped": is_loop.sum(),
            "edges of weight 0 dropped": zeros,
        }
        return A, [*self.notes, *(f"{what}: {n:,}" for what, n in counts.items() if n)]


def read_edge_table(path: Path) -> Table:
    """The file's cells. Only a header with known names has been taken off so far."""
    table = read_table(path, lambda row: _named_ends(row) is not None)
    table.drop_blanks(inner=True)  # tabs may be doubled to line the ids up
    if table.width < 2 or not len(table.cells):
        raise InputError(f"{path} has no edges; each line needs two node ids")
    return table


def read_edges(table: Table, weights: Column | None, known: set[str] | None = None) -> Edges:
    """The edges in a table. `known` holds every cell that the node table might mean as an id."""
    if table.names is None:
        for _ in range(_words_above_numbers(table) or _has_header(table, known)):
            table.take_header()
    ends = _named_ends(table.names or []) or _unnamed_ends(table)
    ids, pairs = _number_ids(table.cells, ends)
    edges = Edges(ids, pairs, table=table)
    _require_sensible_ids(edges, table, is_vouched_for=known is not None)
    return with_weights(edges, weights, ends)


def _number_ids(cells: Dense, ends: tuple[int, int]) -> tuple[list[str], Indices]:
    """The distinct ids in order of appearance, and the (m, 2) places of each row's two.

    Sorting 64-bit hashes is several times faster than a dict, which misses the cache at each
    look-up. Among a million ids, the chance that any two share a hash is 1 in 30 million.
    """
    hashes = np.empty((len(cells), 2), np.int64)
    for start in range(0, len(cells), 10_000):
        block = slice(start, start + 10_000)
        for k, j in enumerate(ends):
            hashes[block, k] = np.fromiter(map(hash, cells[block, j].tolist()), np.int64)
    order = np.argsort(hashes, axis=None)
    in_order = np.sort(hashes, axis=None)
    starts = np.flatnonzero(np.concatenate([[True], in_order[1:] != in_order[:-1]]))
    first = np.minimum.reduceat(order, starts)  # where each id first appears
    place = np.argsort(np.argsort(first)).astype(np.int32)
    pairs = np.empty(hashes.size, np.int32)
    pairs[order] = np.repeat(place, np.diff(starts, append=hashes.size))
    rows, sides = np.divmod(np.sort(first), 2)
    return cells[rows, np.take(ends, sides)].tolist(), pairs.reshape(-1, 2)


def _require_sensible_ids(edges: Edges, table: Table, is_vouched_for: bool) -> None:
    """Refuse the signs of a misread file, which would otherwise just be a different graph."""
    ids, pairs = set(edges.ids), edges.pairs
    for i, word in enumerate(edges.ids):
        problem = None
        if not word or "\n" in word:
            problem = "an edge needs two node ids, on one line; complete it or remove it"
        elif word[0] in "([" and not re.search(r"[)\]]", word):
            problem = f"{word!r} opens a bracket; write each edge as two ids with no brackets"
        elif not is_vouched_for and word.endswith(".0") and word[:-2] in ids:
            problem = f"{word!r} and {word[:-2]!r} would be two nodes; write each id one way"
        if problem:
            raise table.error(int((pairs == i).any(axis=1).argmax()), problem)
    sizes = [[str(len(ids) - extra), str(len(pairs) - 1)] for extra in range(3)]
    if not table.names and len(pairs) > 10 and table.cells[0, :2].tolist() in sizes:
        raise table.error(0, f"this is an edge or the graph's size; remove a size, or {_NAME_THEM}")
    for title in table.titles:
        if title[0].strip() in ids or title[0].casefold() in ("source", "target"):
            problem = f"the row {table.delimiter.join(title)!r} above this one does not fit"
            raise table.error(0, f"{problem}; make it an edge, or put '# ' before it")


def with_weights(edges: Edges, column: Column | None, used: tuple[int, ...] = ()) -> Edges:
    """Take a column of `edges.table` as weights if it is asked for, or is declared to be them."""
    table = edges.table
    assert table is not None
    if column is None:
        declared = [n for n in table.names or [] if re.fullmatch("(edge)?weights?", simplify(n))]
        is_konect = any(re.match(r"(a?sym|bip)\s+(pos)?weighted", c) for c in table.comments)
        column = declared[0] if declared else 3 if is_konect and table.width > 2 else "none"
    edges.weight_column = "none"
    if column != "none":
        j = table.find(column)
        if j in used:
            raise InputError(f"{table.source}: {table.name(j)} holds node ids; name another column")
        edges.weights, used = table.numbers(j, required=True), (*used, j)
        assert edges.weights is not None
        if (wrong := np.flatnonzero(~(edges.weights >= 0))).size:
            edge = " to ".join(repr(edges.ids[i]) for i in edges.pairs[wrong[0]])
            problem = f"the edge {edge} has weight {table.cells[wrong[0], j]!r}"
            raise table.error(wrong[0], f"{problem}; make it 0 or more, or pass --weights none")
        edges.weight_column = table.name(j) if table.names else str(j + 1)
        edges.notes.append(f"edge weights: {table.name(j)}")
    if ignored := [j for j in range(table.width) if j not in used]:
        hint = " (--weights takes one as weights)" if column == "none" else ""
        edges.notes.append(f"edge columns ignored: {table.listing(ignored)}{hint}")
    return edges


def _named_ends(row: list[str]) -> tuple[int, int] | None:
    names = [re.sub(r"^node|(node|vertex)?(id|name)?$", "", simplify(cell)) for cell in row]
    for source, target in _ENDS:
        if names.count(source) == names.count(target) == 1:
            return names.index(source), names.index(target)
    return None


def shape(word: str) -> str:
    """What ids of one series have in common: n7 and n12 are both n0."""
    return "0" if is_number(word) else re.sub(r"\d+", "0", word)


def _has_header(table: Table, known: set[str] | None) -> bool:
    """Whether a first row of unfamiliar words is a header. If not, it is an edge."""
    first, rest = table.cells[0].tolist(), table.cells[1:]
    if not len(rest):
        return False
    if not first[0] and all(first[1:]) and table.width > 2:
        return True  # above pandas' index
    shapes = [{shape(word) for word in column} for column in rest[:1000].T.tolist()]
    if all(shape(word) in shapes[0] | shapes[1] for word in first[:2]):
        # The header "id1,id2" has a shape too, but not that of the ids below it.
        return any(s == {"0"} and w and shape(w) != "0" for w, s in zip(first, shapes, strict=True))
    if any((rest[:, :2] == word).any() for word in first[:2]):
        return False
    if known is not None:
        return not known.intersection(first[:2])
    for word, below in zip(first, shapes, strict=True):
        is_series = len(below) == 1 and "0" in min(below)
        if is_series and word and shape(word) not in {"0", *below}:
            return True
    if any(is_number(w) and s == {"0"} for w, s in zip(first[2:], shapes[2:], strict=True)):
        return False
    if re.fullmatch(r"(\w{2,})(1|a)\n\1(2|b)", "\n".join(map(simplify, first[:2]))):
        return True  # node1, node2
    raise table.error(
        0, f"{first[0]!r} and {first[1]!r} could be an edge or a header; {_NAME_THEM}"
    )


def _words_above_numbers(table: Table) -> int:
    """How many rows of words, a title and a header, stand above nothing but numbered nodes."""
    numbers = [sum(map(is_number, row)) for row in table.cells[:1000, :2].tolist()]
    words = numbers.count(0)
    return words if words <= 3 and set(numbers[words:]) == {2} else 0


def _unnamed_ends(table: Table) -> tuple[int, int]:
    """The first two columns, after any index, unless the table looks like something else."""
    names = [simplify(name) for name in table.names or ["?none"]]
    j = int(table.width > 2 and names[0] in ("", "unnamed0", "index", "edge", "edgeid"))
    if table.width - j > 2:
        a, b, c = table.cells[:1000, j : j + 3].T.tolist()
        numbered = all(map(str.isdecimal, a + c)) and counts_rows(np.array(a, float))
        linked_later = set(a).isdisjoint(b) and not set(c).isdisjoint(a + b)
        is_matrix = table.width > 3 and abs(len(table.cells) - table.width) <= 1 and "0" in b + c
        is_node_table = names[0] in ("id", "node", "nodeid", "name") and set(a).isdisjoint(b)
        if numbered or linked_later or is_matrix or is_node_table:
            raise InputError(f"{table.source} may not start with two columns of ids; {_NAME_THEM}")
    return j, j + 1
