"""What happens inside a model, layer by layer, seen through its `watch` argument."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from minignn.analysis import measures, pairwise
from minignn.analysis.convergence import subspace_distance
from minignn.arrays import Dense, Params, Sparse
from minignn.datasets import Dataset
from minignn.entries import as_floats
from minignn.errors import unknown
from minignn.graph import symmetrise
from minignn.models import Model
from minignn.training.batches import graphs
from minignn.training.objectives import loss_function
from minignn.training.resources import memory_needed, require_memory

# Each takes an embedding, the graph, and how many nodes to sample.
MEASURES: dict[str, Callable[[Dense, Sparse, int | None], float]] = {
    "qms": lambda H, A, sample: pairwise.qms(H, sample=sample),
    "mad": lambda H, A, sample: pairwise.mad(H, sample=sample),
    "madgap": lambda H, A, sample: pairwise.madgap(H, A, sample=sample),
    "energy": lambda H, A, _: measures.dirichlet_energy(H, A),
    "rayleigh": lambda H, A, _: measures.rayleigh_quotient(H, A),
    "numerical_rank": lambda H, A, _: measures.numerical_rank(H),
    "effective_rank": lambda H, A, _: measures.effective_rank(H),
    "distance": lambda H, A, _: subspace_distance(H, A),
}


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """One forward and backward pass. Each array has an entry for each of `layers`."""

    layers: list[int]
    embeddings: dict[int, Dense]  # (n, d) for each layer
    logits: Dense
    activation_norms: Dense  # ‖H_l‖_F
    gradient_norms: Dense  # ‖dH_l‖_F, of the training loss; NaN if the data has no split
    singular_values: dict[str, Dense]  # of each weight matrix, descending
    graph: Sparse  # with direction ignored

    def measure(self, name: str, *, sample: int | None = None) -> Dense:
        """One of MEASURES at every layer; NaN where the embedding has overflowed."""
        if name not in MEASURES:
            raise unknown("measure", name, MEASURES)
        with np.errstate(over="ignore"):
            return np.array(
                [
                    MEASURES[name](H, self.graph, sample) if np.isfinite(H).all() else math.nan
                    for H in self.embeddings.values()
                ]
            )


def trace(model: Model, data: Dataset, params: Params | None = None, *, seed: int = 0) -> Trace:
    """Watch `model` on the whole graph, with no dropout. Without `params` it is untrained.

    An untrained model's weights are drawn with `seed`.
    The pass is in float64, to see the signals that float32 would round to zero.
    """
    require_room(model, data)
    if params is None:
        params = model.init(data.n_features, data.n_classes or 2, np.random.default_rng(seed))
    params = {name: np.asarray(W, np.float64) for name, W in params.items()}
    embeddings: dict[int, Dense] = {}
    gradients: dict[int, float] = {}

    def watch(kind: str, l: int, value: Dense) -> None:
        if kind == "H":
            embeddings[l] = value
        else:
            gradients[l] = measures.norm(value)

    X, P = data.features.astype(np.float64), model.operator(data.adjacency.astype(np.float64))
    with np.errstate(all="ignore"):  # an overflow shows in the norms
        logits, backward = model.forward(params, X, P, watch=watch)
        if data.splits:
            train = data.splits[0].train
            _, loss_back = loss_function(model)(logits, labels=data.labels, nodes=train)
            backward(loss_back())
        activations = np.array([measures.norm(H) for H in embeddings.values()])
    return Trace(
        list(embeddings),
        embeddings,
        logits,
        activations,
        np.array([gradients.get(l, math.nan) for l in embeddings]),
        singular_values(model, params),
        symmetrise(data.adjacency),
    )


def require_room(model: Model, data: Dataset) -> None:
    """Refuse a trace that memory cannot hold: float64, all graphs at once, every layer kept."""
    share = max(map(len, graphs(data))) / data.n_nodes  # training takes one graph at a time
    kept = 8.0 * data.n_nodes * data.n_classes * getattr(model, "layers", 1)  # SGC's, say
    needed = 3 * memory_needed(model, data) / share + kept
    require_memory(needed, "tracing this model", "use fewer layers or a smaller width")


def singular_values(model: Model, params: Params) -> dict[str, Dense]:
    """Those of each matrix that a layer applies: for GCNII, of (1 - β_l) I + β_l W."""
    if hasattr(model, "effective_weights"):
        params = model.effective_weights(params)
    matrices = {name: as_floats(W) for name, W in params.items() if np.ndim(W) == 2}
    return {name: np.linalg.svd(W, compute_uv=False) for name, W in matrices.items()}
