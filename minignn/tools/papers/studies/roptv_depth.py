"""ROPTV's study of accuracy and QMS against depth."""

from collections.abc import Iterator

from minignn.experiments.presets import preset
from minignn.models import Base
from minignn.tools.papers.studies.depth import at_depth
from minignn.tools.papers.studies.measures import QMS
from minignn.tools.papers.studies.study import TEST, Cell, Claim, Means, Study, gain

DEPTHS = (2, 4, 8, 16, 32)
GCN_ACCURACY = {2: "81.5", 32: "60.3"}  # published, on Cora
# Well-mixed features need less regularisation. These were chosen on validation, at 32 mixes.
LIGHTER = {"dropout": 0.5, "input_dropout": 0.5, "weight_decay": 5e-4}


def roptv(data: str, layers: int, **changes: float) -> Base:
    """ROPTV with the paper's K = 2, and one mix for each layer."""
    return preset("roptv", data, layers=layers, order=2, **LIGHTER, **changes)


def cells(data: str) -> Iterator[Cell]:
    for layers in DEPTHS:
        gcn = at_depth("gcn", data, layers)
        published = GCN_ACCURACY.get(layers, "") if data == "planetoid-cora" else ""
        yield Cell(data, "gcn", layers, gcn, TEST, published)
        yield Cell(data, "gcn", layers, gcn, QMS)
        yield from (Cell(data, "roptv", layers, roptv(data, layers), q) for q in (TEST, QMS))


def declines_slowly(means: Means) -> bool:
    roptv, gcn = (-gain(means[row], at_least=32) for row in ("roptv", "gcn"))
    return gcn > 20 and roptv < gcn / 4


STUDY = Study(
    title="Accuracy and QMS against depth",
    method=(
        "QMS is measured on the logits; smaller is smoother. ROPTV is our reconstruction, with "
        "K = 2, one mix for each layer, both dropouts at 0.5 and weight decay 5e-4. "
        "The GCN is that of the depth study."
    ),
    claim=Claim(
        "ROPTV keeps most of its accuracy at depths where a GCN collapses", declines_slowly
    ),
    cells=cells,
    datasets=("planetoid-cora",),
    paper_runs=10,
    minutes=3,
    x_axis="layers",
)
