"""Put edges and a table of nodes together as a Dataset."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from minignn.datasets.dataset import Dataset
from minignn.datasets.per_node import identity_features
from minignn.datasets.readers import features, formats
from minignn.datasets.readers.edges import Edges, list_edges, read_edge_table, read_weights
from minignn.datasets.readers.files import format_of
from minignn.datasets.readers.labels import Targets, read_targets
from minignn.datasets.readers.nodes import id_column, join, possible_ids, read_node_table
from minignn.datasets.readers.table import Table
from minignn.datasets.ready_made import merge_edges
from minignn.datasets.recipe import Choices
from minignn.datasets.words import quoted
from minignn.errors import InputError


def read_graph(source: Any, nodes: Any, choices: Choices) -> Dataset:
    """`source` is a Path, a DataFrame or a NetworkX graph. Nodes come in their table's order."""
    name, like = source.name if isinstance(source, Path) else "graph", choices.like
    if like and not like.columns and (like.ready_made or not like.nodes):
        raise InputError(f"the model takes ready-made features, which {name} lacks; use an .npz")
    edges, table = _edges_and_nodes(source, nodes, choices)
    if table is None:
        if like.columns if like else choices.label is not None or choices.features or choices.split:
            raise InputError(f"{name} has only edges; give the nodes' columns with --nodes FILE")
        table = Table(name, pd.DataFrame(columns=[0]))
    if not edges.ids:
        raise InputError(f"{name} has no nodes; check that it is the right file")
    id_at = id_column(table, edges.ids) if table.unit else 0
    ids, place = join(edges, table, id_at)
    weights, weight_column = read_weights(edges, choices.weights)
    A, merges = merge_edges(place[edges.pairs], len(ids), weights, choices.directed)

    if like:
        targets = Targets(np.full(len(ids), -1))
        with suppress(InputError):  # a graph to predict on may have labels, but needs none
            targets = read_targets(replace(table, notes=[]), id_at, len(ids), choices)
        columns = features.columns_like(table, like)
    else:
        targets = read_targets(table, id_at, len(ids), choices)
        columns = features.choose_columns(table, id_at, targets, choices)
    if empty := [name for name, values in columns.items() if pd.isna(values).all()]:
        raise InputError(f"{table.source}: {empty[0]} is empty; fill it in, or train without it")
    if not (recipe := like):
        as_given = hasattr(source, "is_multigraph") and nodes is None
        recipe = features.plan_scaling(table, columns, as_given)
        kept = {k: getattr(choices, k) for k in ("directed", "bipartite", "ends", "unlabelled")}
        recipe = replace(recipe, weights=weight_column, label=targets.name, **kept)
    if not columns:
        X, recipe = identity_features(ids, A, recipe)
        table.notes.append("no features, so each node gets one of its own")
    elif lacking := ids[len(table) :]:
        problem = f"the id {quoted(lacking[0])} is not in {table.source}"
        remedy = f"add the missing rows ({len(lacking):,}), or pass --features none"
        raise edges.error(edges.ids.index(lacking[0]), f"{problem}; {remedy}")
    else:
        X = features.scale_columns(table, columns, recipe)
        recipe = replace(recipe, nodes=[], graph=None)  # `load` adds any feature for each node
    notes = [*edges.table.notes, *merges, *table.notes]
    labels, class_names, splits, *_ = targets
    return Dataset(A, X, labels, splits, ids, class_names, None, name, notes, recipe, True)


def _edges_and_nodes(source: Any, nodes: Any, choices: Choices) -> tuple[Edges, Table | None]:
    """A table of nodes takes the place of a graph's own attributes."""
    kind = format_of(source) if isinstance(source, Path) else None
    table = None
    if hasattr(source, "is_multigraph"):
        edges, table = formats.network_parts(source, "graph", choices.directed)
    elif kind in formats.PARSERS:
        edges, table = formats.read_network(source, kind, choices.directed)
    elif kind in ("Matrix Market", "NumPy"):
        edges = formats.read_sparse(source, kind, choices.directed)
    else:
        known = cache(lambda: set() if nodes is None else possible_ids(nodes))
        rows = read_edge_table(source, choices, known)
        matrix = None if choices.ends else formats.square_matrix(rows, choices.directed)
        edges = matrix or list_edges(rows, choices)
    if choices.bipartite and not edges.ends:
        raise InputError(f"{edges.table.source} is not two columns of ids; leave out --bipartite")
    return edges, table if nodes is None else read_node_table(nodes, choices, edges.ids)
