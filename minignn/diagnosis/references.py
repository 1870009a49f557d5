"""Quick models that show what the data allows: from the features, from the graph, or from both."""

from typing import Any

from minignn.datasets import Dataset
from minignn.diagnosis.changes import OWN_FEATURE, Change, why_no_feature_per_node
from minignn.models import GCN, MLP, Model

SHALLOW_MLP, SHALLOW_GCN = "a two-layer MLP", "a two-layer GCN"
QUICK: dict[str, Any] = {"hidden": 32, "lr": 0.02, "epochs": 100, "patience": 20}


def references(data: Dataset) -> list[tuple[Change, Model]]:
    """A model is retrained only if one of these clearly beats it, or if it is at chance."""
    plans: list[tuple[Change, Model]] = [
        (Change(SHALLOW_MLP, settings=QUICK), MLP()),
        (Change(SHALLOW_GCN, settings=QUICK), GCN()),
    ]
    if not why_no_feature_per_node(data):
        name = f"{SHALLOW_GCN} with {OWN_FEATURE}"
        settings = QUICK | {"weight_decay": 5e-5}  # each node's own weights get little gradient
        plans.append((Change(name, settings=settings, feature_per_node=True), GCN()))
    return plans
