"""The cases of benchmarks/diagnosis.py: (the planted cause or None, a graph's name, a model)."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import planted_faults as faults
import scipy.sparse as sp

from minignn import models as m
from minignn.datasets import load
from minignn.datasets.generators import block_model

GRADIENT, DIVERGENCE, RATE = "wrong gradient", "divergence", "learning rate"
REGULARISATION, EPOCHS = "too much regularisation", "too few epochs"
SMOOTHING, VANISHING, RANK = "over-smoothing", "vanishing signal or gradient", "rank collapse"
GRAPH, FEATURES, OVERFITTING = "unhelpful graph", "weak features", "overfitting"
EXAMPLE = Path(__file__).parent.parent / "data" / "example"


def shuffled(data, seed=0):
    return replace(data, labels=np.random.default_rng(seed).permutation(data.labels))


def scaled(data, factor):
    return replace(data, features=data.features * factor)


def only_degree(data):
    degree = np.diff(data.adjacency.indptr)[:, None]
    return replace(data, features=(degree - degree.mean()) / degree.std())


def rewired(data, seed=0):
    """The same graph on the wrong nodes."""
    order = np.random.default_rng(seed).permutation(data.n_nodes)
    return replace(data, adjacency=sp.csr_array(data.adjacency[order][:, order]))


GRAPHS = {
    "3 blocks": lambda: block_model(400, 3, features=32),
    "5 blocks": lambda: block_model(500, 5, degree=12, homophily=0.7, features=24, seed=1),
    "islands": lambda: block_model(300, 3, homophily=1.0),
    "mixed blocks": lambda: block_model(400, 3, homophily=1 / 3, signal=3, seed=2),
    "3 blocks, degree only": lambda: only_degree(graph("3 blocks")),
    "5 blocks, no signal": lambda: block_model(500, 5, degree=12, features=2, signal=0, seed=3),
    "3 blocks, shuffled": lambda: shuffled(graph("3 blocks")),
    "3 blocks, huge": lambda: scaled(graph("3 blocks"), 1e36),
    "wisconsin, shuffled": lambda: shuffled(graph("geom-wisconsin")),
    "example": lambda: load(EXAMPLE / "edges.csv", nodes=EXAMPLE / "nodes.csv", label="club"),
}


@cache
def graph(name):
    return GRAPHS[name]() if name in GRAPHS else load(name)


# The rules were developed on these.
DEVELOPMENT = [
    (GRADIENT, "cora", faults.Ascending()),
    (GRADIENT, "3 blocks", faults.ForgetsTranspose()),
    (DIVERGENCE, "3 blocks", m.GCN(layers=4, lr=1e30)),
    (DIVERGENCE, "3 blocks, huge", m.ResGCN(layers=8, hidden=16, lr=1.0, epochs=50)),
    (RATE, "cora", m.GCN(lr=5)),
    (RATE, "5 blocks", m.GCNII(layers=4, hidden=16, lr=3, epochs=150)),
    (RATE, "5 blocks", m.APPNP(hidden=16, lr=1e-6, epochs=150)),
    (REGULARISATION, "cora", m.GCN(weight_decay=1)),
    (REGULARISATION, "cora", m.GCN(dropout=0.97)),
    (REGULARISATION, "5 blocks", m.GraphSAGE(hidden=16, weight_decay=100)),
    (REGULARISATION, "5 blocks", m.ROPTV(layers=1, hidden=16, input_dropout=0.999, epochs=100)),
    (EPOCHS, "cora", m.GCN(epochs=3)),
    (EPOCHS, "cora", m.GCN(epochs=5)),
    (EPOCHS, "5 blocks", m.ChebNet(epochs=2)),
    (SMOOTHING, "cora", m.SGC(layers=128)),
    (SMOOTHING, "karate", m.SGC(layers=150, epochs=20)),
    (SMOOTHING, "3 blocks", m.APPNP(layers=40, alpha=0, hidden=16, epochs=100)),
    (SMOOTHING, "5 blocks", m.ROPTV(layers=16, hidden=16, epochs=60)),
    (SMOOTHING, "5 blocks", m.GCN(layers=16, start="identity", dropout=0, epochs=100)),
    (VANISHING, "cora", m.GCN(layers=16)),
    (VANISHING, "3 blocks", faults.SmallMLP(layers=16, hidden=16, epochs=100)),
    (VANISHING, "5 blocks", faults.SmallSAGE(layers=12, hidden=16, epochs=60)),
    (RANK, "cora", m.GCN(layers=8)),
    (RANK, "5 blocks", faults.RankOneGCN(layers=6, epochs=100)),
    (GRAPH, "geom-wisconsin", m.GCN()),
    (GRAPH, "mixed blocks", m.SGC()),
    (GRAPH, "mixed blocks", m.GCN(layers=3)),
    (FEATURES, "3 blocks, degree only", m.GCN()),
    (FEATURES, "5 blocks, no signal", m.SGC()),
    (OVERFITTING, "3 blocks, shuffled", m.GCN(hidden=128)),
    (OVERFITTING, "wisconsin, shuffled", m.MLP(hidden=16, epochs=200)),
    (None, "cora", m.GCN()),
    (None, "cora", m.SGC()),
    (None, "karate", m.GCN()),
    (None, "example", m.GCN()),
    (None, "geom-wisconsin", m.MLP()),
    (None, "islands", m.SGC(layers=50)),
    (None, "islands", m.GCN()),
    (None, "mixed blocks", m.GraphSAGE(hidden=16)),
    (None, "3 blocks", m.GCNII(hidden=16, epochs=200)),
    (None, "3 blocks", m.JKNet(layers=12, hidden=16, dropout=0.2, epochs=100)),
    (None, "3 blocks", m.FastGCN()),
    (None, "5 blocks", m.APPNP(hidden=16, epochs=200)),
    (None, "3 blocks", m.ROPTV(layers=2, hidden=16, epochs=200)),
    (None, "5 blocks", m.IncepGCN(hidden=16, epochs=100)),
    (None, "5 blocks", m.NGCN(order=2, copies=1, epochs=100)),
]

HELD_OUT = []
