"""The facts about a data set that `minignn info` prints."""

from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from minignn.datasets.dataset import Dataset
from minignn.datasets.splits import PARTS
from minignn.graph import is_symmetric, symmetrise


def summarise(data: Dataset) -> dict[str, Any]:
    """Counts of everything. Edges and components ignore direction, and loops do not count."""
    undirected = symmetrise(data.adjacency)
    return {
        "name": data.name,
        "nodes": data.n_nodes,
        "edges": undirected.nnz // 2,
        "directed": not is_symmetric(data.adjacency),
        "weighted": bool((undirected.data != 1).any()),
        "components": int(connected_components(undirected, return_labels=False)),
        "isolated": int((np.diff(undirected.indptr) == 0).sum()),
        "graphs": 1 if data.graph_id is None else len(np.unique(data.graph_id)),
        "features": data.n_features,
        "classes": data.n_classes,
        "labelled": int(data.labelled.sum()),
        "splits": [
            {"name": split.name, **{part: len(getattr(split, part)) for part in PARTS}}
            for split in data.splits
        ],
        "notes": list(data.notes),
    }
