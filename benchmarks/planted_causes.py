"""The cases of benchmarks/diagnosis.py: (the planted cause or None, a graph's name, a model)."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import planted_faults as faults
import scipy.sparse as sp
from scipy.spatial import KDTree

from minignn import models as m
from minignn.datasets import Dataset, load, stratified_split
from minignn.datasets.generators import block_model
from minignn.graph import from_edges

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


def neighbours(n=500, signal=1.2):
    """Points in a square, each joined to its 12 nearest. A node's class is its quadrant."""
    rng = np.random.default_rng(7)
    points = rng.random((n, 2))
    _, near = KDTree(points).query(points, 13)
    A = from_edges(np.column_stack([np.repeat(np.arange(n), 13), near.ravel()]), n)
    labels = (points > 0.5) @ [1, 2]
    X = signal * np.eye(4, 12)[labels] + rng.standard_normal((n, 12))
    return Dataset(A, X.astype(np.float32), labels, [stratified_split(labels)])


def tagged(data):
    """Three tags for each node, which follow from its class."""
    return replace(data, labels=(data.labels[:, None] + 1 >> np.arange(3)) & 1, class_names=())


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
    # These serve only the held-out cases.
    "2 blocks": lambda: block_model(360, 2, degree=8, homophily=0.85, features=40, seed=11),
    "6 blocks": lambda: block_model(600, 6, degree=14, features=48, signal=2, seed=12),
    "6 blocks, tags": lambda: tagged(graph("6 blocks")),
    "6 blocks, huge": lambda: scaled(graph("6 blocks"), 1e35),
    "6 blocks, shuffled": lambda: shuffled(graph("6 blocks"), 5),
    "6 blocks, degree only": lambda: only_degree(graph("6 blocks")),
    "4 blocks, rewired": lambda: rewired(block_model(480, 4, signal=3.5, seed=13)),
    "quadrants": neighbours,
    "quadrants, degree only": lambda: only_degree(neighbours()),
    "cora, rewired": lambda: rewired(graph("cora")),
    "cora, shuffled": lambda: shuffled(graph("cora"), 3),
    "cora, degree only": lambda: only_degree(graph("cora")),
    "texas, shuffled": lambda: shuffled(graph("geom-texas"), 4),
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

# These were written after the rules were fixed, and no rule was changed to suit them.
CITESEER = "planetoid-citeseer"
HELD_OUT = [
    (GRADIENT, CITESEER, faults.FrozenLayer(layers=4, hidden=16)),
    (GRADIENT, "quadrants", faults.DoubledBias()),
    (GRADIENT, "2 blocks", faults.SwappedAttention()),
    (DIVERGENCE, "quadrants", m.GraphSAGE(layers=3, hidden=16, lr=1e20, epochs=80)),
    (DIVERGENCE, "6 blocks, huge", m.ChebNet(lr=100, epochs=60)),
    (RATE, CITESEER, m.GCN(lr=20)),
    (RATE, "quadrants", m.GAT(heads=2, lr=1e-6, epochs=120)),
    (RATE, "6 blocks", m.ResGCN(layers=4, hidden=16, lr=2, epochs=150)),
    (RATE, "6 blocks, tags", m.GCN(lr=1e-5)),
    (REGULARISATION, CITESEER, m.SGC(weight_decay=10)),
    (REGULARISATION, "geom-texas", m.MLP(weight_decay=0.5)),
    (REGULARISATION, "quadrants", m.GCNII(layers=4, hidden=16, dropout=0.98, epochs=150)),
    (REGULARISATION, "6 blocks", m.DAGNN(layers=4, hidden=16, weight_decay=3, epochs=150)),
    (EPOCHS, CITESEER, m.APPNP(hidden=16, epochs=4)),
    (EPOCHS, "geom-cornell", m.MLP(epochs=3)),
    (EPOCHS, "6 blocks", m.GCNIIStar(layers=4, hidden=16, epochs=6)),
    (EPOCHS, "quadrants", m.FastGCN(epochs=2)),
    (SMOOTHING, "example", m.SGC(layers=96)),
    (SMOOTHING, "6 blocks", m.SGC(layers=48)),
    (SMOOTHING, "2 blocks", m.PPNP(alpha=1e-4, hidden=16, epochs=120)),
    (SMOOTHING, "2 blocks", m.GCNII(layers=32, hidden=8, alpha=0, dropout=0, epochs=80)),
    (SMOOTHING, "6 blocks", m.ROPTV(layers=1, order=200, hidden=16, input_dropout=0, epochs=40)),
    (VANISHING, "example", m.GCN(layers=32, epochs=100)),
    (VANISHING, "quadrants", faults.SmallCheb(layers=10, epochs=60)),
    (VANISHING, "2 blocks", faults.SmallGAT(layers=8, heads=1, epochs=50)),
    (VANISHING, "6 blocks", faults.SmallFastGCN(layers=12, epochs=60)),
    (RANK, "6 blocks", faults.RankOneMLP(layers=8, hidden=16, epochs=100)),
    (RANK, "quadrants", faults.RankOneFastGCN(layers=6, epochs=100)),
    (RANK, "6 blocks", faults.PositiveGCN(layers=10, epochs=100)),
    (GRAPH, "geom-texas", m.GCN()),
    (GRAPH, "cora, rewired", m.SGC()),
    (GRAPH, "4 blocks, rewired", m.GAT(heads=2, epochs=150)),
    (FEATURES, "cora, degree only", m.GCN()),
    (FEATURES, "quadrants, degree only", m.APPNP(hidden=16, epochs=150)),
    (FEATURES, "6 blocks, degree only", m.GraphSAGE(hidden=16)),
    (OVERFITTING, "cora, shuffled", m.SGC()),
    (OVERFITTING, "6 blocks, shuffled", m.GraphSAGE(dropout=0, epochs=100)),
    (OVERFITTING, "texas, shuffled", m.ChebNet()),
    (None, CITESEER, m.GCN()),
    (None, CITESEER, m.SGC()),
    (None, "cora", m.APPNP(epochs=200)),
    (None, "cora", m.ChebNet()),
    (None, "geom-texas", m.MLP()),
    (None, "geom-cornell", m.GraphSAGE()),
    (None, "example", m.GCNII(layers=8, hidden=32, epochs=300)),
    (None, "quadrants", m.GCN()),
    (None, "quadrants", m.SGC(layers=8)),
    (None, "quadrants", m.GAT(heads=2, epochs=200)),
    (None, "2 blocks", m.PPNP(hidden=16, epochs=200)),
    (None, "2 blocks", m.ResGCN(layers=4, hidden=16, epochs=200)),
    (None, "6 blocks", m.DAGNN(layers=4, hidden=32, epochs=200)),
    (None, "6 blocks, tags", m.GCN(hidden=32)),
    (None, "4 blocks, rewired", m.MLP()),
]
