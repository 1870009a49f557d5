"""Does a model's score fall when its outputs grow alike?"""

from dataclasses import replace
from itertools import product

import numpy as np
from matplotlib.figure import Figure

from minignn import analysis, plots
from minignn.datasets import Dataset
from minignn.errors import InputError
from minignn.experiments import short_schedule
from minignn.experiments.sweeps import Job, sweep
from minignn.graph import symmetrise
from minignn.models import SGC
from minignn.training import Run, node_outputs

# SGC smooths like a GCN, but has no stack of weights.
MODELS = {**short_schedule.MODELS, "sgc": SGC()}
MEASURES = {
    "qms": "QMS",
    "madgap": "MADGap",
    "rayleigh": "Rayleigh quotient",
    "effective_rank": "effective rank",
}


def measured(run: Run, data: Dataset) -> list[float]:
    """The test score, and then each measure of the logits."""
    logits, A = node_outputs(run.model, run.params, data), symmetrise(data.adjacency)
    return [100 * run.test_score, *(analysis.MEASURES[m](logits, A, 1000) for m in MEASURES)]


def _points(drop: float) -> str:
    if np.isnan(drop):
        return "an unknown amount"  # a run diverged
    return f"{drop:.0f} points" if drop >= 1.5 else "1 point" if drop > 0.5 else "nothing"


def draw(
    data: Dataset,
    *,
    depths: tuple[int, ...] = (2, 4, 8, 16, 32),
    seeds: int = 5,
    epochs: int = short_schedule.EPOCHS,
    workers: int | None = None,
) -> Figure:
    if not data.splits or not data.splits[0].test.size:
        raise InputError(f"this figure needs labelled nodes to train and test on, in {data.name}")
    jobs = [
        Job(
            replace(model, layers=layers, epochs=min(epochs, model.epochs)),
            data,
            seed,
            measures=(measured,),
        )
        for model, layers, seed in product(MODELS.values(), depths, range(seeds))
    ]
    gap = [np.nan] * (1 + len(MEASURES))  # for a run that diverged
    rows = [record["measures"].get("measured", gap) for record in sweep(jobs, workers=workers)]
    values = np.transpose(rows).reshape(-1, len(MODELS), len(depths), seeds)  # the score is first

    drops = (values[0, :, 0] - values[0, :, -1]).mean(axis=1)
    lost = {name: _points(drop) for name, drop in zip(MODELS, drops, strict=True)}
    fig, axes = plots.figure(
        2,
        3,
        title=f"From {depths[0]} to {depths[-1]} layers a GCN loses {lost['gcn']}, "
        f"and GCNII {lost['gcnii']}",
        note=f"Started near the identity, the same GCN loses {lost['gcn-identity']}. "
        f"The other four panels measure the logits, and lower is smoother.\nMeasured on "
        f"{data.name}. A line is the mean of {seeds} seeds, and its band spans them all.",
        panel=(4.4, 3.1),
    )
    score = f"test {'micro-F1' if data.is_multilabel else 'accuracy'} (%)"
    for ax, label, panel in zip(axes, [score, *MEASURES.values()], values, strict=False):
        runs = dict(zip(MODELS, panel, strict=True))  # each is (depths, seeds)
        means = {name: each.mean(axis=1) for name, each in runs.items()}
        bands = {name: (each.min(axis=1), each.max(axis=1)) for name, each in runs.items()}
        plots.against_depth(depths, means, spread=bands, ax=ax, ylabel=label, legend=False)
    plots.legend(axes[0], panel=axes[-1])
    return fig
