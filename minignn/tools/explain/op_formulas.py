"""One entry's formula, for the library's ops whose equations have sums over classes or edges.

Each function takes the op's arguments, the name of an output and the index of its entry. It returns
text, such as "exp(E[0, 1]) / (...)", whose names formulas.py replaces by their numbers.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from minignn import engine
from minignn.models import gat
from minignn.tools.explain import samples

Arguments = dict[str, Any]


def _sum(terms: Iterable[str]) -> str:
    return " + ".join(terms) or "0"


def _edges(given: Arguments) -> list[tuple[int, int, int]]:
    """(e, i, j) for each edge e, from node j to node i."""
    receivers, senders = given["P"].tocoo().coords
    return [(e, int(i), int(j)) for e, (i, j) in enumerate(zip(receivers, senders, strict=True))]


def _softmax_cross_entropy(given: Arguments, output: str, *index: int) -> str:
    nodes, labels, classes = list(given["nodes"]), given["labels"], given["logits"].shape[1]

    def softmax(i: int, k: int) -> str:
        return f"exp(logits[{i}, {k}]) / ({_sum(f'exp(logits[{i}, {c}])' for c in range(classes))})"

    if not index:
        return f"-({_sum(f'log({softmax(i, labels[i])})' for i in nodes)}) / {len(nodes)}"
    i, k = index
    return f"dloss ({softmax(i, k)} - {int(labels[i] == k)}) / {len(nodes)}" if i in nodes else "0"


def _binary_cross_entropy(given: Arguments, output: str, *index: int) -> str:
    labels = given["labels"]
    entries = [(int(i), k) for i in given["nodes"] for k in range(labels.shape[1])]
    if not index:
        chances = (f"{'' if labels[i, k] else '1 - '}sigmoid(logits{[i, k]})" for i, k in entries)
        return f"-({_sum(f'log({chance})' for chance in chances)}) / {len(entries)}"
    return f"dloss (sigmoid(logits) - labels) / {len(entries)}" if index in entries else "0"


def _squared_error(given: Arguments, output: str, *index: int) -> str:
    entries = [list(entry) for entry in np.ndindex(given["X"].shape)]
    if index:
        return f"2 (X - signals) / {len(entries)}"
    return f"({_sum(f'(X{entry} - signals{entry})²' for entry in entries)}) / {len(entries)}"


def _edge_softmax(given: Arguments, output: str, edge: int, *head: int) -> str:
    edges = _edges(given)
    rivals = [[e, *head] for e, i, _ in edges if i == edges[edge][1]]  # into the same node
    if output == "w":
        return f"exp(E) / ({_sum(f'exp(E{k})' for k in rivals)})"
    return f"w (dw - ({_sum(f'w{k} dw{k}' for k in rivals)}))"


def _weighted_messages(given: Arguments, output: str, row: int, column: int = 0) -> str:
    """For Z_i = Σ_j w_ij H_j, where w may have a column for each head, and H may be called S."""
    edges, has_heads, H = _edges(given), given["w"].ndim == 2, "H" if "H" in given else "S"
    width = given[H].shape[1] // (given["w"].shape[1] if has_heads else 1)
    if output == "dw":
        _, i, j = edges[row]
        columns = range(column * width, (column + 1) * width)
        return _sum(f"dZ{[i, c]} {H}{[j, c]}" for c in columns)
    head = [column // width] if has_heads else []
    if output == "Z":
        return _sum(f"w{[e, *head]} {H}{[j, column]}" for e, i, j in edges if i == row)
    return _sum(f"w{[e, *head]} dZ{[i, column]}" for e, i, j in edges if j == row)


def _score_edges(given: Arguments, output: str, row: int, column: int) -> str:
    d = given["a"].shape[1] // 2
    products = [  # (the entry of C, the entry of a, the entry of S) for each term of the sums
        ([e, h], [h, end * d + c], [node, h * d + c])
        for e, *ends in _edges(given)
        for h in range(len(given["a"]))
        for end, node in enumerate(ends)
        for c in range(d)
    ]
    if output == "C":
        return _sum(f"a{a} S{S}" for C, a, S in products if [row, column] == C)
    if output == "da":
        return _sum(f"S{S} dC{C}" for C, a, S in products if a == [row, column])
    return _sum(f"a{a} dC{C}" for C, a, S in products if [row, column] == S)


BY_CODE: dict[Any, Callable[..., str]] = {
    engine.softmax_cross_entropy.__code__: _softmax_cross_entropy,
    engine.binary_cross_entropy.__code__: _binary_cross_entropy,
    samples.squared_error.__code__: _squared_error,
    engine.edge_softmax.__code__: _edge_softmax,
    engine.propagate_edges.__code__: _weighted_messages,
    gat.attend.__code__: _weighted_messages,
    gat.score_edges.__code__: _score_edges,
}
