"""GCNII's ablation: the initial residual and identity mapping, apart and together."""

from collections.abc import Iterator

from minignn.experiments.presets import preset
from minignn.tools.papers.studies.study import DEPTHS, PLANETOID, Cell, Claim, Means, Study, gain

VARIANTS = {
    "gcnii": {},
    "initial residual only": {"identity_mapping": False},
    "identity mapping only": {"initial_residual": False},
    "neither": {"initial_residual": False, "identity_mapping": False},
}
# The published decay pulls W towards zero, which only identity mapping survives.
# Without it the model grows overconfident, so the validation loss would stop it too soon.
NO_IDENTITY = {"layer_decay": 0.0, "weight_decay": 5e-5, "stop_on_score": True}


def cells(data: str) -> Iterator[Cell]:
    for row, switches in VARIANTS.items():
        for layers in DEPTHS:
            extra = NO_IDENTITY if "identity_mapping" in switches else {}
            yield Cell(data, row, layers, preset("gcnii", data, layers=layers, **switches, **extra))


def only_both_gain(means: Means) -> bool:
    together, *apart = (gain(means[row]) for row in VARIANTS)
    return together > 1 and max(apart) <= 0


STUDY = Study(
    title="GCNII with each ingredient switched off",
    method=(
        "GCNII's published settings, except that without identity mapping the weight decay is 0 on "
        "the layers and 5e-5 elsewhere, chosen on validation: with more, nothing is learned. "
        "Those two rows also stop on validation accuracy, not loss. "
        "The paper shows this as a figure, so there are no published numbers."
    ),
    claim=Claim("GCNII gains from depth only with both of its ingredients", only_both_gain),
    cells=cells,
    datasets=PLANETOID,
    minutes=12,
    x_axis="layers",
)
