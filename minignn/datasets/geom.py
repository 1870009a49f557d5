"""The seven graphs of Geom-GCN (Pei et al. 2020), each with ten 48/32/20 splits."""

from dataclasses import replace

import numpy as np

from minignn.datasets.cache import fetch
from minignn.datasets.dataset import Dataset, row_normalise
from minignn.datasets.planetoid import load_planetoid
from minignn.datasets.splits import PARTS, Split
from minignn.graph import from_edges

CITATION_GRAPHS = ("cora", "citeseer", "pubmed")
WEB_GRAPHS = ("chameleon", "cornell", "texas", "wisconsin")


def load_geom(graph: str) -> Dataset:
    """One of CITATION_GRAPHS or WEB_GRAPHS."""
    data = load_planetoid(graph) if graph in CITATION_GRAPHS else _web_graph(graph)
    splits = []
    for i in range(10):
        with np.load(fetch(f"geom-gcn/splits/{graph}_split_0.6_0.2_{i}.npz")) as masks:
            train, val, test = (masks[f"{part}_mask"] for part in PARTS)
        splits.append(Split.from_masks(train, val, test, "Geom-GCN splits"))
    return replace(data, splits=splits, name=f"geom-{graph}")


def _web_graph(graph: str) -> Dataset:
    """Links stay directed, as in the papers: symmetrising makes a different benchmark."""
    folder = f"geom-gcn/new_data/{graph}"
    edges = np.loadtxt(fetch(f"{folder}/out1_graph_edges.txt"), dtype=int, skiprows=1)
    text = fetch(f"{folder}/out1_node_feature_label.txt").read_text()
    table = np.loadtxt(text.replace(",", "\t").splitlines(), dtype=np.int32, skiprows=1)
    table = table[np.argsort(table[:, 0])]  # id, features, label
    A = from_edges(edges, len(table), directed=True)
    return Dataset(A, row_normalise(table[:, 1:-1]).astype(np.float32), table[:, -1])
