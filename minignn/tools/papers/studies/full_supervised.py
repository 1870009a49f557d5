"""GCNII's full-supervised table, on the ten splits of Geom-GCN."""

from collections.abc import Iterator
from dataclasses import asdict

from minignn.experiments.presets import preset
from minignn.models import APPNP, GCN
from minignn.tools.papers.studies.study import Cell, Claim, Means, Study, figures

GRAPHS = ("cora", "citeseer", "pubmed", "chameleon", "cornell", "texas", "wisconsin")
DATASETS = tuple(f"geom-{graph}" for graph in GRAPHS)
PUBLISHED = {
    "gcn": "85.77 73.68 88.13 28.18 52.70 52.16 45.88",
    "appnp": "87.87 76.53 89.40 54.3 73.51† 65.41 69.02",
    "gcnii": "88.49 77.08 89.57 60.61 74.86 69.46 74.12",
    "gcnii-star": "88.01 77.13 90.30 62.48 76.49 77.84 81.57",
}


def cells(data: str) -> Iterator[Cell]:
    gcnii = asdict(preset("gcnii", data))
    shared = {name: gcnii[name] for name in ("hidden", "weight_decay", "epochs")}
    baselines = {"gcn": GCN(**shared), "appnp": APPNP(alpha=gcnii["alpha"], **shared)}
    for name, row in PUBLISHED.items():
        model = baselines.get(name) or preset(name, data)
        yield Cell("", name, data, model, published=figures(row, DATASETS).get(data, ""))


def gcnii_leads(means: Means) -> bool:
    (gcn,), (appnp,), (gcnii,) = (means[row].values() for row in ("gcn", "appnp", "gcnii"))
    return gcnii >= max(gcn, appnp) + 1


STUDY = Study(
    title="Full-supervised node classification",
    method=(
        "GCNII and GCNII* have their published settings. "
        "GCN and APPNP borrow GCNII's width, weight decay, epochs and α for the same data set."
    ),
    split="Each run is on one of the ten 48/32/20 splits.",
    claim=Claim("GCNII averages at least a point above GCN and APPNP", gcnii_leads),
    cells=cells,
    datasets=DATASETS,
    classes=dict(zip(DATASETS, (7, 6, 3, 5, 5, 5, 5), strict=True)),
    laptop_datasets=DATASETS[4:],
    paper_runs=10,
    laptop_runs=10,
    minutes=2,
)
