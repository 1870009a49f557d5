"""The explorer: one page that answers "what does depth do?".

Every model is trained on every graph at every depth beforehand. The page only displays.
"""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from minignn import analysis
from minignn.analysis.measures import rescaled
from minignn.datasets import Dataset
from minignn.errors import InputError, require_count
from minignn.experiments.sweeps import Job, sweep
from minignn.gradcheck import check_model
from minignn.models import Model
from minignn.tools.explore.graphs import built_in_graphs, users_graph
from minignn.tools.explore.ista_panel import ACTIVATIONS, SETTINGS, ista_panel
from minignn.tools.explore.measuring import Probe, before_and_after, untrained
from minignn.tools.explore.menu import ABOUT, ALPHAS, LAMBDAS, MenuItem, built_in_models, menu_with
from minignn.tools.explore.questions import questions
from minignn.tools.pages.rendering import Page, render, rounded

DEPTHS = (1, 2, 4, 8, 16, 32, 64)
EIGENVALUES = np.linspace(0, 2, 161)  # at which a linear filter is drawn


@dataclass(frozen=True, repr=False)
class Exploration(Page):
    """The explorer's page. `save` writes it, and a notebook shows it."""

    numbers: dict[str, Any]
    frame_height = 1900

    def html(self) -> str:
        return render(
            Path(__file__).parent / "page" / "explore.html",
            title="What does depth do?",
            data=self.numbers,
        )

    def __repr__(self) -> str:
        graphs = "; ".join(graph["name"] for graph in self.numbers["graphs"])
        models = "; ".join(dict.fromkeys(model["name"] for model in self.numbers["models"]))
        return f"Graphs: {graphs}\nModels: {models}"


def explore(
    data: Dataset | None = None,
    models: Iterable[Model] = (),
    *,
    epochs: int | None = None,
    workers: int | None = None,
) -> Exploration:
    """Train models at depths from 1 to 64, and return a page on which to compare any two.

    `data` takes the place of the built-in graphs. With `models`, the page offers those, GCN and
    GCNII. Each must be a dataclass with the fields `layers` and `epochs`, as `Base` is.
    `epochs` is the length of every training: by default 25 or 50, and twice that on your `data`.
    """
    if epochs is not None:
        require_count("epochs", epochs)
    if data is not None and not isinstance(data, Dataset):
        raise InputError("explore takes a data set first; give a model as explore(models=[model])")
    given = list(models) if isinstance(models, Iterable) else [models]
    choices = menu_with(given) if given else list(built_in_models())
    longer = 1 if data is None else 2  # the built-in graphs are many, and easy
    choices = [
        c._replace(model=replace(c.model, epochs=epochs or longer * c.model.epochs))
        for c in choices
    ]
    described = [_describe_model(choice) for choice in choices]
    graphs = built_in_graphs() if data is None else [users_graph(data)]

    probes = [Probe(graph) for graph in graphs]
    deep = [choice.at_depth(K) for choice, K in product(choices, DEPTHS)]
    measured = iter(_measure(list(product(probes, deep)), workers))
    numbers = {
        "graphs": [_describe_graph(probe) for probe in probes],
        "models": described,
        "depths": DEPTHS,
        "alphas": ALPHAS,
        "lambdas": LAMBDAS,
        "eigenvalues": rounded(EIGENVALUES),
        # results[graph][model][depth] holds a snapshot before training, and one after.
        "results": [[[next(measured) for _ in DEPTHS] for _ in choices] for _ in graphs],
        "ista": SETTINGS | {"activations": [one._asdict() for one in ACTIVATIONS]},
    }
    is_built_in = data is None and not given
    return Exploration(numbers | {"questions": questions(numbers) if is_built_in else []})


def _measure(cases: list[tuple[Probe, Any]], workers: int | None) -> list[Any]:
    """Each model's two snapshots on its graph. There is no second if it cannot be trained."""
    # With one measure for each graph, `sweep` sees which jobs are the same, and runs them once.
    measures = {probe: (partial(before_and_after, probe=probe),) for probe, _ in cases}
    jobs = {
        i: Job(model, probe.graph.data, measures=measures[probe])
        for i, (probe, model) in enumerate(cases)
        if probe.graph.data.splits
    }
    records = dict(zip(jobs, sweep(jobs.values(), workers=workers), strict=True))
    return [
        records[i]["measures"]["before_and_after"]
        if i in records and not records[i]["diverged"]
        else [untrained(model, probe), None]
        for i, (probe, model) in enumerate(cases)
    ]


def _describe_model(choice: MenuItem) -> dict[str, Any]:
    model, response = choice.model, choice.linear_filter
    settings = [f"{f.name}={getattr(model, f.name)!r}" for f in fields(model)]
    curves = [response(EIGENVALUES, K) for K in DEPTHS] if response else []
    return {
        "name": choice.name,
        "about": "" if choice.is_users else ABOUT[choice.name],
        "equations": [choice.caption(K) for K in DEPTHS],
        "layers": [choice.at_depth(K).layers for K in DEPTHS],
        "alpha": choice.alpha,
        "lam": choice.lam,
        "settings": ", ".join(s for s in settings if not s.startswith("layers=")),
        "unconfirmed": choice.is_users and not check_model(choice.at_depth(3)).ok,
        "filters": [(100 * abs(rescaled(curve))).round(1) for curve in curves] or None,
    }


def _describe_graph(probe: Probe) -> dict[str, Any]:
    graph, data = probe.graph, probe.graph.data
    return {
        "name": data.name,
        "about": graph.about,
        "positions": rounded(graph.positions, 3),
        "edges": np.column_stack(sp.triu(data.adjacency).nonzero()),
        "names": data.node_ids,
        "labels": data.labels,
        "classes": data.class_names,
        "trains": bool(data.splits),
        "source": graph.source,
        "eigenvalues": probe.eigenvalues.round(3),
        "homophily": rounded(100 * analysis.homophily(data.adjacency, data.labels), 2),
        "sizes": [[len(s.train), len(s.test)] for s in data.splits],
        "ista": ista_panel(graph),
    }
