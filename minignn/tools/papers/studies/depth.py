"""GCNII's table of accuracy against depth."""

from collections.abc import Iterator

from minignn.experiments.presets import Settings, preset
from minignn.models import Base, build
from minignn.tools.papers.studies.study import (
    DEPTHS,
    PLANETOID,
    Cell,
    Claim,
    Means,
    Study,
    figures,
    gain,
)

# Cora, Citeseer and Pubmed, at each of DEPTHS.
PUBLISHED = {
    "gcn": (
        "81.1 80.4 69.5 64.9 60.3 28.7",
        "70.8 67.6 30.2 18.3 25.0 20.0",
        "79.0 76.5 61.2 40.9 22.4 35.3",
    ),
    "gcn-dropedge": (
        "82.8 82.0 75.8 75.7 62.5 49.5",
        "72.3 70.6 61.4 57.2 41.6 34.4",
        "79.6 79.4 78.1 78.5 77.0 61.5",
    ),
    "resgcn": (
        "- 78.8 75.6 72.2 76.6 61.1",
        "- 70.5 65.0 66.5 62.6 22.1",
        "- 78.6 78.1 75.5 67.9 66.9",
    ),
    "jknet": (
        "- 80.2 80.7 80.2 81.1 71.5",
        "- 68.7 67.7 69.8 68.2 63.4",
        "- 78.0 78.1 72.6 72.4 74.5",
    ),
    "jknet-dropedge": (
        "- 83.3 82.6 83.0 82.5 83.2",
        "- 72.6 71.8 72.6 70.8 72.2",
        "- 78.7 78.7 79.1 79.2 78.9",
    ),
    "incep": ("- 77.6 76.5 81.7 81.7 80.0", "- 69.3 68.4 70.2 68.0 67.5", "- 77.7 77.9 74.9 - -"),
    "incep-dropedge": (
        "- 82.9 82.5 83.1 83.1 83.5",
        "- 72.7 71.4 72.5 72.6 71.0",
        "- 79.5 78.6 79.0 - -",
    ),
    "gcnii": (
        "82.2 82.6 84.2 84.6 85.4 85.5",
        "68.2 68.9 70.6 72.9 73.4 73.4",
        "78.2 78.8 79.3 80.2 79.8 79.7",
    ),
    "gcnii-star": (
        "80.2† 82.3† 82.8† 83.5† 84.9† 85.3†",
        "66.1† 67.9† 70.6† 72.0† 73.2† 73.1†",
        "77.7† 78.2† 78.8† 80.3† 79.8† 80.1†",
    ),
}

# No settings were published for a deep GCN or ResGCN, so these were chosen on validation.
# A deep stack grows overconfident, so its validation loss rises while it is still learning.
DEEP = {"hidden": 64, "dropout": 0.1, "lr": 0.003, "epochs": 400, "stop_on_score": True}
# Larger steps, or more dropout, would soon carry the weights away from the identity.
NEAR_IDENTITY = {**DEEP, "start": "identity", "dropout": 0.05, "lr": 0.001}
OURS: dict[str, tuple[str, Settings]] = {
    "mlp": ("mlp", DEEP),
    "gcn": ("gcn", DEEP),
    "gcn-dropedge": ("gcn", {**DEEP, "drop_edge": 0.5}),
    "gcn-identity": ("gcn", NEAR_IDENTITY),
    "gcn-identity-dropedge": ("gcn", {**NEAR_IDENTITY, "drop_edge": 0.5}),
    "resgcn": ("resgcn", DEEP),
}
# These cells validate far better with less noise and smaller steps. A plain deep GCN does not.
GENTLER = {
    ("gcn-dropedge", 16): {"dropout": 0.0, "lr": 0.001},
    ("resgcn", 32): {"dropout": 0.05, "lr": 0.001},
    ("resgcn", 64): {"dropout": 0.0, "lr": 0.0005},
}
ROWS = ("gcn", "gcn-dropedge", "gcn-identity", "gcn-identity-dropedge", *list(PUBLISHED)[2:])


def at_depth(name: str, data: str, layers: int) -> Base:
    """The row's model, with its authors' settings if there are any."""
    if name not in OURS:
        return preset(name, data, layers=layers)
    model, settings = OURS[name]
    return build(model, layers=layers, **settings | GENTLER.get((name, layers), {}))


def cells(data: str) -> Iterator[Cell]:
    for name in ROWS:
        published = {}
        if name in PUBLISHED and data in PLANETOID:
            published = figures(PUBLISHED[name][PLANETOID.index(data)], DEPTHS)
        for layers in DEPTHS:
            yield Cell(
                data,
                name,
                layers,
                at_depth(name, data, layers),
                published=published.get(layers, ""),
                costly=name.startswith("incep") and layers > 8,  # depth K holds K² / 2 layers
            )


def depth_helps_only_gcnii(means: Means) -> bool:
    """GCNII gains over a point. The GCN loses over 20, and an identity start wins back half."""
    loss = means["gcn"][2] - means["gcn"][64]
    regained = means["gcn-identity"][64] - means["gcn"][64]
    return gain(means["gcnii"]) > 1 and loss > 20 and regained > loss / 2


STUDY = Study(
    title="Accuracy against depth",
    method=(
        "GCNII, JKNet and IncepGCN have their authors' settings for the data set at every depth. "
        "GCN and ResGCN have width 64, dropout 0.1, learning rate 0.003 and at most 400 epochs, "
        "and their DropEdge removes half of the edges. An identity start puts each square W "
        "near I, and has dropout 0.05 and learning rate 0.001. Three more cells have less of "
        "both: GCN + DropEdge at 16 layers (0 and 0.001), and ResGCN at 32 (0.05 and 0.001) and at "
        "64 (0 and 0.0005). These were all chosen on Cora's validation nodes. All but GCNII stop "
        "on validation accuracy. The baselines' published figures are probably single tuned runs: "
        "compare the shapes, not the digits. The project's recorded runs leave out the costliest "
        "JKNet and IncepGCN cells."
    ),
    claim=Claim(
        "GCNII gains from depth, while a GCN fails mostly because of how it starts",
        depth_helps_only_gcnii,
    ),
    cells=cells,
    datasets=PLANETOID,
    minutes=30,
    drawn=("gcn", "gcn-identity", "resgcn", "jknet", "gcnii"),
    x_axis="layers",
)
