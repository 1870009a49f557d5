"""ROPTV's study of accuracy and QMS against depth."""

from collections.abc import Iterator

from minignn.experiments.studies.depth import PLAIN_STACK, at_depth
from minignn.experiments.studies.measures import QMS
from minignn.experiments.studies.study import TEST, Cell, Study
from minignn.models import Base, build

DEPTHS = (2, 4, 8, 16, 32)
GCN_ACCURACY = {2: "81.5", 32: "60.3"}  # published, on Cora


def roptv(layers: int, order: int = 2, drop_edge: float = 0.2) -> Base:
    """ROPTV with the paper's K = 2, in front of the GCN that it is compared with."""
    ingredients = {"order": order, "drop_edge": drop_edge}
    return build("roptv", layers=layers, head="gcn", **ingredients, **PLAIN_STACK)


def cells(data: str) -> Iterator[Cell]:
    for layers in DEPTHS:
        gcn = at_depth("gcn", data, layers)
        published = GCN_ACCURACY.get(layers, "") if data == "planetoid-cora" else ""
        yield Cell(data, "gcn", layers, gcn, TEST, published)
        yield Cell(data, "gcn", layers, gcn, QMS)
        yield from (Cell(data, "roptv", layers, roptv(layers), q) for q in (TEST, QMS))


STUDY = Study(
    title="Accuracy and QMS against depth",
    method=(
        "QMS is measured on the logits; smaller is smoother. ROPTV is our reconstruction, with "
        "K = 2, a fifth of the edges dropped, and the depth study's GCN as its head."
    ),
    cells=cells,
    datasets=("planetoid-cora",),
    paper_runs=10,
    minutes=3,
    x_axis="layers",
)
