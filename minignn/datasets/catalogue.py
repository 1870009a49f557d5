"""Data sets by name. A name states the protocol as well as the graph."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from minignn.datasets.bundled import load_cora, load_karate
from minignn.datasets.cache import fetch
from minignn.datasets.dataset import Dataset
from minignn.datasets.geom import CITATION_GRAPHS, WEB_GRAPHS, load_geom
from minignn.datasets.npz import read_npz
from minignn.datasets.planetoid import load_planetoid
from minignn.datasets.ppi import read_ppi
from minignn.errors import unknown

DATASETS: dict[str, Callable[[], Dataset]] = {
    "karate": load_karate,
    "cora": load_cora,
    **{f"planetoid-{graph}": partial(load_planetoid, graph) for graph in CITATION_GRAPHS},
    **{f"geom-{graph}": partial(load_geom, graph) for graph in CITATION_GRAPHS + WEB_GRAPHS},
    "ppi": lambda: read_ppi(fetch("ppi/ppi.zip")),
}


def load(source: str | Path) -> Dataset:
    """A data set by name, or a graph from a file."""
    if source in DATASETS:
        return DATASETS[str(source)]()
    if Path(source).suffix == ".npz":
        return read_npz(Path(source))
    raise unknown("data set", source, DATASETS)
