"""A graph as one .npz file: edges, features, labels, and optionally graph_id and three masks."""

from pathlib import Path

import numpy as np

from minignn.datasets.dataset import Dataset
from minignn.datasets.splits import PARTS, Split, stratified_split
from minignn.graph import from_edges


def read_npz(path: Path, *, directed: bool = False) -> Dataset:
    """Features are left as given. Without masks, the split is seeded and stratified."""
    with np.load(path, allow_pickle=False) as file:
        arrays = dict(file)
    features, labels = arrays["features"], arrays["labels"]
    if "train_mask" in arrays:
        train, val, test = (arrays[f"{part}_mask"] for part in PARTS)
        split = Split.from_masks(train, val, test)
    else:
        split = stratified_split(labels)
    A = from_edges(arrays["edges"], len(features), directed=directed)
    return Dataset(A, features, labels, [split], graph_id=arrays.get("graph_id"), name=path.name)
