"""The explorer: one page that answers "what does depth do?".

Every model is trained on every graph at every depth beforehand. The page only displays.
"""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import product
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
from minignn.pages.explore.graphs import Drawn, built_in_graphs, users_graph
from minignn.pages.explore.measuring import before_and_after, untrained
from minignn.pages.explore.menu import ALPHAS, LAMBDAS, Choice, built_in_models, menu_with
from minignn.pages.explore.mirror import ista_beside_gcnii
from minignn.pages.rendering import Page, render, rounded

DEPTHS = (1, 2, 4, 8, 16, 32, 64)
EIGENVALUES = np.linspace(0, 2, 161)  # at which a linear filter is drawn


@dataclass(frozen=True, repr=False)
class Exploration(Page):
    """The explorer's page. `save` writes it, and a notebook shows it."""

    numbers: dict[str, Any]
    frame_height = 1500

    def html(self) -> str:
        return render("explore.html", title="What does depth do?", data=self.numbers)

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
    """
    if epochs is None:
        epochs = 50 if data is None else 100  # the built-in graphs are many, and easy
    require_count("epochs", epochs)
    if data is not None and not isinstance(data, Dataset):
        raise InputError("explore takes a data set first; give a model as explore(models=[model])")
    given = list(models) if isinstance(models, Iterable) else [models]
    choices = menu_with(given) if given else list(built_in_models())
    described = [_describe_model(choice) for choice in choices]
    graphs = built_in_graphs() if data is None else [users_graph(data)]

    deep = [replace(c.model, layers=K, epochs=epochs) for c, K in product(choices, DEPTHS)]
    measured = iter(_measure(list(product(graphs, deep)), workers))
    return Exploration(
        {
            "graphs": [_describe_graph(graph) for graph in graphs],
            "models": described,
            "depths": DEPTHS,
            "alphas": ALPHAS,
            "lambdas": LAMBDAS,
            "epochs": epochs,
            "eigenvalues": rounded(EIGENVALUES),
            # results[graph][model][depth] holds a snapshot before training, and one after.
            "results": [[[next(measured) for _ in DEPTHS] for _ in choices] for _ in graphs],
            "mirror": ista_beside_gcnii(),
        }
    )


def _measure(cases: list[tuple[Drawn, Any]], workers: int | None) -> list[Any]:
    """Each model's two snapshots on its graph. There is no second if it cannot be trained."""
    jobs = {
        i: Job(model, graph.data, measures=(partial(before_and_after, graph=graph),))
        for i, (graph, model) in enumerate(cases)
        if graph.data.splits
    }
    records = dict(zip(jobs, sweep(jobs.values(), workers=workers), strict=True))
    return [
        records[i]["measures"]["before_and_after"]
        if i in records and not records[i]["diverged"]
        else [untrained(model, graph), None]
        for i, (graph, model) in enumerate(cases)
    ]


def _describe_model(choice: Choice) -> dict[str, Any]:
    model, response = choice.model, choice.linear_filter
    settings = [f"{f.name}={getattr(model, f.name)!r}" for f in fields(model)]
    return {
        "name": choice.name,
        "equation": choice.equation,
        "alpha": choice.alpha,
        "lam": choice.lam,
        "settings": ", ".join(s for s in settings if not s.startswith(("layers=", "epochs="))),
        "unconfirmed": choice.is_users and not check_model(replace(model, layers=3)).ok,
        "filters": response and [_filter_curve(response(EIGENVALUES, K)) for K in DEPTHS],
    }


def _filter_curve(response: Any) -> Any:
    return (100 * np.abs(rescaled(response))).round(1)


def _describe_graph(graph: Drawn) -> dict[str, Any]:
    data = graph.data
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
        "eigenvalues": analysis.spectrum(data.adjacency).round(3),
        "homophily": rounded(100 * analysis.homophily(data.adjacency, data.labels), 2),
        "sizes": [[len(s.train), len(s.val), len(s.test)] for s in data.splits],
    }
