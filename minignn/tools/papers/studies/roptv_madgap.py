"""ROPTV's study of MADGap against depth, with an ablation of its two ingredients."""

from collections.abc import Iterator

from minignn.tools.papers.studies.depth import at_depth
from minignn.tools.papers.studies.measures import MADGAP
from minignn.tools.papers.studies.roptv_depth import DEPTHS, GCN_ACCURACY, roptv
from minignn.tools.papers.studies.study import TEST, Cell, Claim, Means, Study

GCN_MADGAP = {2: "0.701", 32: "0.203"}  # published, on Cora


def cells(data: str) -> Iterator[Cell]:
    for layers in DEPTHS:
        models = {
            "gcn": at_depth("gcn", data, layers),
            "roptv": roptv(data, layers),
            "dropped edges only": at_depth("gcn-dropedge", data, layers),
            "mixing only": roptv(data, layers, drop_edge=0.0),
        }
        for row, model in models.items():
            for quantity, published in ((TEST, GCN_ACCURACY), (MADGAP, GCN_MADGAP)):
                known = (row, data) == ("gcn", "planetoid-cora")
                yield Cell(data, row, layers, model, quantity, published.get(layers, "") * known)


def keeps_its_gap(means: Means) -> bool:
    """At 32 layers a GCN has failed to train, and its MADGap depends on the seed."""
    return means["roptv"][16] >= means["roptv"][2] > 0 and means["gcn"][16] < 0.9 * means["gcn"][2]


STUDY = Study(
    title="Accuracy and MADGap against depth",
    method=(
        "MADGap is measured on the logits, with near pairs within 3 hops and remote pairs at 8 or "
        "more. The first two models are those of roptv-depth. The others each have one of ROPTV's "
        "ingredients: the GCN with DropEdge, and ROPTV with every edge kept."
    ),
    claim=Claim(
        "A GCN's MADGap falls from 2 to 16 layers, and ROPTV's does not", keeps_its_gap, "MADGap"
    ),
    cells=cells,
    datasets=("planetoid-cora",),
    paper_runs=10,
    minutes=5,
    x_axis="layers",
)
