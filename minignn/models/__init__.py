"""The models: each is a frozen dataclass of settings with a hand-derived backward pass."""

from dataclasses import fields
from typing import Any

from minignn.errors import unknown
from minignn.models import ista
from minignn.models.appnp import APPNP
from minignn.models.base import Base, Model, Watch, ignore
from minignn.models.cheb import ChebNet
from minignn.models.checkpointed import CheckpointedGCNII
from minignn.models.dagnn import DAGNN
from minignn.models.fastgcn import FastGCN
from minignn.models.gat import GAT
from minignn.models.gcn import GCN
from minignn.models.gcnii import GCNII
from minignn.models.gcnii_star import GCNIIStar
from minignn.models.gin import GIN
from minignn.models.implicit import Implicit
from minignn.models.incep import IncepGCN
from minignn.models.jknet import JKNet
from minignn.models.mlp import MLP
from minignn.models.ngcn import NGCN
from minignn.models.ppnp import PPNP
from minignn.models.resgcn import ResGCN
from minignn.models.roptv import ROPTV
from minignn.models.sage import GraphSAGE
from minignn.models.sgc import SGC
from minignn.models.shared.capabilities import reach_of, takes_rows

MODELS: dict[str, type[Base]] = {
    "mlp": MLP,
    "gcn": GCN,
    "resgcn": ResGCN,
    "cheb": ChebNet,
    "sgc": SGC,
    "ppnp": PPNP,
    "appnp": APPNP,
    "jknet": JKNet,
    "incep": IncepGCN,
    "gcnii": GCNII,
    "gcnii-star": GCNIIStar,
    "roptv": ROPTV,
    "ngcn": NGCN,
    "dagnn": DAGNN,
    "gat": GAT,
    "sage": GraphSAGE,
    "fastgcn": FastGCN,
    "gin": GIN,
    "implicit": Implicit,
}

__all__ = ["MODELS", "Base", "Model", "Watch", "build", "ignore", "ista", "name_of"]
__all__ += ["CheckpointedGCNII", "is_stateless", "reach_of", "takes_rows"]
__all__ += [cls.__name__ for cls in MODELS.values()]


def build(name: str, /, **settings: Any) -> Base:
    """The model called `name`, refusing a misspelt name or setting with a suggestion."""
    if name not in MODELS:
        raise unknown("model", name, MODELS)
    known = [field.name for field in fields(MODELS[name])]
    for setting in settings:
        if setting not in known:
            raise unknown(f"{name} setting", setting, known)
    return MODELS[name](**settings)


def is_stateless(model: object) -> bool:
    """Whether two threads can safely call `model.forward` at the same time.

    The classes in this package keep nothing between calls. A user's subclass of one might.
    """
    return type(model).__module__.startswith(f"{__name__}.")


def name_of(model: object) -> str:
    """A model's name in MODELS, or else the full name of its class."""
    names = {cls: name for name, cls in MODELS.items()}
    cls: Any = type(model)
    return names.get(cls, f"{cls.__module__}.{cls.__qualname__}")
