"""What makes a model or a measure the same one as in an earlier sweep.

minignn's own are known by what they compute on a small fixed graph, so their records outlive any
edit that leaves the numbers alone. A user's are known by their code and state, since they may
hold something that only matters on the user's graph.
"""

import copy
import math
from collections.abc import Callable
from dataclasses import fields, replace
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np
import scipy.sparse as sp

from minignn.datasets import Dataset, Split
from minignn.experiments.digest import digest, is_ours
from minignn.graph import from_edges
from minignn.models import GCN, Base, Model
from minignn.training import Run, fit

Measure = Callable[[Run, Dataset], Any]  # returns something that JSON can hold
Identity = dict[str, Any]  # {"code": a digest or None, "computes": a few numbers}

_TOLERANCE = 1e-8  # relative; far above the rounding of float64, and far below a change of formula
_MOST_HIDDEN, _MOST_ARRAYS = 32, 150  # a larger model is tried at this width and size


def is_built_in(model: Model) -> bool:
    """Whether the model is one of minignn's, with no state besides its settings."""
    if not (isinstance(model, Base) and is_ours(type(model))):
        return False
    return set(vars(model)) == {field.name for field in fields(model)}


def model_identity(model: Model, *, sparse: bool, multilabel: bool) -> Identity:
    """The small graph has the same kind of features and labels as the data to be trained on."""
    code = None if is_built_in(model) else digest(model)
    data = _small_graph(sparse, multilabel)
    return {"code": code, "computes": _attempt(lambda: _computed(_smaller(model), data))}


def measure_identity(measure: Measure) -> Identity:
    """A user's measure is never tried, since it may write files or take long."""
    if isinstance(measure, FunctionType) and is_ours(measure) and not measure.__closure__:
        data = _small_graph(sparse=False, multilabel=False)
        run = fit(GCN(layers=3), data, epochs=20, dtype=np.float64, progress=False)
        if computes := _attempt(lambda: [measure(run, data)]):
            return {"code": None, "computes": computes}
    return {"code": digest(measure), "computes": []}


def same(first: Identity | None, second: Identity | None) -> bool:
    """Whether two identities agree, up to the rounding that differs between processors."""
    if first is None or second is None:
        return first is second
    if first["code"] != second["code"] or len(first["computes"]) != len(second["computes"]):
        return False
    pairs = zip(first["computes"], second["computes"], strict=True)
    return all(math.isclose(a, b, rel_tol=_TOLERANCE) for a, b in pairs)


def _computed(model: Model, data: Dataset) -> list[Any]:
    """A pass in each mode, the gradients, the decay, and three epochs of `fit` itself."""
    rng = np.random.default_rng(0)
    params = model.init(data.n_features, data.n_classes, rng, np.float64)
    logits, _ = model.forward(params, data.features, model.operator(data.adjacency))
    noisy, backward = model.forward(params, data.features, model.operator(data.adjacency, rng), rng)
    grads = backward(rng.standard_normal(noisy.shape))
    decays = {name: model.decay(name) for name in params}
    # A fixed rate, so that a model whose own rate makes it diverge still has an identity.
    run = fit(model, data, epochs=3, lr=0.01, dtype=np.float64, progress=False)
    losses = [(epoch.train_loss, epoch.val_loss) for epoch in run.history]
    return [logits, noisy, grads, decays, [run.params, losses, run.test_score]]


def _attempt(compute: Callable[[], list[Any]]) -> list[float]:
    """One number for each result; or none, since a user's model may suit one graph only."""
    try:
        with np.errstate(all="ignore"):
            return [_summary(result) for result in compute()]
    except Exception:  # a real fault is raised again by the training itself
        return []


def _summary(result: Any) -> float:
    """A weighted sum that sees each entry's sign and place. No terms cancel, so it rounds well."""
    entries = np.nan_to_num(_entries(result), nan=1.0, posinf=2.0, neginf=3.0)
    weights = 2 + np.sin(np.arange(len(entries)))
    return float(f"{weights @ (abs(entries) + entries / 2):.11g}")


def _entries(result: Any) -> Any:
    if isinstance(result, dict):
        result = [result[key] for key in sorted(result)]
    if isinstance(result, list | tuple):
        return np.concatenate([np.zeros(0), *map(_entries, result)])
    return np.asarray(result, np.float64).ravel()


def _smaller(model: Model) -> Model:
    """A copy that is cheap to run."""
    if not isinstance(model, Base):
        return copy.deepcopy(model)
    small: Any = copy.deepcopy(model)
    if "hidden" in vars(small) and small.hidden > _MOST_HIDDEN:
        small = replace(small, hidden=_MOST_HIDDEN)
    while is_built_in(small) and small.layers > 1 and len(small.shapes(1, 1)) > _MOST_ARRAYS:
        small = replace(small, layers=small.layers // 2)
    return small


@cache
def _small_graph(sparse: bool, multilabel: bool) -> Dataset:
    """A path of 40 nodes with a hub at one end, and classes of unequal size."""
    n, rng = 40, np.random.default_rng(0)
    edges = [(i, i + 1) for i in range(n - 1)] + [(0, i) for i in range(2, 30)] + [(3, 7), (5, 9)]
    # More features than training nodes, and fewer than all nodes: a model may branch on that.
    X = rng.standard_normal((n, 12)) * (rng.random((n, 12)) < 0.7)
    labels = rng.integers(2, size=(n, 3)) if multilabel else np.arange(n) % 4 % 3
    split = Split(np.arange(0, 30, 3), np.arange(1, n, 3), np.arange(2, n, 3))
    return Dataset(from_edges(edges, n), sp.csr_array(X) if sparse else X, labels, [split])
