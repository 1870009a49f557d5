"""Cora, Citeseer and Pubmed with the public split of Yang, Cohen and Salakhutdinov (2016)."""

import collections
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from minignn.datasets.cache import fetch
from minignn.datasets.dataset import Dataset, row_normalise
from minignn.datasets.splits import Split
from minignn.errors import InputError
from minignn.graph import from_edges

# A pickle can call whatever it names, so these Python 2 files may name nothing else.
_ALLOWED = {
    "numpy.ndarray": np.ndarray,
    "numpy.dtype": np.dtype,
    "numpy.core.multiarray._reconstruct": np.empty(0).__reduce__()[0],
    "scipy.sparse.csr.csr_matrix": sp.csr_matrix,
    "collections.defaultdict": collections.defaultdict,
    "__builtin__.list": list,
}


def unpickle(path: Path) -> Any:
    """Read a Planetoid pickle, refusing any class outside the allow-list."""

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            if f"{module}.{name}" not in _ALLOWED:
                raise InputError(f"{path} names {module}.{name}, so it is not a Planetoid file")
            return _ALLOWED[f"{module}.{name}"]

    with path.open("rb") as file:
        return Unpickler(file, encoding="latin1").load()


def load_planetoid(graph: str) -> Dataset:
    """One of "cora", "citeseer" and "pubmed"."""
    y, allx, ally, tx, ty, neighbours = (
        unpickle(fetch(f"planetoid/ind.{graph}.{part}"))
        for part in ("y", "allx", "ally", "tx", "ty", "graph")
    )
    test = np.loadtxt(fetch(f"planetoid/ind.{graph}.test.index"), dtype=int)
    n = len(neighbours)

    # Row i of tx and ty belongs to node test[i]. 15 of Citeseer's nodes have no row at all.
    node_of_row = np.concatenate([np.arange(len(ally)), test], dtype=np.int32)
    rows = sp.vstack([allx, tx]).tocoo()
    X = sp.csr_array((rows.data, (node_of_row[rows.row], rows.col)), (n, rows.shape[1]))
    labels = np.full(n, -1)
    labels[node_of_row] = np.vstack([ally, ty]).argmax(axis=1)

    A = from_edges([(i, j) for i, others in neighbours.items() for j in others], n)
    split = Split(np.arange(len(y)), len(y) + np.arange(500), test, "public split")
    features = row_normalise(X).astype(np.float32)
    return Dataset(A, features, labels, [split], name=f"planetoid-{graph}")
