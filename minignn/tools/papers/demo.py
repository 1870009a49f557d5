"""The demonstration, in three curves on Cora.

A plain GCN collapses with depth. The same GCN, started near the identity, loses far less, so most
of the collapse is a failure to train. GCNII loses nothing.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from minignn import analysis
from minignn.datasets import Dataset, load
from minignn.experiments.records import Record
from minignn.experiments.short_schedule import EPOCHS, HIDDEN, MODELS
from minignn.experiments.sweeps import Job, sweep
from minignn.gradcheck import Report, check_model
from minignn.training import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEPTHS = (2, 4, 8, 16, 32, 64)

Results = dict[str, dict[int, Record]]  # by model, then by depth


def check() -> list[Report]:
    """Check the two backward passes that the demonstration relies on."""
    return [check_model(replace(MODELS[name], layers=4)) for name in ("gcn", "gcnii")]


def by_layer(run: Run, data: Dataset) -> dict[str, Any]:
    """How large the signal is at the start, and how alike the nodes are after training."""
    start = analysis.trace(run.model, data, seed=run.seed)
    trained = analysis.trace(run.model, data, run.params)
    hidden = [i for i, l in enumerate(trained.layers[:-1]) if l > 0]
    return {
        "layers": [trained.layers[i] for i in hidden],
        "size": start.activation_norms[hidden],
        "qms": trained.measure("qms", sample=200)[hidden],
    }


def train(depths: tuple[int, ...] = DEPTHS) -> Results:
    """Each model at each depth with seed 0, the slowest first. The deepest are traced."""
    data = load("cora")
    cells = [(name, depth) for depth in reversed(depths) for name in reversed(MODELS)]
    jobs = [
        Job(replace(MODELS[name], layers=depth), data, measures=(by_layer,) * (depth == depths[-1]))
        for name, depth in cells
    ]
    records = dict(zip(cells, sweep(jobs), strict=True))
    return {name: {depth: records[name, depth] for depth in depths} for name in MODELS}


def accuracies(results: Results, part: str) -> dict[str, list[float]]:
    """Each model's accuracy at each depth, in per cent, on the "train" or the "test" nodes."""
    return {
        name: [100 * run[f"{part}_score"] for run in runs.values()]
        for name, runs in results.items()
    }


def finding(results: Results) -> str:
    """The deepest models' test accuracies, as a sentence."""
    plain, identity, gcnii = (scores[-1] for scores in accuracies(results, "test").values())
    return (
        f"At {max(results['gcn'])} layers a GCN scores {plain:.0f}%, the same GCN started near "
        f"the identity {identity:.0f}%, and GCNII {gcnii:.0f}%"
    )


def reading(results: Results) -> list[str]:
    """What the numbers show, in sentences. Each is given only if its test passes."""
    plain, identity, gcnii = accuracies(results, "test").values()
    train = accuracies(results, "train")["gcn"]
    size = results["gcn"][max(results["gcn"])]["measures"]["by_layer"]["size"]
    loss = plain[0] - plain[-1]
    claims = {
        "The deep GCN cannot fit even its training nodes: its signal vanishes on the way.": (
            train[-1] < 50 < train[0] and size[-1] < 1e-6 * size[0]
        ),
        "Started near the identity it trains, so most of that collapse is not over-smoothing.\n"
        "What it still loses is the most that smoothing can have cost.": (
            loss > 20 and identity[-1] - plain[-1] > loss / 2
        ),
        "GCNII loses nothing with depth.": gcnii[-1] >= gcnii[0] > plain[-1] + 20,
    }
    return [claim for claim, holds in claims.items() if holds]


def draw(results: Results) -> "Figure":
    from minignn import plots

    depths = list(results["gcn"])
    note = f"Measured on Cora: width {HIDDEN}, up to {EPOCHS} epochs, one seed."
    figure, axes = plots.figure(1, 3, title=finding(results), note=note, panel=(4.5, 4.1))
    scores, size, smoothness = axes

    plots.axes(scores, "layers", "test accuracy (%)", "Does depth help?")
    plots.against_depth(depths, accuracies(results, "test"), ax=scores)
    scores.set_ylim(0, 100)

    traces = {name: runs[depths[-1]]["measures"]["by_layer"] for name, runs in results.items()}
    plots.axes(size, ylabel="norm of H, before training", title="Does the signal get through?")
    plots.axes(smoothness, ylabel="QMS, after training", title="Do the nodes stay unlike?")
    for ax, key in ((size, "size"), (smoothness, "qms")):
        plots.lines(
            traces["gcn"]["layers"],
            {name: trace[key] for name, trace in traces.items()},
            ax=ax,
            xlabel=f"layer of the {depths[-1]}-layer model",
            log_y=key == "size",
            legend=False,
        )
    smoothness.set_ylim(bottom=0)
    return figure
