"""The explorer: one page that answers "what does depth do?".

Every model is trained on every graph at every depth beforehand. The page only displays.
"""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass, fields, is_dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import scipy.sparse as sp
from joblib import Parallel, delayed
from tqdm import tqdm

from minignn import analysis
from minignn.analysis.measures import rescaled
from minignn.datasets import Dataset
from minignn.errors import InputError, require_count
from minignn.gradcheck import check_model
from minignn.models import Model
from minignn.pages.explore.graphs import Drawn, built_in_graphs, users_graph
from minignn.pages.explore.measuring import before_and_after
from minignn.pages.explore.menu import ALPHAS, LAMBDAS, PLAIN_GCN, Choice, built_in_models
from minignn.pages.explore.mirror import ista_beside_gcnii
from minignn.pages.rendering import Page, render, rounded

DEPTHS = (1, 2, 4, 8, 16, 32, 64)
EPOCHS = 50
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
    epochs: int = EPOCHS,
    workers: int | None = None,
) -> Exploration:
    """Train models at depths from 1 to 64, and return a page on which to compare any two.

    `data` takes the place of the built-in graphs. `models` take the place of the built-in ones,
    except for the plain GCN; each must be a dataclass with the field `layers`.
    """
    require_count("epochs", epochs)
    if workers is not None:
        require_count("the number of parallel jobs", workers)
    if data is not None and not isinstance(data, Dataset):
        raise InputError("explore takes a data set first, as in explore(datasets.load('karate'))")
    given = _as_choices(models)
    choices = [PLAIN_GCN, *given] if given else list(built_in_models())
    described = [_describe_model(choice, check=bool(given)) for choice in choices]
    graphs = built_in_graphs() if data is None else [users_graph(data)]

    cases = list(product(graphs, choices))
    parallel = Parallel(workers or -1, return_as="generator")
    tasks = parallel(delayed(_at_each_depth)(c.model, graph, DEPTHS, epochs) for graph, c in cases)
    results = list(tqdm(tasks, total=len(cases), unit="model", leave=False, disable=None))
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
            "results": [results[i : i + len(choices)] for i in range(0, len(cases), len(choices))],
            "mirror": ista_beside_gcnii(),
        }
    )


def _at_each_depth(model: Model, graph: Drawn, depths: Iterable[int], epochs: int) -> list[Any]:
    return [before_and_after(model, graph, layers, epochs) for layers in depths]


def _as_choices(models: Iterable[Any]) -> list[Choice]:
    """A user's models, each under the name of its class, with a number if that name is taken."""
    choices, classes = [], [PLAIN_GCN.name]
    for model in models:
        name = type(model).__name__
        if not is_dataclass(model) or "layers" not in {field.name for field in fields(model)}:
            raise InputError(f"cannot set the depth of a {name}; give it a dataclass field, layers")
        classes.append(name)
        number = f" ({classes.count(name)})" if classes.count(name) > 1 else ""
        summary = (inspect.getdoc(model) or "").partition("\n")[0]
        choices.append(Choice(name + number, summary, model))
    return choices


def _describe_model(choice: Choice, *, check: bool) -> dict[str, Any]:
    model, response = choice.model, choice.linear_filter
    settings = [f"{f.name}={getattr(model, f.name)!r}" for f in fields(model)]
    return {
        "name": choice.name,
        "equation": choice.equation,
        "alpha": choice.alpha,
        "lam": choice.lam,
        "settings": ", ".join(s for s in settings if not s.startswith(("layers=", "epochs="))),
        "unconfirmed": check and not check_model(replace(model, layers=3)).ok,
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
