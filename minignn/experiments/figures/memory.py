"""How much memory does each kind of backward pass need, as a network deepens?"""

import math
import tracemalloc

import numpy as np
from matplotlib.figure import Figure

from minignn import plots
from minignn.datasets import Dataset
from minignn.experiments.figures.subgraph import connected_part
from minignn.models import GCNII, Base, CheckpointedGCNII, Implicit

MOST_NODES = 3000


def peak_megabytes(model: Base, data: Dataset) -> float:
    """The most that one forward and backward pass allocates, beyond the parameters and the data."""
    rng = np.random.default_rng(0)
    params = model.init(data.n_features, max(data.n_classes, 2), rng)
    X, P = data.features.astype(np.float32), model.operator(data.adjacency).astype(np.float32)
    tracemalloc.start()
    try:
        logits, backward = model.forward(params, X, P, rng)
        backward(np.ones_like(logits))
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def draw(data: Dataset, *, depths: tuple[int, ...] = (4, 16, 64, 256, 1024)) -> Figure:
    if data.n_nodes > MOST_NODES:
        nodes, A, name = connected_part(data, MOST_NODES)
        data = Dataset(A, data.features[nodes], data.labels[nodes], name=name)
    plain = [peak_megabytes(GCNII(layers=K), data) for K in depths]
    blocks = [
        peak_megabytes(CheckpointedGCNII(layers=K, block=math.isqrt(K)), data) for K in depths
    ]
    implicit = peak_megabytes(Implicit(), data)
    fig, (ax,) = plots.figure(
        title=f"Checkpoints take the memory of {depths[-1]:,} layers from {plain[-1]:,.0f} MB "
        f"to {blocks[-1]:,.0f} MB",
        note=f"The implicit model needs {implicit:,.0f} MB. Measured on {data.name}: the peak of "
        "one forward and backward pass, at width 64.",
        panel=(10.5, 4.4),
    )
    series = {
        "gcnii, keeping every layer": plain,
        "gcnii, a checkpoint every √depth layers": blocks,
        "implicit, at its fixed point": [implicit] * len(depths),
    }
    looks = dict(zip(series, [{}, {"linestyle": "--"}, {"marker": ""}], strict=True))
    plots.against_depth(depths, series, ax=ax, ylabel="memory (MB)", log_y=True, looks=looks)
    return fig
