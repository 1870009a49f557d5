"""The small graph, the small model and the round numbers that a walk uses."""

import copy
import dataclasses
from dataclasses import dataclass, field
from inspect import Signature
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import breadth_first_order

from minignn.arrays import Backward, Dense, Sparse
from minignn.datasets import Dataset
from minignn.datasets.dataset import is_labelled
from minignn.errors import InputError
from minignn.gradcheck import Case, in_float64
from minignn.gradcheck.tracing.values import is_array, leaves
from minignn.graph import as_adjacency, from_edges, propagation_matrix

MOST_NODES, MOST_FEATURES, MOST_CLASSES = 12, 6, 6
MOST_ENTRIES = 10_000  # in all the parameters, or in all of a function's arrays
CUT_TO_NODES, CUT_TO_FEATURES = 8, 3

# A setting above its limit becomes the small value: {name: (limit, small value)}.
SIZES = {
    "layers": (8, 2),
    "steps": (8, 2),
    "hidden": (6, 3),
    "heads": (2, 2),
    "order": (3, 2),
    "copies": (2, 1),
}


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


def small_copy(values: Any, remedy: str) -> Any:
    """A copy in float64, in which finite differences are good. Too many entries are refused."""
    entries = sum(np.prod(A.shape) for _, A in leaves(values) if is_array(A))
    if entries > MOST_ENTRIES:
        raise InputError(f"explain shows up to {MOST_ENTRIES:,} entries, not {entries:,}; {remedy}")
    return in_float64(values)


def shrunk(model: Any, width: int = 3) -> tuple[Any, list[str]]:
    """A copy of the model that fits on a page, and a note of what was changed."""
    sizes, limits = sizes_of(model), SIZES | {"hidden": (SIZES["hidden"][0], width)}
    changes = {name: limits[name][1] for name, size in sizes.items() if size > limits[name][0]}
    listed = ", ".join(f"{name} from {sizes[name]} to {value}" for name, value in changes.items())
    return with_sizes(model, changes), [f"Shrunk to fit the page: {listed}."] if changes else []


def sizes_of(model: Any) -> dict[str, int]:
    """Those of a model's settings that SIZES names."""
    is_dataclass = dataclasses.is_dataclass(model)
    known = [f.name for f in dataclasses.fields(model)] if is_dataclass else dir(model)
    settable = [k for k in SIZES if not isinstance(getattr(type(model), k, 0), property)]
    sizes = {name: getattr(model, name) for name in settable if name in known}
    return {name: size for name, size in sizes.items() if isinstance(size, int)}


def with_sizes(model: Any, changes: dict[str, int]) -> Any:
    if not changes:
        return model
    if dataclasses.is_dataclass(type(model)):
        return dataclasses.replace(model, **changes)
    changed = copy.copy(model)
    vars(changed).update(changes)
    return changed


def lasso() -> dict[str, Any]:
    """Two signals of three entries, each measured twice. Here ‖B‖² is 2."""
    return {
        "B": np.array([[0.6, 0.8, 1.0], [0.8, -0.6, 0.0]]),
        "X": np.array([[1.0, 0, 0.5], [0, -1, 0]]),
        "Y": np.array([[1.0, 0.8], [-0.8, 0.6]]),
        "lam": 0.2,
        "step": 0.5,
    }


def squared_error(X: Dense, *, signals: Dense) -> tuple[Dense, Backward]:
    """loss = mean (X - signals)²: how far the estimates X are from the true `signals`."""
    error = X - signals

    def backward(dloss: float = 1.0) -> Dense:
        """dX = 2 (X - signals) / the number of entries: the slope of a square. `dloss` is 1."""
        return 2 * error * dloss / error.size

    return np.mean(error**2), backward


def weighted_total(logits: Dense, *, G: Dense) -> tuple[Dense, Backward]:
    """loss = Σ G ⊙ logits: made-up weights G give every logit a gradient."""

    def backward(dloss: float = 1.0) -> Dense:
        """dlogits = dloss G"""
        return dloss * G

    return np.sum(G * logits), backward


def made_up_gradient(shape: tuple[int, ...]) -> Dense:
    """Round numbers, none of them 0."""
    return np.resize([1, -1, 2, 0.5, -2, 1, -0.5], shape)[()]


def operands(signature: Signature, case: Case | None = None) -> dict[str, Any]:
    """Arguments for a function that was given none, by the names that the library uses.

    They are round numbers on the five nodes, or else one case of the checker's search.
    """
    graph, H = five_nodes(), np.array([[2.0, -1], [1, 3], [-2, 1], [-1, 2], [3, -2]])
    P = case.P if case else propagation_matrix(graph.A)
    (receivers, senders), n = P.tocoo().coords, P.shape[0]
    known = {
        **dict.fromkeys(("H", "X", "S", "Z", "logits"), H),
        "H0": np.array([[1.0, 2], [-1, 1], [2, -1], [1, 1], [-2, 1]]),
        "W": np.array([[1.0, -0.5], [2, 0.5]]),
        **{"b": np.array([0.5, -1]), "g": np.array([2.0, 0.5])},
        **dict.fromkeys(("E", "M"), np.resize([1.0, -1, 2, 0, -2], (P.nnz, 2))),
        **{"P": P, "w": np.resize([1, 2, 0.5, 1, 3], P.nnz)},
        **{"senders": senders, "receivers": receivers, "n": n},
        **{"alpha": 0.1, "beta": 0.5, "theta": 1.5, "rate": 0.5, "order": 2},
        **{"labels": graph.labels, "nodes": graph.scored},
    }
    if case:  # the sample W is square, which the function may need, so there is one width
        d = case.d
        known |= {name: case.normal(n, d) for name in ("H", "X", "S", "Z", "logits", "H0")}
        known |= {"W": case.normal(d, d), "b": case.normal(d), "g": case.normal(d)}
        known |= {"E": case.normal(P.nnz, d), "M": case.normal(P.nnz, d)}
        known |= {"alpha": case.alpha, "beta": case.beta, "rate": case.beta, "order": case.steps}
        known |= {"labels": np.arange(n) % d, "nodes": np.arange(0, n, 2)}
    if "B" in signature.parameters:
        known = lasso() | {"X": np.array([[0.5, 0, 0.5], [0, -0.5, -0.2]])}
    return {name: known[name] for name in signature.parameters if name in known}
