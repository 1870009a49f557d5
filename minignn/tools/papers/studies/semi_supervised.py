"""GCNII's semi-supervised table, with every model that has a published figure."""

from collections.abc import Iterator

from minignn.experiments.presets import preset
from minignn.tools.papers.studies.study import PLANETOID, Cell, Claim, Means, Study, figures

PUBLISHED = {
    "mlp": "55.1 46.5 71.4",
    "gcn": "81.5 70.3 79.0",
    "cheb": "81.2 69.8 74.4",
    "sgc": "81.0 71.9 78.9",
    "ppnp": "- - -",
    "appnp": "83.3 71.8 80.1",
    "gat": "83.0 72.5 79.0",
    "jknet": "81.1 69.8 78.1",
    "gcn-dropedge": "82.8 72.3 79.6",
    "ngcn": "83.0 72.2 79.5",
    "sage": "78.9† 67.4† 77.8†",
    "fastgcn": "81.4† 68.8† 77.6†",
    "dagnn": "84.4 73.3 80.5",
    "roptv": "84.8 73.9 78.4†",
    "gcnii": "85.5 73.4 80.2",
    "gcnii-star": "85.3 73.2 80.3",
    "implicit": "- - -",
}


def cells(data: str) -> Iterator[Cell]:
    for name, text in PUBLISHED.items():
        published = figures(text, PLANETOID).get(data, "")
        row = "implicit, ours" if name == "implicit" else name
        yield Cell("", row, data, preset(name, data), published=published)


def most_are_close(means: Means) -> bool:
    (data,) = means["gcn"]
    published = {name: figures(row, PLANETOID) for name, row in PUBLISHED.items()}
    misses = [
        means[name][data] - float(row[data].rstrip("†")) for name, row in published.items() if row
    ]
    return sum(abs(miss) <= 2 for miss in misses) > len(misses) / 2


STUDY = Study(
    title="Semi-supervised node classification",
    method=(
        "A model has its published settings where there are any. "
        "JKNet has 4 layers. ROPTV is our reconstruction, with settings chosen on "
        "validation nodes, and its published figures are derived from the margins that its paper "
        "states. The implicit model is ours, with settings chosen on validation nodes."
    ),
    split="The public split, of 20 labels per class.",
    claim=Claim("Most models come within two points of their published accuracy", most_are_close),
    cells=cells,
    datasets=PLANETOID,
    minutes=10,
)
