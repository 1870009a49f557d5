"""GCNII's test of the conjecture that nodes of high degree over-smooth first."""

from collections.abc import Iterator
from functools import partial

from minignn.experiments.hubs import HUB, Bin, hubs_fail_first
from minignn.experiments.records import Record
from minignn.tools.papers.studies.depth import at_depth
from minignn.tools.papers.studies.measures import by_degree
from minignn.tools.papers.studies.study import DEPTHS, PLANETOID, Cell, Claim, Quantity, Study


def _accuracy(record: Record, low: int) -> float | None:
    return {each: 100 * share for each, _, share in record["measures"]["by_degree"]}.get(low)


def _bins(record: Record) -> dict[Bin, Quantity]:
    return {
        Bin(low, nodes): ACCURACY._replace(read=partial(_accuracy, low=low))
        for low, nodes, _ in record["measures"]["by_degree"]
    }


ACCURACY = Quantity("accuracy (%)", lambda record: None, measure=by_degree, columns=_bins)


def cells(data: str) -> Iterator[Cell]:
    for K in DEPTHS:
        yield Cell(data, f"{K} layers", "any", at_depth("resgcn", data, K), ACCURACY)


STUDY = Study(
    title="ResGCN's accuracy by degree",
    method=(
        "The ResGCN runs of the depth study. Every labelled node outside the training set is "
        "scored, and a column's heading counts them."
    ),
    claim=Claim(
        f"A deepening ResGCN fails first at nodes of degree {HUB} or more",
        lambda means: hubs_fail_first([means[f"{K} layers"] for K in DEPTHS]),
        ACCURACY.name,
    ),
    cells=cells,
    datasets=PLANETOID,
    minutes=3,
    x_axis="degree (nodes)",
)
