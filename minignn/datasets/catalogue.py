"""Data sets by name. A name states the protocol as well as the graph."""

from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from minignn.datasets.assemble import Choices
from minignn.datasets.bundled import load_cora, load_karate
from minignn.datasets.cache import fetch
from minignn.datasets.columns import Column
from minignn.datasets.dataset import Dataset
from minignn.datasets.geom import CITATION_GRAPHS, WEB_GRAPHS, load_geom
from minignn.datasets.npz import read_npz
from minignn.datasets.per_node import with_feature_per_node
from minignn.datasets.planetoid import load_planetoid
from minignn.datasets.ppi import read_ppi
from minignn.datasets.recipe import Recipe
from minignn.datasets.user_graphs import read_graph
from minignn.errors import InputError, unknown

DATASETS: dict[str, Callable[[], Dataset]] = {
    "karate": load_karate,
    "cora": load_cora,
    **{f"planetoid-{graph}": partial(load_planetoid, graph) for graph in CITATION_GRAPHS},
    **{f"geom-{graph}": partial(load_geom, graph) for graph in CITATION_GRAPHS + WEB_GRAPHS},
    "ppi": lambda: read_ppi(fetch("ppi/ppi.zip")),
}


def load(
    source: Any,
    *,
    nodes: str | Path | None = None,
    label: Column | None = None,
    features: Sequence[Column] | None = None,
    split: Column | None = None,
    weights: Column | None = None,
    directed: bool = False,
    feature_per_node: bool = False,
    like: Recipe | None = None,
) -> Dataset:
    """A data set by name, or a graph from a file or from NetworkX. Bad input raises InputError.

    `nodes` is a table with a row for each node. `label`, `features` and `split` choose among its
    columns and `weights` among the edges', by name or by position from 1. `split` and `weights`
    may be "none". `like` is the recipe of an earlier data set, whose columns and scaling to use.
    """
    if not isinstance(source, str | PathLike) and not hasattr(source, "is_multigraph"):
        raise InputError(
            "load takes a name, a path or a NetworkX graph; use from_arrays for arrays"
        )
    if like is not None:
        directed, weights = like.directed, like.weights if weights is None else weights
    is_named = isinstance(source, str) and source in DATASETS
    if isinstance(source, str | PathLike) and not is_named:
        source = _existing(source)
    if is_named or isinstance(source, Path) and source.suffix.lower() == ".npz":
        given = {"nodes": nodes, "label": label, "features": features, "split": split}
        given |= {} if like else {"weights": weights, "directed": directed and is_named or None}
        for option in (option for option, value in given.items() if value is not None):
            raise InputError(f"{source} is complete in itself; leave out --{option}")
        data = DATASETS[source]() if is_named else read_npz(source, directed=directed)
    else:
        features = [features] if isinstance(features, str) else features
        data = read_graph(source, nodes, Choices(label, features, split, weights, directed, like))
    if like and like.nodes and (like.ready_made or like.columns and data.recipe.columns):
        return with_feature_per_node(data, like)
    return with_feature_per_node(data) if feature_per_node else data


def _existing(source: str | PathLike[str]) -> Path:
    path = Path(source).expanduser()
    if path.exists():
        return path
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"there is no file {path}; check the path")
    raise unknown("data set or file", str(source), DATASETS)
