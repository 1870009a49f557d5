"""Test what `fit` assumes of a model. These faults give wrong results with right gradients."""

import copy
from itertools import chain
from typing import Any

import numpy as np
import scipy.sparse as sp

from minignn.arrays import Backward, Dense, Indices, Matrix, Params, Sparse
from minignn.gradcheck.contract import KEEPS_STATE
from minignn.gradcheck.inputs import random_graph
from minignn.gradcheck.report import Mistake
from minignn.gradcheck.tracing.nudging import differ
from minignn.gradcheck.tracing.values import copy_of, is_array, leaves, same
from minignn.graph import from_edges, is_symmetric, within_hops
from minignn.models import Model, reach_of, takes_rows

_BEYOND = 6  # hops past the stated reach, to which the test graph extends
_LONGEST = 1000  # a longer reach is not tested
_CHAINS = 4  # so that one inactive ReLU cannot hide what a node reads


class ModelChecks:
    """The tests run with no dropout, so that the same input must give the same output."""

    def __init__(
        self, model: Model, params: Params, A: Sparse, X: Matrix, rng: np.random.Generator
    ) -> None:
        self.model, self.params, self.A, self.X, self.rng = model, params, A, X, copy.deepcopy(rng)
        self.directed = not is_symmetric(A)
        self.unused = copy.copy(model)  # it has seen no input, so it can have cached none
        getattr(self.unused, "__dict__", {}).update(copy_of(getattr(model, "__dict__", {})))
        self.notes: list[str] = []

    def first_fault(self) -> Mistake | None:
        return self._state() or self._every_gradient() or self._rows() or self._reach()

    def some_rows(self, count: int) -> Indices:
        return np.sort(self.rng.permutation(self.A.shape[0])[: max(count, 1)])

    def _forward(self, X: Matrix, P: Sparse, **options: Any) -> tuple[Dense, Backward]:
        params, X, P = copy_of((self.params, X, P))
        return self.model.forward(params, X, P, None, **options)

    def _features(self, n: int) -> Matrix:
        """Other features, of the same kind as X."""
        width = self.X.shape[1]
        if not sp.issparse(self.X):
            return self.rng.standard_normal((n, width))
        rows = np.repeat(np.arange(n), 8)
        columns, values = self.rng.integers(width, size=rows.size), self.rng.random(rows.size)
        return sp.csr_array((values, (rows, columns)), shape=(n, width))

    def _state(self) -> Mistake | None:
        """A model must cache no input. `state_fault` tests the rest, as for any function."""
        before = self._attributes()
        symptom, after = self._interference(before), self._attributes()
        changed = [path[0] for path in after if not same(after[path], before.get(path, ()))]
        if symptom:
            cause = f"it changes self.{changed[0]}, and " if changed else ""
            return Mistake("state", KEEPS_STATE.format(cause + symptom))
        if changed:
            self.notes.append(f"forward changes self.{changed[0]}.")
        return None

    def _interference(self, before: dict[tuple[Any, ...], Any]) -> str | None:
        n, P = self.A.shape[0], self.model.operator(self.A)
        logits = np.array(self._forward(self.X, P)[0])
        other_P = self.model.operator(random_graph(n, self.rng, directed=self.directed))
        other_X = self._features(n)
        other_logits, _ = self._forward(other_X, other_P)
        # If no ReLU is active, any input gives the same logits, and the rows differ by rounding.
        rows_differ = not _close(logits, np.broadcast_to(logits[0], logits.shape))
        # If few are, the logits take few values, and one input may give the old ones by luck.
        more = (self._forward(self._features(n), other_P)[0] for _ in range(20))
        if rows_differ and all(same(new, logits) for new in chain([other_logits], more)):
            return "new features and a new graph give the old logits"
        repeats = same(self._forward(self.X, P)[0], logits)
        first_logits, _ = self.unused.forward(*copy_of((self.params, other_X, other_P, None)))
        # If the model holds nothing that changed, it is random, which the gradient check will say.
        has_changed = differ(self._attributes(), before)
        if not _close(first_logits, other_logits) and (has_changed or repeats):
            return "its logits depend on an earlier input"
        return None

    def _attributes(self) -> dict[tuple[Any, ...], Any]:
        """The arrays and numbers that the model holds."""
        held = leaves(getattr(self.model, "__dict__", {}))
        return {
            path: copy_of(v)
            for path, v in held
            if is_array(v) or isinstance(v, int | float | np.number)
        }

    def _every_gradient(self) -> Mistake | None:
        logits, backward = self._forward(self.X, self.model.operator(self.A))
        grads = backward(np.ones_like(logits))
        if not isinstance(grads, dict):
            return Mistake(
                "shape", "A model's backward must return a dict, with the keys of params."
            )
        if absent := [name for name in self.params if grads.get(name) is None]:
            return Mistake("term", f"backward returned no gradient for {', '.join(absent)}.")
        return None

    def _rows(self) -> Mistake | None:
        if not takes_rows(self.model):
            return None
        n, P = self.A.shape[0], self.model.operator(self.A)
        every_row, _ = self._forward(self.X, P)
        for rows in map(self.some_rows, (1, 3, n - 1)):
            if not _close(self._forward(self.X, P, rows=rows)[0], every_row[rows]):
                hint = "forward(..., rows=rows) must give those rows of the full pass's logits"
                return Mistake("rows", f"{hint}, and for {len(rows)} of {n} nodes it does not.")
        return None

    def _reach(self) -> Mistake | None:
        reach = getattr(self.model, "reach", None)
        if reach is None or reach > _LONGEST:
            return None
        tests = [self._chains(reach + _BEYOND, one_way) for one_way in {False, self.directed}]
        hops = (
            k
            for k in range(reach, reach + _BEYOND)
            if all(self._is_enough(k, *test) for test in tests)
        )
        enough = next(hops, None)
        if enough == reach:
            return None
        found = f"reach is {reach}, but an output depends on nodes further off"
        if reach_of(self.model) is None:
            self.notes.append(f"The inherited {found}. `fit` ignores it, and uses the whole graph.")
            return None
        remedy = "Make it None" if enough is None else f"Make it {enough}, or None"
        return Mistake(
            "reach", f"{found}, so `fit` would train on too little of the graph. {remedy}."
        )

    def _chains(self, length: int, one_way: bool) -> tuple[Matrix, Sparse, Indices, Dense]:
        """Features, an operator, the heads of some long chains, and the logits at those heads."""
        nodes = np.arange(_CHAINS * (length + 1)).reshape(_CHAINS, -1)
        edges = np.column_stack([nodes[:, :-1].ravel(), nodes[:, 1:].ravel()])
        weights = self.rng.uniform(20, 40, len(edges))  # heavy edges carry a signal a long way
        A = from_edges(edges, nodes.size, weights=weights, directed=one_way)
        X, P, heads = self._features(nodes.size), self.model.operator(A), nodes[:, [0, -1]].ravel()
        return X, P, heads, self._forward(X, P)[0][heads]

    def _is_enough(self, hops: int, X: Matrix, P: Sparse, heads: Indices, logits: Dense) -> bool:
        """Whether the logits stay the same on the part of the graph that `fit` would keep."""
        kept = within_hops(P, heads, hops)
        return _close(
            self._forward(X[kept], P[kept][:, kept])[0][np.searchsorted(kept, heads)], logits
        )


def _close(A: Dense, B: Dense) -> bool:
    return np.shape(A) == np.shape(B) and not np.abs(A - B).max() > 1e-10 * np.abs(B).max()
