"""Read a user's graph, choosing the reader by the file's name."""

from pathlib import Path
from typing import Any

import numpy as np

from minignn.datasets.assemble import Choices, assemble
from minignn.datasets.dataset import Dataset
from minignn.datasets.edges import read_edge_table, read_edges
from minignn.datasets.formats import networkx_parts, read_matrix_market, read_networkx_file
from minignn.datasets.nodes import possible_ids, read_node_table
from minignn.errors import InputError


def read_graph(source: Any, nodes: str | Path | None, choices: Choices) -> Dataset:
    """`source` is a Path or a NetworkX graph. A node table takes the place of its attributes."""
    is_file = isinstance(source, Path)
    name, suffix = (source.name, source.suffix.lower()) if is_file else ("graph", None)
    table = None
    try:
        if suffix in (None, ".gml", ".graphml"):
            G = read_networkx_file(source) if is_file else source
            edges, table = networkx_parts(
                G, str(source) if is_file else name, choices.weights, choices.directed
            )
        elif suffix in (".mtx", ".mm") or _is_matrix_market(source):
            edges = read_matrix_market(source, choices.weights, choices.directed)
        else:
            listed = read_edge_table(source)
            if nodes is not None:
                hashtags = bool(np.strings.startswith(listed.cells[:1000, :2], "#").any())
                table = read_node_table(Path(nodes).expanduser(), hashtags=hashtags)
            known = None if table is None else possible_ids(table)
            return assemble(name, read_edges(listed, choices.weights, known), table, choices)
        if nodes is not None:
            table = read_node_table(Path(nodes).expanduser(), hashtags=False)
    except OSError as error:
        raise InputError(
            f"cannot read {error.filename}: {error.strerror}; check the path"
        ) from None
    return assemble(name, edges, table, choices, as_given=not is_file and nodes is None)


def _is_matrix_market(path: Path) -> bool:
    """As an edge list, its line of sizes would pass for an edge."""
    if not path.is_file():
        return False  # a pipe can be read only once
    with path.open("rb") as file:
        return file.read(14) == b"%%MatrixMarket"
