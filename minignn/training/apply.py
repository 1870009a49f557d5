"""Run a trained model over a whole data set."""

import numpy as np

from minignn.arrays import Dense, Params
from minignn.datasets import Dataset
from minignn.errors import InputError
from minignn.models import Model
from minignn.training.batches import graphs
from minignn.training.resources import memory_needed, require_memory


def node_outputs(model: Model, params: Params, data: Dataset, layer: int | None = None) -> Dense:
    """A row for every node: its logits, or else its embedding at `layer`. No dropout.

    A negative `layer` counts back from the last.
    """
    require_memory(memory_needed(model, data), "applying this model", "use a smaller graph")
    dtype = next(iter(params.values())).dtype
    members, outputs = graphs(data), []
    seen: dict[int, Dense | None] = {}

    def watch(kind: str, l: int, H: Dense) -> None:
        seen[l] = H if layer is not None and (l == layer or layer < 0) else None

    for nodes in members:
        P = model.operator(data.adjacency[nodes][:, nodes]).astype(dtype)
        logits, _ = model.forward(params, data.features[nodes].astype(dtype), P, watch=watch)
        after_last = max(seen, default=0) + 1
        output = logits if layer is None else seen.get(layer if layer >= 0 else after_last + layer)
        if output is None:
            layers = f"layers {min(seen)} to {max(seen)}" if seen else "no layers to watch"
            raise InputError(f"there is no layer {layer}; this model has {layers}")
        outputs.append(output)
    return np.concatenate(outputs)[np.argsort(np.concatenate(members))]
