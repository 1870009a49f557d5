"""What a diagnosis trains: changes that would each cure one fault, and reference models."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

from minignn.datasets import Dataset
from minignn.datasets.per_node import with_feature_per_node
from minignn.models import GCN, MLP, SGC, Model, reach_of
from minignn.tools.diagnosis.settings import Settings, changed, defaults, family, unusual
from minignn.training import Run

SHALLOW = 2  # layers
# For each depth of the reference models, the depths to try if it is the one that suits the data.
DEPTHS = {SHALLOW: (2,), 8: (4, 8, 16), 32: (16, 32), 128: (64, 128)}
RATE, REGULARISATION, EPOCHS = "learning rate", "too much regularisation", "too few epochs"
REACH, UNUSUAL = "too little reach", "unusual setting"
FEWER_LAYERS, IDENTITY_START = "fewer layers", "an identity start"
NO_EDGES, OWN_FEATURE = "no edges", "a feature for each node"
SHALLOW_MLP, SHALLOW_GCN = "a two-layer MLP", "a two-layer GCN"
QUICK: Settings = {"hidden": 32, "lr": 0.02, "epochs": 100, "patience": 20}
DECAYS = ("weight_decay", "layer_decay")
DROPOUTS = ("dropout", "input_dropout", "edge_dropout", "drop_edge")
# The fault that is cured by putting a setting back: if that lowers it, and if that raises it.
# With "", it is not tried. Depth has rounds of its own, and balanced classes are meant to cost
# accuracy. Any other setting is just UNUSUAL.
FAULTS = {
    "lr": (RATE, RATE),
    **dict.fromkeys(DECAYS + DROPOUTS, (REGULARISATION, "overfitting")),
    **dict.fromkeys(("epochs", "patience"), ("", EPOCHS)),
    "alpha": (REACH, "depth"),
    "order": ("", REACH),
    **dict.fromkeys(("layers", "balance_classes"), ("", "")),
}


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
        return changed(model, self.settings) if self.settings else model, data


def together(*parts: Change) -> Change:
    """Those of the changes that have settings, all at once. Its name holds each of theirs."""
    parts = tuple(part for part in parts if part.settings) or parts[:1]
    settings = {name: value for part in parts for name, value in part.settings.items()}
    return Change(_listed([part.name for part in parts]), parts[0].fault, settings)


def without_edges(data: Dataset) -> Dataset:
    """The same nodes, each alone, so that P = I."""
    return replace(data, adjacency=0 * data.adjacency)


def put_back(model: Model) -> list[Change]:
    """Each unusual setting at its default. Those that would show the same fault go together."""
    groups: dict[tuple[str, str], Settings] = {}
    for name, default in unusual(model).items():
        if name in FAULTS and hasattr(family(model), name):  # your own alpha may mean anything
            group = FAULTS[name][bool(default > getattr(model, name))], ""
        else:
            group = UNUSUAL, name
        groups.setdefault(group, {})[name] = default
    found = [Change(f"the usual {_listed(list(s))}", f, s) for (f, _), s in groups.items() if f]

    # The first cure stands, so what can make up for another fault comes later: a rate or a decay
    # for a bad setting, more epochs for any of these, and a wider model for too few epochs.
    def place(change: Change) -> tuple[bool, ...]:
        is_width = not change.settings.keys().isdisjoint(("hidden", "heads", "copies"))
        return is_width, change.fault == EPOCHS, change.fault != UNUSUAL

    return sorted(found, key=place)


def shallower(model: Model) -> Change:
    """Two layers, and no more than the usual order. It has no settings if that is so already."""
    now = _numbers(model)
    limits = {"layers": SHALLOW, "order": getattr(family(model), "order", now.get("order", 0))}
    less = {name: {name: most} if now.get(name, 0) > most else {} for name, most in limits.items()}
    layers = Change(FEWER_LAYERS, "depth", less["layers"])
    return together(layers, Change("a lower order", "depth", less["order"]))


def control(model: Model) -> Change:
    """Beside no edges alone, this shows what depth costs when nothing is propagated."""
    less = shallower(model)
    return Change(f"{less.name} and {NO_EDGES}", "unhelpful graph", less.settings, no_edges=True)


def rounds(model: Model, data: Dataset, run: Run | None, hops: int) -> list[list[Change]]:
    """The changes to try, in rounds, with the likeliest first. `run` is None if it diverged.

    A setting that is far from usual spoils any model, deep or shallow. So such settings are put
    back before the structure is blamed. `hops` is the depth that suits the reference models.
    """
    now, usual = _numbers(model), defaults(family(model))
    # If patience ran out in the usual way, then more epochs would only give the same weights.
    was_cut_short = run is not None and len(run.history) - run.best_epoch < usual["patience"]

    def setting(name: str, fault: str, names: tuple[str, ...], to: Callable[..., Any]) -> Change:
        """Take each of `names` to `to(its value, its usual value)`, if that is any different."""
        new = {n: to(now[n], usual.get(n, now[n])) for n in names if n in now}
        return Change(name, fault, {n: round(x, 14) for n, x in new.items() if x != now[n]})

    back = [change for change in put_back(model) if was_cut_short or change.fault != EPOCHS]
    go_further = [
        setting("a lower rate", RATE, ("lr",), lambda x, u: min(x, u) / 10),
        setting("a higher rate", RATE, ("lr",), lambda x, u: max(x, 10 * u)),
        setting("less weight decay", REGULARISATION, DECAYS, lambda x, u: min(x, u) / 100),
        setting("less dropout", REGULARISATION, DROPOUTS, lambda x, u: min(x, u) / 5),
        setting("more epochs", EPOCHS, ("epochs",) * was_cut_short, lambda x, u: 4 * max(x, u)),
        setting("more weight decay", "overfitting", DECAYS, lambda x, u: 20 * max(x, u)),
        setting("more dropout", "overfitting", ("dropout",), lambda x, u: max(x, 0.8)),
    ]

    shallow, is_glorot = shallower(model), getattr(model, "start", None) == "glorot"
    start = Change(IDENTITY_START, "depth", {"start": "identity"} if is_glorot else {})
    structure = [shallow, *(change for change in back if change.fault == "depth")]
    if "layers" in shallow.settings:
        structure.append(start)
    if data.adjacency.nnz:
        structure.append(Change(NO_EDGES, "unhelpful graph", no_edges=True))
    if not why_no_feature_per_node(data):
        structure.append(Change(OWN_FEATURE, "weak features", feature_per_node=True))
    if shallow.settings and data.adjacency.nnz:
        structure.append(control(model))

    # An MLP's layers read no further, and a model that is usually one solve has none to add.
    can_deepen = data.adjacency.nnz and usual["layers"] > 1 and reach_of(model) != 0
    depths = [n for n in DEPTHS[hops] if can_deepen and n > now.get("layers", n)]
    deeper = [Change(f"{n} layers", REACH, {"layers": n}) for n in depths]
    further = [[together(change, start)] for change in deeper]
    if hops > SHALLOW and data.adjacency.nnz:
        # Dropout and decay erase a faint, distant signal. So each way to reach further is also
        # tried without them, and so is the model's own reach, as a control.
        bare = setting("no regularisation", REGULARISATION, DECAYS + DROPOUTS, lambda x, u: 0.0)
        alpha = setting("a smaller alpha", REACH, ("alpha",), lambda x, u: min(x, u) / 10)
        further = [[together(c, start), together(c, start, alpha, bare)] for c in deeper]
        if alpha.settings:
            further.insert(0, [alpha, together(alpha, bare)])
        structure.append(bare)

    first = [change for change in back if change.fault != "depth"]
    return [
        [change for change in changes if change != Change(change.name, change.fault)]
        for changes in (first, structure, *further, go_further)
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


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _numbers(model: Model) -> Settings:
    """The settings whose meaning is known, so that a diagnosis may scale them."""
    values = {name: getattr(model, name, None) for name in FAULTS}
    return {name: value for name, value in values.items() if isinstance(value, Real)}
