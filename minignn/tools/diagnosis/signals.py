"""What the traces show, layer by layer. They explain a cause that a retraining has proved."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minignn import analysis
from minignn.analysis.measures import norm
from minignn.arrays import Dense, Indices, Params
from minignn.datasets import Dataset
from minignn.models import Model
from minignn.tools.diagnosis.changes import without_edges

SAMPLE = 1_500  # nodes whose rows are kept and measured
CHARTS = {
    "activations": "activation norm",
    "gradients": "gradient norm",
    "qms": "QMS",
    "rank": "effective rank",
}


@dataclass(frozen=True, eq=False, repr=False)
class Layers:
    """A summary of one trace. Each array has an entry for each layer; NaN after an overflow."""

    name: str  # of its line in the charts
    layers: list[int]
    activations: Dense  # ‖H_l‖_F
    gradients: Dense  # ‖dH_l‖_F
    qms: Dense  # within the largest component, since each component has its own limit
    rank: Dense  # the effective rank
    rows: dict[int, Dense]  # each layer's embedding of the sampled nodes
    logits: Dense  # of all the nodes
    logits_qms: float

    @property
    def widest(self) -> Indices:
        """Which entries are of the widest layers. Narrower ones have a low rank anyway."""
        widths = np.array([H.shape[1] for H in self.rows.values()])
        return np.flatnonzero(widths == widths.max(initial=0))

    @property
    def spread(self) -> float:
        """How much the nodes' logits differ. A bias, which they all share, does not count."""
        with np.errstate(all="ignore"):
            return norm(self.logits - self.logits.mean(axis=0))


@dataclass(eq=False, repr=False)
class Signals:
    """A model's traces, each made when it is first needed. `params` is None if it diverged."""

    model: Model
    data: Dataset
    params: Params | None
    seed: int
    shallow: Layers | None = None  # a shallow model's start, if `untrained` was compared with one

    @cached_property
    def nodes(self) -> Indices:
        """A seeded sample of the nodes, which takes those with labels first."""
        order = np.random.default_rng(0).permutation(self.data.n_nodes)
        return np.sort(order[np.argsort(~self.data.labelled[order], kind="stable")][:SAMPLE])

    @cached_property
    def trained(self) -> Layers:
        return self.watch(self.model, self.params, edges=True)

    @cached_property
    def no_edges(self) -> Layers:
        """The trained weights, run with every edge removed."""
        return self.watch(self.model, self.params, edges=False)

    @cached_property
    def untrained(self) -> Layers:
        """The starting weights with no edges, so that whatever happens is the weights' doing."""
        return self.watch(self.model, None, edges=False)

    def watch(self, model: Model, params: Params | None, *, edges: bool) -> Layers:
        data = self.data if edges else without_edges(self.data)
        trace = analysis.trace(model, data, params, seed=self.seed)
        rows = {l: H[self.nodes] for l, H in trace.embeddings.items()}
        return Layers(
            ("untrained" if params is None else "trained") + ("" if edges else ", no edges"),
            trace.layers,
            trace.activation_norms,
            trace.gradient_norms,
            np.array(
                [_measure(analysis.qms, H[self._connected]) for H in trace.embeddings.values()]
            ),
            np.array([_measure(analysis.effective_rank, H) for H in rows.values()]),
            rows,
            trace.logits,
            _measure(analysis.qms, trace.logits[self._connected]),
        )

    @cached_property
    def _connected(self) -> Indices:
        """A few hundred nodes of the largest component; or of all, if there are no edges."""
        largest = analysis.components(self.data.adjacency)[0]
        nodes = largest if len(largest) > 1 else self.nodes
        return np.random.default_rng(0).permutation(nodes)[:300]


def _measure(function: Callable[[Dense], float], H: Dense) -> float:
    return function(H) if np.isfinite(H).all() else np.nan
