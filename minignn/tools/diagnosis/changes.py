"""What a diagnosis trains: changes that would each cure one fault, and reference models."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, is_dataclass, replace
from numbers import Real
from typing import Any

from minignn.datasets import Dataset
from minignn.datasets.per_node import with_feature_per_node
from minignn.models import GCN, MLP, MODELS, SGC, Base, Model, reach_of
from minignn.training import Run

Settings = dict[str, Any]

SHALLOW = 2  # layers
# For each depth of the reference models, the depths to try if it is the one that suits the data.
DEPTHS = {SHALLOW: (2,), 8: (4, 8, 16), 32: (16, 32), 128: (64, 128)}
REACH, IDENTITY_START = "too little reach", "an identity start"
FEWER_LAYERS, NO_EDGES, OWN_FEATURE = "fewer layers", "no edges", "a feature for each node"
CONTROL = "fewer layers and no edges"  # shows what depth costs when nothing is propagated
SHALLOW_MLP, SHALLOW_GCN = "a two-layer MLP", "a two-layer GCN"
QUICK: Settings = {"hidden": 32, "lr": 0.02, "epochs": 100, "patience": 20}
DECAYS = ("weight_decay", "layer_decay")
DROPOUTS = ("dropout", "input_dropout", "edge_dropout", "drop_edge")


@dataclass(frozen=True)
class Change:
    """New settings for the model, or new inputs. `fault` is what it cures, if it helps."""

    name: str
    fault: str = ""  # a cause, or "depth", which causes.py narrows down to one
    settings: Settings = field(default_factory=dict)
    no_edges: bool = False
    feature_per_node: bool = False

    @property
    def keywords(self) -> str:
        return ", ".join(f"{name}={value!r}" for name, value in self.settings.items())

    def __str__(self) -> str:
        return f"{self.name} ({self.keywords})" if self.settings else self.name

    def apply(self, model: Any, data: Dataset) -> tuple[Model, Dataset]:
        """Changed copies of the model and the data."""
        if self.no_edges:
            data = without_edges(data)
        if self.feature_per_node:
            data = with_feature_per_node(data)
        if not self.settings:
            return model, data
        if is_dataclass(model):
            return replace(model, **self.settings), data  # type: ignore[type-var, return-value]
        model = copy.deepcopy(model)
        for name, value in self.settings.items():
            setattr(model, name, value)
        return model, data


def without_edges(data: Dataset) -> Dataset:
    """The same nodes, each alone, so that P = I."""
    return replace(data, adjacency=0 * data.adjacency)


def rounds(model: Model, data: Dataset, run: Run | None, hops: int) -> list[list[Change]]:
    """The changes to try, in rounds, with the likeliest first. `run` is None if it diverged.

    A setting that is far from usual spoils any model, deep or shallow. So such settings are put
    back before the structure is blamed. `hops` is the depth that suits the reference models.
    """
    now, usual = _numbers(model), _numbers(_family(model)())
    # If patience ran out in the usual way, then more epochs would only give the same weights.
    was_cut_short = run is not None and len(run.history) - run.best_epoch < usual["patience"]

    def setting(name: str, fault: str, names: tuple[str, ...], to: Callable[..., Any]) -> Change:
        """Take each of `names` to `to(its value, its usual value)`, if that is any different."""
        new = {n: to(now[n], usual.get(n, now[n])) for n in names if n in now}
        return Change(name, fault, {n: round(x, 14) for n, x in new.items() if x != now[n]})

    regularisation, duration = "too much regularisation", ("epochs", "patience") * was_cut_short
    put_back = [
        setting("the usual rate", "learning rate", ("lr",), lambda x, u: u),
        setting("the usual weight decay", regularisation, DECAYS, min),
        setting("the usual dropout", regularisation, DROPOUTS, min),
        setting("the usual epochs", "too few epochs", duration, max),
        setting("the usual regularisation", "overfitting", DECAYS + DROPOUTS, max),
        setting("the usual initial residual", REACH, ("alpha",), min),
    ]
    go_further = [
        setting("a lower rate", "learning rate", ("lr",), lambda x, u: min(x, u) / 10),
        setting("a higher rate", "learning rate", ("lr",), lambda x, u: max(x, 10 * u)),
        setting("less weight decay", regularisation, DECAYS, lambda x, u: min(x, u) / 100),
        setting("less dropout", regularisation, DROPOUTS, lambda x, u: min(x, u) / 5),
        setting("more epochs", "too few epochs", duration[:1], lambda x, u: 4 * max(x, u)),
        setting("more weight decay", "overfitting", DECAYS, lambda x, u: 20 * max(x, u)),
        setting("more dropout", "overfitting", ("dropout",), lambda x, u: max(x, 0.8)),
    ]

    start = {"start": "identity"} if getattr(model, "start", None) == "glorot" else {}
    shallow = setting("", "", ("order",), min).settings
    if now.get("layers", 0) > SHALLOW:
        shallow["layers"] = SHALLOW
    structure = [
        Change(FEWER_LAYERS, "depth", shallow),
        setting("the usual initial residual", "depth", ("alpha",), max),
        Change(IDENTITY_START, "depth", start if "layers" in shallow else {}),
    ]
    if data.adjacency.nnz:
        structure.append(Change(NO_EDGES, "unhelpful graph", no_edges=True))
    if not why_no_feature_per_node(data):
        structure.append(Change(OWN_FEATURE, "weak features", feature_per_node=True))
    if shallow and data.adjacency.nnz:
        structure.append(Change(CONTROL, "unhelpful graph", shallow, no_edges=True))

    # An MLP's layers read no further, and a model that is usually one solve has none to add.
    can_deepen = data.adjacency.nnz and usual["layers"] > 1 and reach_of(model) != 0
    depths = [n for n in DEPTHS[hops] if can_deepen and n > now.get("layers", n)]
    further = [[Change(f"{n} layers", REACH, {"layers": n, **start})] for n in depths]
    if hops > SHALLOW and data.adjacency.nnz:
        # Dropout and decay erase a faint, distant signal. So each way to reach further is also
        # tried without them, and so is the model's own reach, as a control.
        bare = setting("no regularisation", regularisation, DECAYS + DROPOUTS, lambda x, u: 0.0)
        alpha = setting("less initial residual", REACH, ("alpha",), lambda x, u: min(x, u) / 10)
        further = [[alpha], *further] if alpha.settings else further
        for pair in further:
            settings = pair[0].settings | alpha.settings | bare.settings
            pair.append(Change(f"{pair[0].name}, {bare.name}", REACH, settings))
        structure.append(bare)

    return [
        [change for change in changes if change != Change(change.name, change.fault)]
        for changes in (put_back, structure, *further, go_further)
    ]


def shallow_references(data: Dataset) -> list[tuple[Change, Model]]:
    """Quick models that show what the features allow, alone and with the near nodes'."""
    plans: list[tuple[Change, Model]] = [
        (Change(SHALLOW_MLP, settings=QUICK), MLP()),
        (Change(SHALLOW_GCN, settings=QUICK), GCN()),
    ]
    if not why_no_feature_per_node(data):
        name = f"{SHALLOW_GCN} with {OWN_FEATURE}"
        settings = QUICK | {"weight_decay": 5e-5}  # each node's own weights get little gradient
        plans.append((Change(name, settings=settings, feature_per_node=True), GCN()))
    return plans


def deep_references(data: Dataset) -> list[tuple[Change, Model]]:
    """SGC trains at any depth. It gets no decay, since a faint signal needs large weights."""
    settings = {"weight_decay": 0.0, "patience": 20}
    steps = [n for n in DEPTHS if n > SHALLOW and data.adjacency.nnz]
    return [(Change(f"SGC with {n} steps", "", {"layers": n, **settings}), SGC()) for n in steps]


def impossible(model: Model, data: Dataset) -> dict[str, str]:
    """The changes that this model or this data set does not allow, and why."""
    now = _numbers(model)
    needs = {FEWER_LAYERS: "layers", "other dropout": "dropout", "other decay": "weight_decay"}
    reasons = {
        change: f"the model has no setting called {name}"
        for change, name in needs.items()
        if name not in now
    }
    if now.get("layers", SHALLOW + 1) > SHALLOW and not hasattr(model, "start"):
        reasons[IDENTITY_START] = "the model has no setting called start"
    if not data.adjacency.nnz:
        reasons[NO_EDGES] = "the graph has none"
    if reason := why_no_feature_per_node(data):
        reasons[OWN_FEATURE] = reason
    return reasons


def why_no_feature_per_node(data: Dataset) -> str:
    graph, split = data.graph_id, data.splits[0]
    if data.recipe.nodes:
        return "each node has one already"
    if graph is not None and set(graph[split.train]).isdisjoint(graph[split.val]):
        return "validation is on other graphs, whose nodes training never sees"
    return ""


def _family(model: Model) -> type[Base]:
    """The nearest of minignn's own classes that the model descends from. Its defaults are usual."""
    return next((cls for cls in type(model).__mro__ if cls in MODELS.values()), Base)


def _numbers(model: Model) -> Settings:
    """Those of the model's settings that a diagnosis may change."""
    names = ("lr", "epochs", "patience", "layers", "order", "alpha", *DECAYS, *DROPOUTS)
    values = {name: getattr(model, name, None) for name in names}
    return {name: value for name, value in values.items() if isinstance(value, Real)}
