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


def losses(results: Results) -> list[str]:
    """How much test accuracy each model loses from its shallowest to its deepest, in words."""
    points = [round(scores[0] - scores[-1]) for scores in accuracies(results, "test").values()]
    return [f"{lost} point{'s' * (lost > 1)}" if lost > 0 else "nothing" for lost in points]


def finding(results: Results) -> str:
    """What depth costs the GCN and GCNII, as a sentence."""
    plain, _, gcnii = losses(results)
    depths = list(results["gcn"])
    return f"From {depths[0]} to {depths[-1]} layers a GCN loses {plain}, and GCNII {gcnii}"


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
    from minignn.tools.papers.table_figures import mark_chance

    depths = list(results["gcn"])
    method = f"Measured on Cora: width {HIDDEN}, up to {EPOCHS} epochs, one seed."
    control = f"Started near the identity, the same GCN loses {losses(results)[1]}."
    qms = "QMS is 0 when all the nodes are alike."
    note = f"{control} {qms}\n{method}"
    figure, axes = plots.figure(1, 3, title=finding(results), note=note, panel=(4.5, 4.3))
    scores, size, smoothness = axes

    plots.axes(scores, "layers", "test accuracy (%)", "Does depth help?", own_note=method)
    plots.against_depth(depths, accuracies(results, "test"), ax=scores, legend=False)
    scores.set_ylim(0, 100)
    mark_chance(scores, 100 / load("cora").n_classes)
    plots.legend(scores, panel=figure)

    traces = {name: runs[depths[-1]]["measures"]["by_layer"] for name, runs in results.items()}
    plots.axes(size, "", "norm of H, before training", "Does the signal get through?")
    plots.axes(smoothness, "", "QMS, after training", "Do the nodes stay unlike?")
    plots.axes(size, own_note=method)
    plots.axes(smoothness, own_note=f"{qms} {method}")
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
