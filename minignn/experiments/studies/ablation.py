"""GCNII's ablation: the initial residual and identity mapping, apart and together."""

from collections.abc import Iterator

from minignn.experiments.presets import preset
from minignn.experiments.studies.study import DEPTHS, PLANETOID, Cell, Study

VARIANTS = {
    "gcnii": {},
    "initial residual only": {"identity_mapping": False},
    "identity mapping only": {"initial_residual": False},
    "neither": {"initial_residual": False, "identity_mapping": False},
}


def cells(data: str) -> Iterator[Cell]:
    for row, switches in VARIANTS.items():
        for layers in DEPTHS:
            # Decay 0.01 is meant to pull W towards zero, which only identity mapping survives.
            decay = {"layer_decay": 5e-4} if "identity_mapping" in switches else {}
            yield Cell(data, row, layers, preset("gcnii", data, layers=layers, **switches, **decay))


STUDY = Study(
    title="GCNII with each ingredient switched off",
    method=(
        "GCNII's published settings, except that without identity mapping the layers' weight decay "
        "is 5e-4. The paper shows this as a figure, so there are no published numbers."
    ),
    cells=cells,
    datasets=PLANETOID,
    minutes=10,
    x_axis="layers",
)
