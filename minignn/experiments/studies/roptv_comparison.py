"""ROPTV beside eight baselines."""

from functools import partial

from minignn.experiments.studies import semi_supervised
from minignn.experiments.studies.study import PLANETOID, Study

MODELS = ("cheb", "gcn", "sage", "fastgcn", "gat", "sgc", "ngcn", "appnp", "roptv")

STUDY = Study(
    title="ROPTV and eight baselines",
    method=(
        "The runs of the semi-supervised table. ROPTV is our reconstruction, and its published "
        "figures are derived from the margins that the paper's text states."
    ),
    cells=partial(semi_supervised.cells, names=MODELS),
    datasets=PLANETOID,
    minutes=2,
)
