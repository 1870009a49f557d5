"""`minignn.diagnose`: a diagnosis that also saves, and shows in a notebook, as a page."""

import base64
import io
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from minignn import analysis
from minignn.analysis.measures import rescaled
from minignn.arrays import Dense
from minignn.datasets import Dataset
from minignn.datasets.summary import summarise
from minignn.diagnosis import Findings, Trial, examine
from minignn.diagnosis.evidence import Evidence
from minignn.diagnosis.findings import label
from minignn.experiments.records import describe
from minignn.graph import symmetrise
from minignn.models import Model
from minignn.pages.rendering import Page, render

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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

    The result has `.causes` and `.save(path)`, and prints as text. Test scores play no part.
    """
    findings = examine(model, data, seed=seed, progress=progress, workers=workers)
    return Diagnosis(findings.evidence, findings.reasons)


class Diagnosis(Findings, Page):
    """The findings and their page."""

    def html(self) -> str:
        e = self.evidence
        is_trained = bool(e.trials)  # a wrong backward pass is neither trained nor traced
        return render(
            "diagnosis.html",
            title=f"Diagnosis of {type(e.model).__name__} on {e.data.name}",
            findings=self,
            tone="bad" if self.causes else "unsure" if self.retrainings else "good",
            metric="micro-F1" if e.data.is_multilabel else "accuracy",
            bars=[self._bar(trial, label(trial.change)) for trial in e.trials],
            yardsticks=[self._bar(trial, trial.name) for trial in (*e.references, e.chance)],
            check=repr(e.gradients) if e.has_wrong_gradient else "",
            training=_training(e),
            layers=_layers(e) if is_trained else "",
            data=_embeddings(e) if is_trained else None,
            facts=_facts(e),
            settings={**describe(e.model)["settings"], "seed": e.seed},
        )

    def _bar(self, trial: Trial, name: str) -> dict[str, Any]:
        e, bar = self.evidence, {"trial": trial, "name": name, "verdict": self.verdict(trial)}
        if trial in e.retrainings:  # the score that it had to pass
            bar["needed"] = min(e.original.val_score + trial.margin(e.original), 1)
        return bar


def _training(e: Evidence) -> str:
    """The losses, the validation score, and that score by degree."""
    from minignn import plots

    if e.run is None:
        return ""
    fig, (left, middle, right) = plots.figure(1, 3, panel=(4.2, 2.9))
    train, val, score = np.array(e.run.history).T
    epochs, losses = np.arange(len(train)) + 1, {"training, with dropout": train, "validation": val}
    is_wide = max(train.max(), val.max()) > 20 * min(train.min(), val.min())
    plots.lines(epochs, losses, ax=left, xlabel="epoch", ylabel="loss", log_y=is_wide)
    ylabel = "validation score (%)"
    plots.lines(epochs, {"": 100 * score}, ax=middle, xlabel="epoch", ylabel=ylabel, legend=False)

    series = {}
    for trial in filter(None, (e.original, e.cure)):
        marks = trial.marks.mean(axis=0)
        every_node = np.zeros(e.data.n_nodes)
        every_node[e.data.splits[0].val] = marks
        bins = analysis.accuracy_by_degree(every_node, e.data.adjacency, e.data.splits[0].val)
        series["the cure" if trial is e.cure else trial.name] = 100 * bins.accuracy
    plots.degree_bins(bins.low, series, ax=right, ylabel=ylabel)
    right.set_ylim(-3, 103)
    return _image(fig)


def _layers(e: Evidence) -> str:
    from minignn import plots

    signals = e.signals
    traces = {"untrained, no edges": signals.untrained}
    if e.run:
        traces = {"trained": signals.trained, "trained, no edges": signals.no_edges, **traces}
    else:
        traces = {"untrained": signals.trained, **traces}
    if not signals.trained.layers:
        return ""
    panels = {
        "activations": "activation norm",
        "gradients": "gradient norm",
        "qms": "QMS",
        "rank": "effective rank",
    }
    fig, axes = plots.figure(1, 4, panel=(3.6, 2.7))
    for ax, (measure, ylabel) in zip(axes, panels.items(), strict=True):
        series = {name: getattr(trace, measure) for name, trace in traces.items()}
        options: dict[str, Any] = {"log_y": ylabel.endswith("norm"), "legend": False}
        plots.lines(signals.trained.layers, series, ax=ax, xlabel="layer", ylabel=ylabel, **options)
    fig.legend(
        axes[0].lines, traces, loc="outside upper center", ncols=3, frameon=False, fontsize=12
    )
    return _image(fig)


def _image(fig: "Figure") -> str:
    png = io.BytesIO()
    fig.savefig(png, format="png", dpi=110)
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
        ("split", "{train:,} train, {val:,} val ({name})".format(**facts["splits"][0])),
        ("homophily", f"{_number(e.homophily, '.2f')}; at 1, neighbours always share their labels"),
        ("spectral gap", gap),
        *(("note", note) for note in facts["notes"]),
    ]


def _number(value: float, form: str) -> str:
    return "undefined" if math.isnan(value) else format(value, form)
