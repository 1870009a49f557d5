"""The facts about a data set that `minignn info` prints."""

from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from minignn.datasets.dataset import Dataset
from minignn.datasets.splits import PARTS
from minignn.graph import is_symmetric, symmetrise


def summarise(data: Dataset) -> dict[str, Any]:
    """Counts of everything. Edges have directions only if the graph was read with them."""
    A, is_directed = data.adjacency, not is_symmetric(data.adjacency)
    undirected = symmetrise(A) if is_directed else A
    # In an undirected graph the strong components are the components, and quicker to find.
    components = connected_components(undirected, connection="strong", return_labels=False)
    counting = ["edges are counted without direction"] * (is_directed and not data.recipe.directed)
    return {
        "name": data.name,
        "nodes": data.n_nodes,
        "edges": A.nnz if data.recipe.directed else undirected.nnz // 2,
        "directed": is_directed or data.recipe.directed,
        "weighted": bool((A.data != 1).any()),
        "components": int(components),
        "isolated": int((np.diff(undirected.indptr) == 0).sum()),
        "graphs": 1 if data.graph_id is None else len(np.unique(data.graph_id)),
        "features": data.n_features,
        "classes": data.n_classes,
        "labelled": int(data.labelled.sum()),
        "splits": [
            {"name": split.name, **{part: len(getattr(split, part)) for part in PARTS}}
            for split in data.splits
        ],
        "notes": [*data.notes, *counting],
    }
