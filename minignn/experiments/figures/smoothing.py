"""Which models' outputs collapse as they deepen?"""

from itertools import product

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from minignn import analysis, plots
from minignn.datasets import Dataset
from minignn.errors import Diverged
from minignn.experiments.studies.depth import at_depth
from minignn.experiments.studies.roptv_depth import roptv
from minignn.graph import symmetrise
from minignn.training import fit, node_outputs

NAMES = ("gcn", "resgcn", "gcn-dropedge", "appnp", "gcnii", "roptv")
MEASURES = {
    "qms": "QMS",
    "madgap": "MADGap",
    "energy": "Dirichlet energy",
    "rayleigh": "Rayleigh quotient",
    "effective_rank": "effective rank",
}


def draw(
    data: Dataset, *, depths: tuple[int, ...] = (2, 4, 8, 16, 32), epochs: int = 200
) -> Figure:
    A = symmetrise(data.adjacency)
    values = np.full((1 + len(MEASURES), len(NAMES), len(depths)), np.nan)  # the score comes first
    cells = list(product(enumerate(NAMES), enumerate(depths)))
    for (i, name), (j, layers) in tqdm(cells, unit="run", leave=False, disable=None):
        model = roptv(layers) if name == "roptv" else at_depth(name, "", layers)
        try:
            run = fit(model, data, epochs=epochs, progress=False)
        except Diverged:
            continue  # a gap in the line
        logits = node_outputs(model, run.params, data)
        values[0, i, j] = 100 * run.val_score
        if np.isfinite(logits).all():
            values[1:, i, j] = [analysis.MEASURES[m](logits, A, 1000) for m in MEASURES]

    scoring, distinct = (values[:2, :, -1] >= values[:2, :, 0] / 2).sum(axis=1)
    fig, axes = plots.figure(
        2,
        3,
        title=f"At {depths[-1]} layers, {scoring} of {len(NAMES)} models keep half their score, "
        f"and {distinct} keep half their QMS",
        note=f"Measured on {data.name}, on the logits: width 64, one seed, up to {epochs} epochs.",
        panel=(4.1, 3.1),
    )
    score = f"validation {'micro-F1' if data.is_multilabel else 'accuracy'} (%)"
    for ax, label, rows in zip(axes, [score, *MEASURES.values()], values, strict=True):
        series, log_y = dict(zip(NAMES, rows, strict=True)), label == MEASURES["energy"]
        plots.against_depth(depths, series, ax=ax, ylabel=label, log_y=log_y, legend=False)
    plots.legend(axes[0], panel=fig)
    return fig
