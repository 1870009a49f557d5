"""A diagnosis as one HTML page that loads nothing. report.html is its frame."""

import base64
import io
import json
import math
from collections.abc import Iterable
from html import escape
from importlib.resources import files
from string import Template

import numpy as np
from matplotlib.figure import Figure

from minignn import analysis, plots
from minignn.datasets.summary import summarise
from minignn.experiments.controls import SAMPLE, Evidence
from minignn.experiments.findings import Diagnosis, Finding
from minignn.experiments.records import describe
from minignn.models import name_of
from minignn.training import Run, node_outputs

MAX_POINTS = 1_500  # under the slider; a seeded sample stands for a larger graph
MAX_FRAMES = 65  # evenly spaced layers stand for a deeper model
MAX_GAP_EDGES = 1_000_000


def report(diagnosis: Diagnosis) -> str:
    """The page. Every name in it is escaped, since it may come from a user's file."""
    e = diagnosis.evidence
    settings = {**describe(e.model)["settings"], "seed": e.seed}
    remarks = [f"<p>{escape(remark)}</p>" for remark in diagnosis.remarks]
    untrained = "<p>There is none, because training diverged.</p>"
    frame = files("minignn.experiments").joinpath("report.html").read_text(encoding="utf-8")
    return Template(frame).substitute(
        title=escape(f"Diagnosis of {_name(e)} on {e.data.name}"),
        headline=escape(diagnosis.headline),
        findings="\n".join([*map(_finding, diagnosis.findings), *remarks]),
        facts=_facts(e),
        scores=_scores(e),
        curves=_curves(e, e.run) if e.run else "",
        layers=_layers(e) if e.trace.layers else "<p>This model never calls watch.</p>",
        degrees=_degrees(e) if e.run else untrained,
        settings=escape(", ".join(f"{name}={value}" for name, value in settings.items())),
        **_slider(e),
    )


def _name(e: Evidence) -> str:
    name = plots.look(name_of(e.model))["label"]
    return f"{e.model.layers}-layer {name}" if hasattr(e.model, "layers") else name


def _metric(e: Evidence) -> str:
    return "micro-F1" if e.data.is_multilabel else "accuracy"


def _finding(f: Finding) -> str:
    verdict = f"<b>{f.name.capitalize()}: {'yes' if f.holds else 'not shown'}.</b>"
    advice = f"<br>{escape(f.advice)}" if f.holds else ""
    return f'<div class="finding{" holds" * f.holds}">{verdict} {escape(f.reason)}{advice}</div>'


def _table(rows: Iterable[Iterable[str]]) -> str:
    lines = [
        f"<tr><th>{name}</th>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
        for name, *cells in (map(escape, row) for row in rows)
    ]
    return f"<table>{''.join(lines)}</table>"


def _image(fig: Figure, description: str) -> str:
    png = io.BytesIO()
    fig.savefig(png, format="png", dpi=100)
    source = base64.b64encode(png.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/png;base64,{source}">'


def _number(value: float, form: str) -> str:
    return "undefined" if math.isnan(value) else format(value, form)


def _facts(e: Evidence) -> str:
    facts, A = summarise(e.data), e.trace.graph
    counts = ("nodes", "edges", "components", "isolated", "features", "classes", "labelled")
    gap = f"not computed past {MAX_GAP_EDGES:,} edges"
    if facts["edges"] <= MAX_GAP_EDGES:
        gap = _number(analysis.spectral_gap(analysis.largest_component(A)), ".4g")
        gap += " on the largest component; the larger it is, the faster propagation smooths"
    homophily = _number(analysis.homophily(A, e.data.labels), ".2f")
    kinds = ["directed" if facts["directed"] else "undirected"] + ["weighted"] * facts["weighted"]
    return _table(
        [
            ("size", ", ".join(f"{name} {facts[name]:,}" for name in counts)),
            ("kind", ", ".join(kinds) + "; the measures ignore direction" * facts["directed"]),
            ("split", "{train:,} train, {val:,} val ({name})".format(**facts["splits"][0])),
            ("homophily", f"{homophily}; 1 means that neighbours always share their labels"),
            ("spectral gap", gap),
            *(("note", note) for note in facts["notes"]),
        ]
    )


def _scores(e: Evidence) -> str:
    """Test scores are left out: a diagnosis guides tuning, which must not see them."""
    runs = {_name(e): e.run} | {f"baseline {n.upper()}": run for n, run in e.baselines.items()}
    rows = [(_metric(e), "training", "validation", "best epoch")]
    for name, run in runs.items():
        if run:
            epoch = f"{run.best_epoch} of {len(run.history)}"
            rows.append((name, f"{run.train_score:.1%}", f"{run.val_score:.1%}", epoch))
    if e.run:
        last = f"{e.last_train_score:.1%}", f"{e.run.history[-1].val_score:.1%}"
        rows.insert(2, ("the same when training stopped", *last, ""))
    return _table([*rows, ("chance", *(f"{score:.1%}" for score in e.chance.values()), "")])


def _curves(e: Evidence, run: Run) -> str:
    fig, (left, right) = plots.figure(1, 2, panel=(5.6, 3.4))
    epochs, (train, val, score) = np.arange(len(run.history)) + 1, np.array(run.history).T
    losses = {"training, with dropout": train, "validation": val}
    wide = train.max() > 20 * train.min()
    plots.lines(epochs, losses, ax=left, xlabel="epoch", ylabel="loss", log_y=wide)
    ylabel = f"validation {_metric(e)} (%)"
    plots.lines(epochs, {"this model": 100 * score}, ax=right, xlabel="epoch", ylabel=ylabel)
    for name, baseline in e.baselines.items():
        level = {name: np.full(len(epochs), 100 * baseline.val_score)}
        looks = {name: {"label": f"baseline {name.upper()}"}}
        plots.lines(epochs, level, ax=right, looks=looks, linestyle="--")
    return _image(fig, "loss and validation score by epoch")


def _layers(e: Evidence) -> str:
    t = e.trace
    qms = {"on the graph": e.final.with_graph.qms_by_layer}
    qms["edges removed"] = e.final.without_graph.qms_by_layer
    panels = {
        "QMS, largest component": qms,
        "activation norm": {"trained": t.activation_norms} if e.run else {},
        "gradient norm": {"trained": t.gradient_norms} if e.run else {},
        "MADGap": {"MADGap": t.measure("madgap", sample=SAMPLE)},
        "Rayleigh quotient": {"energy / norm²": t.measure("rayleigh")},
        "effective rank": {"rank": t.measure("effective_rank")},
    }
    panels["activation norm"]["untrained"] = e.initial.with_graph.activation_norms
    panels["gradient norm"]["untrained"] = e.initial.with_graph.gradient_norms
    fig, axes = plots.figure(2, 3, panel=(4.0, 3.1))
    for ax, (name, series) in zip(axes, panels.items(), strict=True):
        log_y, legend = name.endswith(("norm", "quotient")), len(series) > 1
        plots.lines(
            t.layers, series, ax=ax, xlabel="layer", ylabel=name, log_y=log_y, legend=legend
        )
        if all(np.isnan(values).all() for values in series.values()):
            ax.text(0.5, 0.5, "undefined here", ha="center", size=12, transform=ax.transAxes)
            ax.set(xticks=[], yticks=[])
    return _image(fig, "measures of smoothness and norms by layer")


def _degrees(e: Evidence) -> str:
    data, val = e.data, e.data.splits[0].val
    logits = {"this model": e.trace.logits}
    if gcn := e.baselines.get("gcn"):
        logits["baseline GCN"] = node_outputs(gcn.model, gcn.params, data)
    series = {}
    for name, Z in logits.items():
        correct = (Z > 0 if data.is_multilabel else Z.argmax(axis=1)) == data.labels
        share = correct.reshape(len(Z), -1).mean(axis=1)  # of each node's labels
        bins = analysis.accuracy_by_degree(share, data.adjacency, val)
        series[name] = 100 * bins.accuracy
    fig, (left, right) = plots.figure(1, 2, panel=(5.6, 3.4))
    plots.degree_bins(bins.low, series, ax=left, ylabel="validation accuracy (%)")
    left.set_ylim(-3, 103)
    counts = {"nodes": bins.nodes}
    plots.degree_bins(bins.low, counts, ax=right, ylabel="validation nodes", legend=False)
    return _image(fig, "validation accuracy by degree")


def _slider(e: Evidence) -> dict[str, str]:
    data, t = e.data, e.trace
    shown = np.random.default_rng(0).permutation(data.n_nodes)[:MAX_POINTS]
    count = len(t.layers)
    stages = []
    for i in np.linspace(0, count - 1, min(count, MAX_FRAMES)).round().astype(int).tolist():
        l, qms = t.layers[i], _number(e.final.with_graph.qms_by_layer[i], ".3f")
        stages.append((f"layer {l}: QMS {qms}", t.embeddings[l][shown]))
    frames = []
    for caption, H in stages or [("logits", t.logits[shown])]:
        points = analysis.principal_plane(H if np.isfinite(H).all() else np.zeros(H.shape))
        frames.append({"caption": caption, "points": (1000 * points).astype(int).ravel().tolist()})

    # A multi-label node is coloured by whether it has the label that divides the nodes best.
    labels, names = data.labels, list(data.class_names)
    if data.is_multilabel:
        c = labels[data.labelled].std(axis=0).argmax()
        labels, names = labels[:, c], [f"without label {names[c]}", f"with label {names[c]}"]
    colours = [plots.look("", c)["color"] for c in range(len(names))] + ["#BBBBBB"]
    names.append("unlabelled")  # at index -1
    nodes = [
        f'<circle r="{28 if len(shown) < 200 else 12}" fill="{colours[c]}" opacity=".75">'
        f"<title>{escape(data.node_ids[i])}: {escape(names[c])}</title></circle>"
        for i, c in zip(shown, labels[shown], strict=True)
    ]
    key = [
        f'<span class="key"><span style="color:{colours[c]}">●</span> {escape(names[c])}</span>'
        for c in np.unique(labels[shown])
    ]
    key += [f"({len(shown):,} of {data.n_nodes:,} nodes)"] * (len(shown) < data.n_nodes)
    packed = json.dumps(frames, separators=(",", ":"))
    return {"frames": packed, "nodes": "".join(nodes), "key": "\n".join(key)}
