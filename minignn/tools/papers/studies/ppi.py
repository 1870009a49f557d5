"""GCNII's inductive table: multi-label prediction on graphs never seen in training."""

from collections.abc import Iterator

from minignn.experiments.presets import preset
from minignn.models import build
from minignn.tools.papers.studies.study import Cell, Claim, Means, Quantity, Study

MICRO_F1 = Quantity("test micro-F1 (%)", lambda record: 100 * record["test_score"])
REDUCED = {"hidden": 256, "lr": 0.01, "dropout": 0.0, "epochs": 300}  # chosen on validation


def cells(data: str) -> Iterator[Cell]:
    yield Cell("", "MLP, reduced", data, build("mlp", weight_decay=0, **REDUCED), MICRO_F1)
    yield Cell("", "GCNII, reduced", data, preset("gcnii", "ppi", **REDUCED), MICRO_F1)
    for name, published in {"gcnii": "99.53†", "gcnii-star": "99.56"}.items():
        published = published if data.startswith("ppi") else ""
        yield Cell("", name, data, preset(name, "ppi"), MICRO_F1, published, costly=True)


def graph_helps(means: Means) -> bool:
    (mlp,), (gcnii,) = (means[row].values() for row in ("MLP, reduced", "GCNII, reduced"))
    return gcnii >= mlp + 20


STUDY = Study(
    title="Inductive learning on PPI",
    method=(
        "Reduced means width {hidden}, learning rate {lr}, dropout {dropout} and {epochs} epochs. "
        "The published model has width 2,048 and trains for up to 8,000 epochs, so the project's "
        "recorded runs leave it out. A data set named ppi-rebuilt.npz is the same 24 graphs put "
        "together from public parts, not the published archive; 714 of its nodes lack labels and "
        "are in no split."
    ).format(**REDUCED),
    claim=Claim("A reduced GCNII scores far above an MLP", graph_helps, MICRO_F1.name),
    cells=cells,
    datasets=("ppi",),
    laptop_datasets=("ppi",),
    paper_runs=10,
    laptop_runs=1,
    minutes=15,
)
