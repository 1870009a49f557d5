"""Graphs that another library parses: Matrix Market through SciPy, the rest through NetworkX."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import scipy.sparse as sp

from minignn.datasets.columns import TEXT, Column, Table
from minignn.datasets.edges import Edges, with_weights
from minignn.datasets.limits import BYTES_PER_NODE, require_memory
from minignn.errors import InputError


def read_matrix_market(path: Path, weights: Column | None, directed: bool) -> Edges:
    """Nodes are called 1 to n, as in the file, and the entries are weights."""
    from scipy.io import mminfo, mmread

    try:
        n, columns, entries, _, kind, symmetry = mminfo(path)
        if n != columns or kind == "complex":
            raise ValueError(f"it is a {kind} matrix of {n} by {columns}")
        needed = BYTES_PER_NODE * n + 64 * entries
        require_memory(needed, f"reading {path}", "check the sizes on its first line")
        M = sp.coo_array(mmread(path))
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path}: {error}; give a square, real Matrix Market file") from None
    if symmetry == "symmetric" and not directed:
        M = sp.tril(M)  # SciPy's mirror images are not repeats in the file
    edges = Edges([str(i + 1) for i in range(n)], np.column_stack([M.row, M.col]))
    edges.weight_column = "none" if kind == "pattern" or weights == "none" else None
    if edges.weight_column is None:
        edges.weights = M.data
        if (wrong := np.flatnonzero(~np.isfinite(M.data) | (M.data < 0))).size:
            i, j = edges.pairs[wrong[0]] + 1
            raise InputError(
                f"{path}: the edge {i} to {j} has weight {M.data[wrong[0]]:g}; "
                "make it 0 or more, or pass --weights none"
            )
    return edges


def read_networkx_file(path: Path) -> Any:
    """A GraphML or GML file as a NetworkX graph."""
    try:
        import networkx as nx
    except ImportError:
        raise InputError(f"reading {path} needs NetworkX; run 'pip install networkx'") from None
    try:
        if path.suffix.lower() == ".graphml":
            return nx.read_graphml(path)
        # NetworkX refuses a repeated edge unless the file says that it may have some.
        text = path.read_text(encoding="utf-8-sig")
        if not re.search(r"\bmultigraph\s+\d", text):
            text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1", text, count=1)
        G = nx.parse_gml(text, label=None)
    except (nx.NetworkXError, ParseError, ValueError, KeyError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: {cause}; export it again, in UTF-8") from None
    names = {node: str(name) for node, name in G.nodes(data="label") if name is not None}
    return nx.relabel_nodes(G, names) if len(set(names.values())) == len(G) else G


def networkx_parts(
    G: Any, source: str, weights: Column | None, directed: bool
) -> tuple[Edges, Table]:
    """A NetworkX graph's edges, and its nodes' attributes as a table with the ids first."""
    G = G.to_directed(as_view=True) if directed else G
    place = {node: i for i, node in enumerate(G)}
    listed = list(G.edges(data=True))
    pairs = np.array([(place[u], place[v]) for u, v, _ in listed], np.int32).reshape(-1, 2)
    # To NetworkX, an edge that states no weight has weight 1.
    default = {"weight": 1} if any("weight" in values for *_, values in listed) else {}
    default |= G.graph.get("edge_default", {})
    edge_table = _attributes(source, (default | values for *_, values in listed))
    edges = with_weights(Edges(list(map(str, G)), pairs, table=edge_table), weights)
    default = G.graph.get("node_default", {})
    rows = ({"(node)": str(node)} | default | values for node, values in G.nodes(data=True))
    return edges, _attributes(source, rows)


def _attributes(source: str, rows: Iterable[Mapping[str, Any]]) -> Table:
    """A column for each attribute, or for each entry of one that is a vector."""
    flat = [dict(cell for item in row.items() for cell in _cells(*item)) for row in rows]
    names = list(dict.fromkeys(name for row in flat for name in row))
    cells = np.array([[row.get(name, "") for name in names] for row in flat], TEXT)
    return Table(source, cells.reshape(len(flat), len(names)), names=names)


def _cells(name: str, value: Any) -> list[tuple[str, str]]:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return [(f"{name}[{i}]", str(entry)) for i, entry in enumerate(value)]
    return [(str(name), "" if value is None else str(value))]
