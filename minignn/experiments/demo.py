"""The demonstration: on Cora, a plain GCN collapses with depth and GCNII does not."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from minignn import analysis
from minignn.datasets import Dataset, load
from minignn.experiments.records import Record
from minignn.experiments.sweeps import Job, sweep
from minignn.gradcheck import Report, check_model
from minignn.models import GCN, GCNII, Base
from minignn.training import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEPTHS = (2, 4, 8, 16, 32, 64)
MODELS: dict[str, Base] = {
    "gcn": GCN(hidden=32, epochs=200),
    "gcnii": GCNII(hidden=32, epochs=200, lr=0.02, dropout=0.4),  # to suit the short schedule
}

Results = dict[str, dict[int, Record]]  # by model, then by depth


def check() -> list[Report]:
    """Check the backward passes that the demonstration relies on."""
    return [check_model(replace(model, layers=4)) for model in MODELS.values()]


def by_layer(run: Run, data: Dataset) -> dict[str, Any]:
    """How alike the nodes are, and how large the signal is, in each hidden layer."""
    trace = analysis.trace(run.model, data, run.params)
    hidden = [i for i, l in enumerate(trace.layers) if 0 < l < run.model.layers]  # type: ignore[attr-defined]
    return {
        "layers": [trace.layers[i] for i in hidden],
        "qms": trace.measure("qms", sample=200)[hidden],
        "size": trace.activation_norms[hidden],
    }


def train(depths: tuple[int, ...] = DEPTHS) -> Results:
    """Both models at each depth with seed 0, the slowest first. The deepest are traced."""
    data = load("cora")
    cells = [(name, depth) for depth in reversed(depths) for name in reversed(MODELS)]
    jobs = [
        Job(replace(MODELS[name], layers=depth), data, measures=(by_layer,) * (depth == depths[-1]))
        for name, depth in cells
    ]
    records = dict(zip(cells, sweep(jobs), strict=True))
    return {name: {depth: records[name, depth] for depth in depths} for name in MODELS}


def draw(results: Results) -> "Figure":
    from minignn import plots

    depths = list(results["gcn"])
    title = (
        "On Cora, a deep GCN both smooths its nodes together and fails to train; GCNII does neither"
    )
    figure, (scores, smoothness, size) = plots.figure(1, 3, title=title, panel=(4.5, 3.9))
    for name, runs in results.items():
        for part, dashes in (("test", "-"), ("train", ":")):
            look = plots.look(name)
            look |= {"label": f"{look['label']}, {part}", "linestyle": dashes}
            look |= {"markerfacecolor": "white"} if part == "train" else {}
            accuracy = {name: [100 * run[f"{part}_score"] for run in runs.values()]}
            plots.against_depth(
                depths, accuracy, ax=scores, ylabel="accuracy (%)", looks={name: look}
            )
    scores.set_ylim(0, 104)
    plots.axes(scores, title="Accuracy against depth")

    traces = {name: runs[depths[-1]]["measures"]["by_layer"] for name, runs in results.items()}
    for ax, key, ylabel, heading in [
        (smoothness, "qms", "QMS (0: all nodes alike)", "Smoothness"),
        (size, "size", "norm of the embeddings", "Signal size"),
    ]:
        series = {name: trace[key] for name, trace in traces.items()}
        heading += f" in the {depths[-1]}-layer models"
        layers = traces["gcn"]["layers"]
        plots.lines(
            layers, series, ax=ax, xlabel="layer", ylabel=ylabel, title=heading, log_y=key == "size"
        )
    return figure
