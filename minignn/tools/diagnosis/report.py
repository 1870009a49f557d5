"""`minignn.diagnose`: a diagnosis that also saves, and shows in a notebook, as a page."""

import base64
import io
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from minignn import analysis
from minignn.analysis.measures import rescaled
from minignn.arrays import Dense
from minignn.datasets import Dataset
from minignn.datasets.summary import summarise
from minignn.experiments.records import describe
from minignn.graph import symmetrise
from minignn.models import Model
from minignn.tools.diagnosis.evidence import Evidence
from minignn.tools.diagnosis.examination import examine
from minignn.tools.diagnosis.findings import Findings
from minignn.tools.diagnosis.signals import CHARTS, Layers
from minignn.tools.pages.rendering import Page, render

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_FRAMES = 65  # evenly spaced layers stand for a deeper model
MAX_GAP_EDGES = 250_000


def diagnose(
    model: Model,
    data: Dataset,
    *,
    seed: int = 0,
    progress: bool = True,
    workers: int | None = None,
) -> "Diagnosis":
    """Find out why `model` fails on the first split of `data`, by retraining it with one change.

    Every model is trained from `seed`, and a change that helps from `seed + 1` too. `workers` is
    how many train at once, and `progress` shows the present step on a terminal or in a notebook.
    The result has `.causes` and `.save(path)`, and prints as text. Test scores play no part.
    """
    diagnosis = Diagnosis(model, data, seed)
    examine(diagnosis, progress=progress, workers=workers)
    return diagnosis


class Diagnosis(Findings, Page):
    """The findings and their page."""

    def html(self) -> str:
        is_trained = bool(self.trials)  # a wrong backward pass is neither trained nor traced
        return render(
            Path(__file__).parent / "page" / "diagnosis.html",
            title=f"Diagnosis of {type(self.model).__name__} on {self.data.name}",
            findings=self,
            training=_training(self),
            layers=_layers(self) if is_trained else [],
            traces=_traces(self) if is_trained else [],
            number=_number,
            data=_embeddings(self) if is_trained else None,
            facts=_facts(self),
            settings={**describe(self.model)["settings"], "seed": self.seed},
        )


def _training(e: Evidence) -> list[str]:
    """The losses, the validation score, and that score by degree."""
    from minignn import plots

    if e.run is None:
        return []
    loss, by_epoch, by_degree = _chart(), _chart(), _chart()
    train, val, score = np.array(e.run.history).T
    epochs, losses = np.arange(len(train)) + 1, {"training": train, "validation": val}
    is_wide = max(train.max(), val.max()) > 20 * min(train.min(), val.min())
    plots.lines(epochs, losses, ax=loss, xlabel="epoch", ylabel="loss", log_y=is_wide)
    ylabel = "validation score (%)"
    plots.lines(epochs, {"": 100 * score}, ax=by_epoch, xlabel="epoch", ylabel=ylabel, legend=False)

    series = {}
    for trial in filter(None, (e.as_it_is, e.cure)):
        every_node = np.zeros(e.data.n_nodes)
        every_node[e.data.splits[0].val] = trial.marks.mean(axis=0)
        bins = analysis.accuracy_by_degree(every_node, e.data.adjacency, e.data.splits[0].val)
        series["the cure" if trial is e.cure else trial.name] = 100 * bins.accuracy
    plots.degree_bins(bins.low, series, ax=by_degree, ylabel=ylabel)
    by_degree.tick_params(axis="x", labelrotation=40)
    for ax in (by_epoch, by_degree):
        ax.set_ylim(-3, 103)
    return [_image(ax) for ax in (loss, by_epoch, by_degree)]


def _traces(e: Evidence) -> list[Layers]:
    """A model that diverged has no trained weights, so it has one trace fewer."""
    signals = e.signals
    return [signals.trained, *([signals.no_edges] if e.run else []), signals.untrained]


def _layers(e: Evidence) -> list[str]:
    """A chart for each measure. The points that the finding quotes are ringed and labelled."""
    from minignn import plots

    traces = _traces(e)
    if not traces[0].layers:
        return []
    ax_of = {measure: _chart() for measure in CHARTS}
    for measure, ylabel in CHARTS.items():
        series = {trace.name: getattr(trace, measure) for trace in traces}
        options: dict[str, Any] = {"log_y": ylabel.endswith("norm"), "legend": False}
        ax = ax_of[measure]
        plots.lines(traces[0].layers, series, ax=ax, xlabel="layer", ylabel=ylabel, **options)
        ax.figure.legend(loc="outside upper left", ncols=2, frameon=False, fontsize=9)
    for measure, layer, value in e.quoted:
        ax = ax_of[measure]
        ax.margins(0.15)
        ax.scatter(layer, value, s=150, facecolors="none", edgecolors="black", zorder=5)
        beside: dict[str, Any] = {"xytext": (0, 11), "textcoords": "offset points", "ha": "center"}
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        ax.annotate(f"{value:.3g}", (layer, value), weight="bold", bbox=backing, **beside)
    return [_image(ax) for ax in ax_of.values()]


def _chart() -> "Axes":
    """Each chart is an image of its own, so that a phone can show them one below another."""
    from minignn import plots

    return plots.figure(panel=(3.8, 2.6))[1][0]


def _image(ax: "Axes") -> str:
    """The chart as a PNG. Its axis is widened, so that a line that barely moves looks flat."""
    low, high = ax.get_ylim()
    if ax.get_yscale() == "linear":
        ax.set_ylim(min(low, 0), max(1.05 * high, 1))
    elif high < 10 * low:
        ax.set_ylim(low / 3, 3 * high)
    png = io.BytesIO()
    ax.figure.savefig(png, format="png", dpi=150)  # type: ignore[union-attr]
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"


def _embeddings(e: Evidence) -> dict[str, Any]:
    """The sampled nodes' positions at each layer, and their classes."""
    data, trace, nodes = e.data, e.signals.trained, e.signals.nodes
    count = len(trace.layers)
    stages = [
        (f"layer {trace.layers[i]}", trace.rows[trace.layers[i]], float(trace.qms[i]))
        for i in np.linspace(0, count - 1, min(count, MAX_FRAMES)).round().astype(int)
    ]
    frames = []
    for name, H, qms in stages or [("logits", trace.logits[nodes], trace.logits_qms)]:
        H, is_far = pull_in(H if np.isfinite(H).all() else np.zeros(H.shape))
        frames.append(
            {
                "caption": f"{name}: QMS {_number(qms, '.3f')}",
                "points": (1000 * analysis.principal_plane(H)).astype(int),
                "far": np.flatnonzero(is_far),
            }
        )

    labels, names = data.labels, list(data.class_names)
    if data.is_multilabel:  # colour by the label that divides the nodes most evenly
        c = labels[data.labelled].std(axis=0).argmax()
        labels, names = labels[:, c], [f"without label {names[c]}", f"with label {names[c]}"]
    ids = [data.node_ids[i] for i in nodes]
    return {"frames": frames, "ids": ids, "labels": labels[nodes], "classes": names}


def pull_in(H: Dense) -> tuple[Dense, Dense]:
    """The rows about their median, with outliers moved in towards it; and which were moved.

    Otherwise a few far rows would choose the plane, and squeeze all the others into one dot.
    """
    offsets = rescaled(H - np.median(H, axis=0))
    distances = np.hypot.reduce(offsets, axis=1, initial=0)  # squares could underflow
    limit = 2 * np.quantile(distances, 0.8) or np.inf
    is_far = distances > limit
    offsets[is_far] *= limit / distances[is_far, None]
    return offsets, is_far


def _facts(e: Evidence) -> list[tuple[str, str]]:
    facts = summarise(e.data)
    counts = ("nodes", "edges", "components", "isolated", "features", "classes", "labelled")
    kinds = ["directed" if facts["directed"] else "undirected"] + ["weighted"] * facts["weighted"]
    gap = f"not computed past {MAX_GAP_EDGES:,} edges"
    if facts["edges"] <= MAX_GAP_EDGES:
        largest = analysis.largest_component(symmetrise(e.data.adjacency))
        gap = _number(analysis.spectral_gap(largest), ".4g")
        gap += " on the largest component; the larger it is, the faster propagation smooths"
    return [
        ("size", ", ".join(f"{name} {facts[name]:,}" for name in counts)),
        ("kind", ", ".join(kinds) + "; the measures ignore direction" * facts["directed"]),
        ("features", f"up to {abs(e.data.features).max():.3g} in size"),
        ("split", "{train:,} train, {val:,} val ({name})".format(**facts["splits"][0])),
        ("homophily", f"{_number(e.homophily, '.2f')}; at 1, neighbours always share their labels"),
        ("spectral gap", gap),
        *(("note", note) for note in facts["notes"]),
    ]


def _number(value: float, form: str) -> str:
    return "undefined" if math.isnan(value) else format(value, form)
