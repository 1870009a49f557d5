"""Our study of how far each model can carry a signal, on the transfer task."""

from collections.abc import Iterator
from dataclasses import replace

from minignn.datasets import Dataset, generators, with_drawn_splits
from minignn.experiments.presets import Settings
from minignn.models import APPNP, GCN, GCNII, SGC, Base, Implicit
from minignn.tools.papers.studies.study import Cell, Claim, Means, Study

RUNS, NOISE = 5, 0.15
# Each panel's shape, noise, copies and distances. Without noise, the copies of a class are alike.
PANELS = {
    "paths": ("path", 0.0, 15, (2, 4, 8, 16, 32, 64)),
    "noisy paths": ("path", NOISE, 150, (2, 3, 4, 5, 6)),
    "noisy trees": ("tree", NOISE, 150, (2, 3, 4, 5, 6)),
}
GRAPHS = {f"{panel}, distance {r}": (panel, r) for panel, task in PANELS.items() for r in task[-1]}
# Regularisation would erase a faint signal, and a faint signal hardly moves the loss.
PLAIN: Settings = {"dropout": 0.0, "weight_decay": 0.0, "epochs": 200, "patience": 200}
PLAIN |= {"stop_on_score": True}


def load(name: str) -> Dataset:
    panel, distance = GRAPHS[name]
    shape, noise, copies, _ = PANELS[panel]
    data = generators.transfer(distance, shape, noise, copies=copies)
    return replace(with_drawn_splits(data, range(RUNS)), name=name)


def models(layers: int) -> Iterator[tuple[str, Base]]:
    yield "gcn", GCN(layers=layers, **PLAIN)
    yield "gcn-identity", GCN(layers=layers, start="identity", lr=0.003, **PLAIN)
    for alpha in (0.5, 0.1, 0.01):
        gcnii = GCNII(layers=layers, hidden=16, alpha=alpha, layer_decay=0.0, **PLAIN)
        yield f"gcnii, α = {alpha}", gcnii
    yield "appnp", APPNP(layers=layers, hidden=16, **PLAIN)
    yield "sgc", SGC(layers=layers, **PLAIN)
    yield "implicit, α = 0.01", Implicit(hidden=16, alpha=0.01, beta=0.0, **PLAIN)


def cells(data: str) -> Iterator[Cell]:
    if data in GRAPHS:
        panel, distance = GRAPHS[data]
        for row, model in models(layers=2 * distance):
            is_slow = isinstance(model, Implicit) and panel == "noisy trees" and distance > 4
            yield Cell(panel, row, distance, model, costly=is_slow)


def smaller_alpha_sees_further(means: Means) -> bool:
    """α = 0.01 is 20 points ahead of α = 0.5 at some distance, and never 10 behind."""
    small, large = means["gcnii, α = 0.01"], means["gcnii, α = 0.5"]
    leads = [small[distance] - large[distance] for distance in large]
    return max(leads) >= 20 and min(leads) > -10


STUDY = Study(
    title="How far can each model see?",
    method=(
        "Only the root of each path or binary tree is labelled, and its class, one of three, is "
        "written in the features of one leaf at the given distance. Noisy means that every feature "
        f"has normal noise of {NOISE}. Each model has twice the distance in layers, width 16, no "
        "dropout or weight decay, and keeps the best of 200 epochs by validation accuracy. The "
        "identity start has learning rate 0.003, and the implicit model β = 0. Each run has its "
        "own 60/20/20 split. Chance is 33%. Without noise, a score counts the classes told apart."
    ),
    claim=Claim("GCNII sees much further with a smaller α", smaller_alpha_sees_further),
    cells=cells,
    datasets=tuple(GRAPHS),
    load=load,
    classes=dict.fromkeys(GRAPHS, 3),
    laptop_datasets=tuple(GRAPHS),
    paper_runs=RUNS,
    laptop_runs=1,
    minutes=2,
    x_axis="distance",
)
