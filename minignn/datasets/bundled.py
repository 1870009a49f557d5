"""The two graphs that ship with the package. data/README.md gives their sources."""

from importlib.resources import files

import numpy as np
import scipy.sparse as sp

from minignn.arrays import Dense
from minignn.datasets.dataset import Dataset, row_normalise
from minignn.datasets.splits import per_class_split
from minignn.graph import from_edges


def _arrays(name: str) -> dict[str, Dense]:
    with (files("minignn.datasets") / "files" / f"{name}.npz").open("rb") as file:
        return dict(np.load(file))


def load_karate() -> Dataset:
    """Zachary's karate club: 34 members, one-hot features, and the side that each one took."""
    saved = _arrays("karate")
    labels = saved["labels"]
    return Dataset(
        from_edges(saved["edges"], 34),
        np.eye(34, dtype=np.float32),
        labels,
        [per_class_split(labels, per_class=4, val=8, test=18)],
        class_names=saved["class_names"].tolist(),
        name="karate",
    )


def load_cora() -> Dataset:
    """The LINQS Cora: 2,708 papers, their words, their citations and their seven subjects."""
    saved = _arrays("cora")
    labels, (papers, words) = saved["labels"], saved["words"].astype(np.int32)
    X = sp.csr_array((np.ones(len(words)), (papers, words)))
    return Dataset(
        from_edges(saved["edges"], len(labels)),
        row_normalise(X).astype(np.float32),
        labels,
        [per_class_split(labels, per_class=20, val=500, test=1000)],
        node_ids=saved["paper_ids"].tolist(),
        class_names=saved["class_names"].tolist(),
        name="cora",
    )
