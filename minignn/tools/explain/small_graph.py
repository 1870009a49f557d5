"""The small graph that a walk uses: a made-up one, or a piece of the user's."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import breadth_first_order

from minignn.arrays import Dense, Sparse
from minignn.datasets import Dataset
from minignn.datasets.dataset import is_labelled
from minignn.errors import InputError
from minignn.gradcheck.tracing.values import is_array
from minignn.graph import as_adjacency, from_edges

MOST_NODES, MOST_FEATURES, MOST_CLASSES = 12, 6, 6
CUT_TO_NODES, CUT_TO_FEATURES = 8, 3


@dataclass
class SmallGraph:
    """A graph that is small enough to draw, with a label of -1 on each node outside the loss."""

    A: Sparse
    X: Dense
    labels: Dense
    class_names: list[str]
    node_ids: list[str] = field(default_factory=list)
    positions: Dense | None = None
    notes: list[str] = field(default_factory=list)
    point: str = ""  # what the example was made to show

    @property
    def node_names(self) -> list[str]:
        return self.node_ids or list(map(str, range(len(self.X))))

    @property
    def classes(self) -> dict[int, str]:
        """The name of each labelled node's class, or of its classes."""
        names = {}
        for i in self.scored.tolist():
            chosen = np.flatnonzero(self.labels[i]) if self.labels.ndim == 2 else [self.labels[i]]
            names[i] = ", ".join(self.class_names[k] for k in chosen) or "none"
        return names

    @property
    def scored(self) -> Dense:
        return np.flatnonzero(is_labelled(self.labels))


def enlarged(graph: SmallGraph) -> SmallGraph:
    """With a path of 13 more nodes, 7 of them labelled. No width of a small model is 7 or 13."""
    n, path = len(graph.X), from_edges([(i, i + 1) for i in range(12)], 13)
    labels = graph.labels[np.r_[:n, np.zeros(13, int)]]
    labels[n:], labels[-6:] = 0, -1
    X = np.resize(graph.X, (n + 13, graph.X.shape[1]))
    return SmallGraph(sp.block_diag([graph.A, path], "csr"), X, labels, graph.class_names)


def five_nodes() -> SmallGraph:
    """Directed, so that P and P.T differ. Each node's weights add up to 1, so P = (A + I) / 2."""
    weights = {(0, 1): 0.6, (0, 3): 0.4, (1, 2): 1, (2, 0): 0.8, (2, 4): 0.2, (3, 2): 1, (4, 3): 1}
    return SmallGraph(
        A=from_edges(list(weights), 5, weights=list(weights.values()), directed=True),
        X=np.array([[2.0, 0], [1, -1], [0, 1], [-1, 1], [0, 2]]),
        labels=np.array([0, -1, -1, -1, 1]),
        class_names=["0", "1"],
        positions=np.array([[1.1, 1], [0, 0], [2.2, 0], [3.3, 1], [4.4, 0]]),
    )


def suited_to(model: Any, graph: SmallGraph) -> SmallGraph:
    """A made-up graph has weights only to make P round. It loses them if P is round without."""
    P = sp.csr_array(model.operator(graph.A.sign())).toarray()
    return dataclasses.replace(graph, A=graph.A.sign()) if np.allclose(P, P.round(1)) else graph


def five_nodes_for(model: Any) -> SmallGraph:
    """A model that adds up its neighbours gets two nodes that only a count can tell apart."""
    graph = suited_to(model, five_nodes())
    if np.array_equal(sp.csr_array(model.operator(graph.A)).toarray(), graph.A.toarray()):
        graph.X = np.eye(2)[[0, 1, 0, 1, 0]]
        graph.point = (
            "Nodes 0 and 4 have the same features, and so do their neighbours. But node 0 has two "
            "neighbours and node 4 has one, so a sum tells them apart where a mean would not."
        )
    return graph


def graph_of(model: Any, arrays: tuple[Any, ...], labels: Any) -> SmallGraph:
    """The graph for a model that was given nothing, a data set, or A and X."""
    if not arrays:
        example = five_nodes_for(model)
        return example if labels is None else from_arrays(example.A, example.X, labels)
    if len(arrays) == 1 and isinstance(arrays[0], Dataset) and labels is None:
        return from_dataset(arrays[0])
    if len(arrays) > 2 or np.ndim(arrays[0]) != 2:
        raise InputError("after a model, give a Dataset, or an adjacency matrix A and features X")
    return from_arrays(arrays[0], arrays[1] if arrays[1:] else None, labels)


def operator_among(arguments: dict[str, Any]) -> Any:
    """A function's first operator that is small enough to draw, or None."""
    for name, P in arguments.items():
        is_operator = sp.issparse(P) or is_array(P) and name in ("A", "L", "P")
        if is_operator and P.ndim == 2 and P.shape[0] == P.shape[1] <= MOST_NODES:
            return P
    return None


def graph_of_operator(P: Any) -> SmallGraph:
    A, n, usual = as_adjacency(abs(P)), P.shape[0], five_nodes()
    is_usual = n == 5 and (A.sign() != usual.A.sign()).nnz == 0
    positions = usual.positions if is_usual else None
    return SmallGraph(A, np.zeros((n, 0)), np.full(n, -1), [], positions=positions)


def from_arrays(A: Any, X: Any, labels: Any) -> SmallGraph:
    """A user's graph. What is left out is made up."""
    n, notes = np.shape(A)[0], []
    if X is None:
        X = np.resize(five_nodes().X, (n, 2))
        notes.append("The features are made up.")
    if labels is None:
        labels = np.full(n, -1)
        labels[-1:], labels[:1] = 1, 0
        notes.append("The labels are made up: class 0 on the first node, and class 1 on the last.")
    X = X if sp.issparse(X) else np.asarray(X, np.float64)
    n_classes = max(2, int(np.max(labels, initial=0)) + 1) if np.ndim(labels) == 1 else 0
    example = from_dataset(Dataset(A, X, labels, class_names=list(map(str, range(n_classes)))))
    example.notes += notes
    return example


def from_dataset(data: Dataset) -> SmallGraph:
    """The data set, or a piece of it. The loss is on its first split's training nodes."""
    scored = data.splits[0].train if data.splits else np.flatnonzero(data.labelled)
    labels = np.full_like(data.labels, -1)
    labels[scored] = data.labels[scored]
    names, notes = list(data.class_names), []
    if not len(scored):
        labels, names = np.r_[0, np.full(data.n_nodes - 1, -1)], ["0", "1"]
        notes.append("No node has a label, so the first is given class 0 of 2.")

    nodes = np.arange(data.n_nodes)
    if data.n_nodes > MOST_NODES:
        centre = scored[0] if len(scored) else 0
        nearest = breadth_first_order(data.adjacency, centre, directed=False)[0]
        nodes = np.sort(nearest[:CUT_TO_NODES])
        notes.append(
            f"The graph is cut down from {data.n_nodes:,} nodes to the {len(nodes)} nearest to "
            f"node {data.node_ids[centre]}, and P is built from that piece."
        )
    X, labels = sp.csr_array(data.features[nodes]).toarray().astype(np.float64), labels[nodes]
    if data.n_features > MOST_FEATURES:
        X = X[:, np.sort(np.argsort(-X.var(axis=0), kind="stable")[:CUT_TO_FEATURES])]
        notes.append(f"Of {data.n_features:,} features, the {X.shape[1]} that vary most are kept.")
    if len(names) > MOST_CLASSES:
        n_classes = len(names)
        labels, names = _fewer_classes(labels, names)
        notes.append(f"Of {n_classes:,} classes, {len(names)} are kept.")
    A = data.adjacency[nodes][:, nodes].astype(np.float64)
    return SmallGraph(A, X, labels, names, [data.node_ids[i] for i in nodes.tolist()], notes=notes)


def _fewer_classes(labels: Dense, names: list[str]) -> tuple[Dense, list[str]]:
    """Keep the classes that occur, and at least three in all."""
    if labels.ndim == 2:
        return labels[:, :3], names[:3]
    present = np.unique(labels[labels >= 0]).tolist()
    kept = sorted(list(dict.fromkeys([*present, 0, 1, 2]))[: max(3, len(present))])
    return np.where(labels < 0, -1, np.searchsorted(kept, labels)), [names[k] for k in kept]
