"""The 24 protein interaction graphs (Zitnik and Leskovec 2017; Hamilton et al. 2017)."""

import json
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from minignn.datasets.dataset import Dataset
from minignn.datasets.splits import Split
from minignn.graph import from_edges


def read_ppi(path: Path) -> Dataset:
    """Read the published archive. Its train, valid and test parts hold different graphs."""
    edges, nodes, n = [], [], 0
    arrays: dict[str, list[np.ndarray]] = {"feats": [], "labels": [], "graph_id": []}
    with ZipFile(path) as archive:
        for part in ("train", "valid", "test"):
            for kind, loaded in arrays.items():
                loaded.append(np.load(archive.open(f"{part}_{kind}.npy")))
            links = json.loads(archive.read(f"{part}_graph.json"))["links"]
            edges += [(n + link["source"], n + link["target"]) for link in links]
            nodes.append(n + np.arange(len(arrays["feats"][-1])))
            n += len(nodes[-1])

    features, labels, graph_id = (np.concatenate(loaded) for loaded in arrays.values())
    part_of_node = np.repeat(np.arange(3), [len(part) for part in nodes])
    _, graph_id = np.unique(3 * graph_id + part_of_node, return_inverse=True)  # parts may reuse ids
    split = Split(nodes[0], nodes[1], nodes[2], "unseen graphs")
    features = features.astype(np.float32)
    return Dataset(from_edges(edges, n), features, labels, [split], graph_id=graph_id, name="ppi")
