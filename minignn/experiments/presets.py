"""The settings that each model's authors published for each data set."""

from typing import Any

from minignn.models import Base, build

Settings = dict[str, Any]

_GCNII_COLUMNS = ("layers", "hidden", "alpha", "lam", "dropout", "layer_decay", "weight_decay")
_GCNII_ROWS = {
    "planetoid-cora": (64, 64, 0.1, 0.5, 0.6, 0.01, 5e-4),
    "planetoid-citeseer": (32, 256, 0.1, 0.6, 0.7, 0.01, 5e-4),
    "planetoid-pubmed": (16, 256, 0.1, 0.4, 0.5, 5e-4, 5e-4),
    "geom-cora": (64, 64, 0.2, 0.5, 0.5, 1e-4, 1e-4),
    "geom-citeseer": (64, 64, 0.5, 0.5, 0.5, 5e-6, 5e-6),
    "geom-pubmed": (64, 64, 0.1, 0.5, 0.5, 5e-6, 5e-6),
    "geom-chameleon": (8, 64, 0.2, 1.5, 0.5, 5e-4, 5e-4),
    "geom-cornell": (16, 64, 0.5, 1.0, 0.5, 1e-3, 1e-3),
    "geom-texas": (32, 64, 0.5, 1.5, 0.5, 1e-4, 1e-4),
    "geom-wisconsin": (16, 64, 0.5, 1.0, 0.5, 5e-4, 5e-4),
    "ppi": (9, 2048, 0.5, 1.0, 0.2, 0.0, 0.0),
}
_GCNII: dict[str, Settings] = {
    data: dict(zip(_GCNII_COLUMNS, row, strict=True)) for data, row in _GCNII_ROWS.items()
}
_GCNII["ppi"] |= {"skip": True, "lr": 0.001, "epochs": 8000, "patience": 2000}


def _planetoid(**columns: tuple[Any, Any, Any]) -> dict[str, Settings]:
    """Each setting's values for Cora, Citeseer and Pubmed."""
    return {
        f"planetoid-{graph}": {name: values[i] for name, values in columns.items()}
        for i, graph in enumerate(("cora", "citeseer", "pubmed"))
    }


# A model's defaults are its published settings wherever those are the same for every data set.
PRESETS: dict[str, dict[str, Settings]] = {
    "gcnii": _GCNII,
    # The published figures presumably come from the authors' code, not from their equation.
    "gcnii-star": {data: {**settings, "scaling": "code"} for data, settings in _GCNII.items()},
    "sgc": _planetoid(epochs=(100, 150, 100), weight_decay=(1.3e-5, 2.35e-5, 7.4e-5)),
    "dagnn": _planetoid(
        layers=(10, 10, 20), weight_decay=(0.005, 0.02, 0.005), dropout=(0.8, 0.5, 0.8)
    ),
    "gcn-dropedge": _planetoid(
        drop_edge=(0.6, 0.8, 0.3),
        dropout=(0.8, 0.3, 0.5),
        lr=(0.007, 0.01, 0.003),
        weight_decay=(1e-5, 5e-4, 5e-3),
    ),
}

# Published methods that are a model with some settings changed.
VARIANTS: dict[str, tuple[str, Settings]] = {
    "gcn-dropedge": ("gcn", {"hidden": 128, "drop_edge": 0.5, "epochs": 400}),
}


def preset(name: str, data: str, /, **overrides: Any) -> Base:
    """The model `name` with its published settings for the data set `data`, if it has any."""
    model, settings = VARIANTS.get(name, (name, {}))
    return build(model, **{**settings, **PRESETS.get(name, {}).get(data, {}), **overrides})
