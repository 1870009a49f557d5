"""The part of any data set that a spectral figure can use."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import breadth_first_order

from minignn.analysis import components
from minignn.arrays import Indices, Sparse
from minignn.datasets import Dataset
from minignn.errors import InputError
from minignn.graph import is_symmetric, symmetrise


class Part(NamedTuple):
    """Some nodes, the edges among them, and a name that says what was left out."""

    nodes: Indices
    A: Sparse
    name: str


def connected_part(data: Dataset, most: int | None = None) -> Part:
    """The largest component with direction ignored, cut to the `most` nodes nearest its first."""
    A = symmetrise(data.adjacency)
    if not A.nnz:
        raise InputError(f"{data.name} has no edges; this figure needs a graph that has some")
    component = components(A)[0]
    nodes = np.sort(breadth_first_order(A, component[0], return_predecessors=False)[:most])
    name = data.name if is_symmetric(data.adjacency) else f"undirected {data.name}"
    if len(nodes) < len(component):
        name = f"a {len(nodes):,}-node part of {name}"
    elif len(nodes) < data.n_nodes:
        name = f"the largest component of {name}"
    return Part(nodes, A[nodes][:, nodes], name)
