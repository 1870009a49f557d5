"""Our controls, which separate over-smoothing from a failure to train."""

from collections.abc import Iterator

from minignn.tools.papers.studies.depth import at_depth
from minignn.tools.papers.studies.study import DEPTHS, TEST, TRAIN, Cell, Claim, Means, Study


def cells(data: str) -> Iterator[Cell]:
    for name in ("gcn", "gcn-identity", "mlp", "sgc", "gcnii"):
        for layers in DEPTHS:
            model = at_depth(name, data, layers)
            for quantity in (TEST, TRAIN):
                yield Cell(data, name, layers, model, quantity)


def smoothing_costs_less(means: Means) -> bool:
    """SGC loses under half of what the GCN does, and the MLP loses more than SGC with no graph."""
    sgc, gcn, mlp = (means[row][2] - means[row][64] for row in ("sgc", "gcn", "mlp"))
    return gcn > 20 and sgc < gcn / 2 and sgc < mlp


STUDY = Study(
    title="Smoothing, or a failure to train?",
    method=(
        "SGC has a GCN's smoothing and no stack of weights. The MLP has the stack and no graph. "
        "The settings are those of the depth study."
    ),
    claim=Claim(
        "Smoothing alone costs far less than a deep stack of weights", smoothing_costs_less
    ),
    cells=cells,
    datasets=("planetoid-cora",),
    paper_runs=10,
    minutes=10,
    x_axis="layers",
)
