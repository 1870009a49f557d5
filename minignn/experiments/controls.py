"""Train a model beside its controls, and collect the evidence that `findings` weighs."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from minignn import analysis
from minignn.analysis.tracing import require_room
from minignn.arrays import Dense, Params
from minignn.datasets import Dataset
from minignn.errors import Diverged
from minignn.models import GCN, MLP, Model
from minignn.training import Run, fit
from minignn.training.batches import batches, evaluate
from minignn.training.scores import score

SAMPLE = 200  # nodes behind each pairwise measure


class Signals(NamedTuple):
    """What a trace says of the rows' collapse and of the signals' size."""

    qms_by_layer: Dense  # on the largest component, since each component has its own limit
    qms: float  # of the last layer or of the logits, whichever is more varied
    activation_norms: Dense
    gradient_norms: Dense

    @property
    def activations(self) -> float:
        """The last layer's norm over the largest."""
        return _share_left(self.activation_norms)

    @property
    def gradients(self) -> float:
        """The first layer's norm over the largest."""
        return _share_left(self.gradient_norms[::-1])


class Contrast(NamedTuple):
    """One set of weights, run on the graph and then with every edge removed, so that P = I."""

    with_graph: Signals
    without_graph: Signals


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """The measurements behind a diagnosis."""

    model: Model
    data: Dataset
    seed: int
    run: Run | None  # None if training diverged, and then the trace is of the untrained model
    error: str
    last_train_score: float  # early stopping restores weights from before any memorising
    trace: analysis.Trace
    final: Contrast  # of the traced weights
    initial: Contrast  # a start that starves the first layers can be hidden by later growth
    baselines: dict[str, Run]  # two layers, by their names in MODELS
    chance: dict[str, float]  # on the "train" and "val" nodes


def run_controls(model: Model, data: Dataset, *, seed: int = 0, progress: bool = True) -> Evidence:
    """Train on the first split, trace with and without the graph, and train the baselines."""
    require_room(model, data)
    run, error, last_train_score = None, "", math.nan
    latest: Params = {}
    try:
        run = fit(model, data, seed=seed, progress=progress, on_epoch=lambda w, _: latest.update(w))
        (train,) = batches(model, data, [data.splits[0].train], np.float32)
        _, last_train_score = evaluate(model, train, latest)
    except Diverged as diverged:
        error = str(diverged)

    initial, trace = _contrast(model, data, None, seed)
    final = initial
    if run:
        del trace  # hold one trace at a time
        final, trace = _contrast(model, data, run.params, seed)

    baselines = {}
    for name, shallow in {"gcn": GCN(hidden=64), "mlp": MLP(epochs=200)}.items():
        try:
            baselines[name] = fit(shallow, data, seed=seed, progress=progress)
        except Diverged:
            continue  # the features overflow any model, which the model's own error says
    split = data.splits[0]
    chance = {"train": _chance(data, split.train), "val": _chance(data, split.val)}
    return Evidence(
        model, data, seed, run, error, last_train_score, trace, final, initial, baselines, chance
    )


def _contrast(
    model: Model, data: Dataset, params: Params | None, seed: int
) -> tuple[Contrast, analysis.Trace]:
    no_edges = replace(data, adjacency=sp.csr_array(data.adjacency.shape))
    without_graph = _signals(analysis.trace(model, no_edges, params, seed=seed), data)
    trace = analysis.trace(model, data, params, seed=seed)
    return Contrast(_signals(trace, data), without_graph), trace


def _signals(trace: analysis.Trace, data: Dataset) -> Signals:
    nodes = analysis.components(data.adjacency)[0]
    rows = nodes if len(nodes) > 1 else slice(None)
    qms = np.array(
        [
            analysis.qms(H[rows], sample=SAMPLE) if np.isfinite(H).all() else math.nan
            for H in (*trace.embeddings.values(), trace.logits)
        ]
    )
    # JKNet and DAGNN read their early layers too, so a collapsed last layer is not enough.
    return Signals(qms[:-1], float(qms[-2:].max()), trace.activation_norms, trace.gradient_norms)


def _share_left(norms: Dense) -> float:
    """The last of the norms over the largest: 0 if all are 0, and NaN if there are none."""
    if not norms.size or not np.isfinite(norms).all():
        return math.nan
    return float(norms[-1] / norms.max()) if norms.any() else 0.0


def _chance(data: Dataset, nodes: Dense) -> float:
    """The best score on `nodes` of giving them all the same answer."""
    labels = data.labels[nodes]
    if not data.is_multilabel:
        return float(np.bincount(labels).max() / len(labels))
    share = labels.mean(axis=0)  # the best fixed answer is the commonest few labels
    return max(score(np.broadcast_to(share >= s, labels.shape), labels) for s in np.unique(share))
