"""The arguments that say which model to use."""

import json
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from minignn.errors import InputError

if TYPE_CHECKING:
    from minignn.models import Base

_COMMON = {
    "layers": (int, "depth"),
    "hidden": (int, "width"),
    "dropout": (float, "share of entries dropped"),
    "drop_edge": (float, "share of edges dropped at each step"),
    "weight_decay": (float, "L2 strength"),
    "lr": (float, "learning rate"),
    "epochs": (int, "most epochs to train for"),
    "patience": (int, "epochs without improvement before stopping"),
}


def add_model_arguments(parser: ArgumentParser, default: str = "gcnii") -> None:
    group = parser.add_argument_group(
        "model", "Settings left out are the published ones for the data set, or else the defaults."
    )
    group.add_argument(
        "--model",
        default=default,
        type=str.lower,
        metavar="NAME",
        help=f"default {default}; 'minignn models' lists them",
    )
    for name, (kind, meaning) in _COMMON.items():
        option = f"--{name.replace('_', '-')}"
        group.add_argument(option, type=kind, metavar="N" if kind is int else "X", help=meaning)
    group.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="any other setting, such as alpha=0.2 or identity_mapping=false",
    )


def build_model(args: Namespace) -> "Base":
    from minignn.experiments.presets import preset

    settings = {name: getattr(args, name) for name in _COMMON if getattr(args, name) is not None}
    for assignment in args.set:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {assignment!r}")
        settings[name.replace("-", "_")] = _value(text)
    return preset(args.model, args.data, **settings)


def _value(text: str) -> Any:
    for parse in (int, float, json.loads):
        try:
            return parse(text.lower())
        except ValueError:
            continue
    return text
