"""What the rows and columns of each array stand for: nodes, edges or attention heads.

Sizes cannot tell, since an array may have 12 rows and the graph 12 edges by chance. So a model is
also run on a larger graph, with one more head. An axis that grew as the edges did is on the edges.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import scipy.sparse as sp

from minignn.arrays import Dense
from minignn.tools.explain.small_graph import SmallGraph
from minignn.tools.explain.small_model import sizes_of
from minignn.tools.explain.step import Step

Kinds = tuple[str | None, ...]  # for each axis, a key of `Labels.names`, or None

PARAMETERS = {"W", "b", "g", "a", "c", "theta"}  # the library's names, for `infer_from_sizes`


class Labels:
    """`names[kind]` labels an axis of that kind. `edges` holds (receiver, sender) for each edge."""

    def __init__(self, graph: SmallGraph | None = None, P: Any = None, model: Any = None) -> None:
        heads, width = (sizes_of(model).get(size, 0) for size in ("heads", "hidden"))
        nodes = graph.node_names if graph else []
        is_operator = graph and np.shape(P) == graph.A.shape
        self.edges = np.transpose(sp.coo_array(P).coords).tolist() if is_operator else []
        self.names = {
            "node": nodes,
            "edge": [f"{nodes[i]}←{nodes[j]}" for i, j in self.edges],
            "labelled node": [nodes[i] for i in graph.scored] if graph else [],
            "column of a head": list(map(str, range(heads * width))),
            "head": [f"head {h}" for h in range(heads)],
        }
        self._kinds: dict[int, Kinds] = {}  # by the id of an array

    def kinds(self, A: Dense) -> Kinds:
        return self._kinds.get(id(A), (None,) * A.ndim)

    def set_kinds(self, A: Dense, kinds: Kinds) -> None:
        self._kinds[id(A)] = kinds

    def infer(self, steps: list[Step], larger_steps: list[Step], larger: "Labels") -> None:
        """Compare each array's shape with its shape in the same pass on a larger graph."""
        growth = {(len(names), len(larger.names[kind])): kind for kind, names in self.names.items()}
        shapes = {place: A.shape for place, A in _arrays_of(larger_steps)}
        for place, A in _arrays_of(steps):
            if place in shapes and len(shapes[place]) == A.ndim:
                kinds = [growth.get(sizes) for sizes in zip(A.shape, shapes[place], strict=True)]
                rows = [None if kind == "column of a head" else kind for kind in kinds[:-1]]
                self.set_kinds(A, (*rows, *kinds[-1:]))

    def infer_from_sizes(self, steps: list[Step]) -> None:
        """For a function's own arrays, which cannot be made larger: by sizes and usual names."""
        n, arrays = len(self.names["node"]), list(_arrays_of(steps))
        skipped = {id(A) for (*_, name), A in arrays if name.removeprefix("d") in PARAMETERS}
        for (*_, name), A in arrays:
            if A.ndim in (1, 2) and id(A) not in skipped and len(A) in {n, len(self.edges)} - {0}:
                columns = "node" if name == "P" and A.shape == (n, n) else None
                kinds = "node" if len(A) == n else "edge", columns
                self._kinds.setdefault(id(A), kinds[: A.ndim])

    def axes(self, A: Dense) -> list[list[str]]:
        """The labels along each axis."""
        sizes = zip(self.kinds(A), A.shape, strict=True)
        return [self.names[kind] if kind else list(map(str, range(size))) for kind, size in sizes]

    def entry(self, name: str, A: Dense, flat: int) -> str:
        """Such as "A[0←3, head 1]", for A.flat[flat]."""
        index = zip(self.axes(A), np.unravel_index(flat, A.shape), strict=True)
        return f"{name}[{', '.join(axis[i] for axis, i in index)}]" if A.ndim else name

    def columns(self, A: Dense) -> int:
        """How many to show. A vector is a row, unless its entries are on the nodes or the edges."""
        return 1 if A.ndim == 0 or A.ndim == 1 and self.kinds(A)[0] else A.shape[-1] or 1

    def rows(self, A: Dense) -> list[str]:
        """A label for each row that is shown."""
        axes = self.axes(A) if A.ndim == 1 and self.kinds(A)[0] else self.axes(A)[:-1]
        return [", ".join(labels) for labels in product(*axes)]

    def heads(self, A: Dense) -> list[str]:
        """The labels of its columns, if there is one for each head."""
        return self.names["head"] if self.kinds(A)[1:][-1:] == ("head",) else []


def _arrays_of(steps: list[Step]) -> Iterator[tuple[tuple[Any, ...], Dense]]:
    """Every array, with a key for its place in the pass that ends in its name."""
    turns: Counter[tuple[str, str]] = Counter()
    for step in (step for top in steps for step in top.in_reading_order()):
        key = step.function, step.direction
        turns[key] += 1
        for group, arrays in enumerate((step.given, step.outputs)):
            yield from (((*key, turns[key], group, name), A) for name, A in arrays.items())
