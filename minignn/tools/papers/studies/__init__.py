"""The papers' tables, one to a file."""

from minignn.tools.papers.studies import (
    ablation,
    controls,
    depth,
    full_supervised,
    ppi,
    reach,
    roptv_depth,
    roptv_madgap,
    semi_supervised,
)

STUDIES = {
    "semi-supervised": semi_supervised.STUDY,
    "depth": depth.STUDY,
    "full-supervised": full_supervised.STUDY,
    "ppi": ppi.STUDY,
    "ablation": ablation.STUDY,
    "roptv-depth": roptv_depth.STUDY,
    "roptv-madgap": roptv_madgap.STUDY,
    "controls": controls.STUDY,
    "reach": reach.STUDY,
}
