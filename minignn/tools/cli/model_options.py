"""The arguments that say which model to use."""

import json
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from minignn.errors import InputError

if TYPE_CHECKING:
    from minignn.datasets import Dataset
    from minignn.experiments.choice import Choice
    from minignn.models import Model

SETTING_OPTIONS = {
    "layers": (int, "depth"),
    "hidden": (int, "width"),
    "dropout": (float, "share of entries dropped"),
    "drop_edge": (float, "share of edges dropped at each step"),
    "weight_decay": (float, "L2 strength"),
    "lr": (float, "learning rate"),
    "epochs": (int, "most epochs to train for"),
    "patience": (int, "epochs without improvement before stopping"),
}
# Every quick model has these. Any other setting, with no --model, is taken to be GCNII's.
_SHARED = {"hidden", "dropout", "weight_decay", "lr", "epochs", "patience"}
_SHARED |= {"drop_edge", "stop_on_score", "balance_classes"}


def add_model_arguments(parser: ArgumentParser, default: str | None = "gcnii") -> None:
    """With no `default`, the command chooses a model for a user's graph."""
    group = parser.add_argument_group(
        "model", "Settings left out are the published ones for the data set, or else the defaults."
    )
    group.add_argument(
        "--model",
        default=default,
        type=lambda name: name if _is_own(name) else name.lower(),
        metavar="NAME",
        help="one that 'minignn models' lists, or your own, as my_file.py:MyModel; default "
        + (default or "gcnii, or for your own graph the best of a few quick ones"),
    )
    for name, (kind, meaning) in SETTING_OPTIONS.items():
        option = f"--{name.replace('_', '-')}"
        group.add_argument(option, type=kind, metavar="N" if kind is int else "X", help=meaning)
    group.add_argument(
        "--balance-classes",
        action="store_const",
        const=True,
        help="weigh every class equally in the loss, however rare it is",
    )
    group.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="any other setting, such as alpha=0.2 or identity_mapping=false",
    )


def build_model(args: Namespace) -> "Model":
    return named_model(args.model or "gcnii", args.data, **given_settings(args))


def named_model(name: str, data: str, /, **settings: Any) -> "Model":
    """The model that one --model names: a user's own, or ours with its settings for `data`."""
    from minignn.experiments.presets import preset
    from minignn.training.own_models import build_own, import_class

    if _is_own(name):
        return build_own(import_class(name), **settings)
    return preset(name.lower(), data, **settings)


def choose_model(args: Namespace, model: "Model", data: "Dataset", runs: int = 1) -> "Choice":
    """What `minignn train` trains. On a user's graph, trials settle what the options leave open.

    `model` is `build_model(args)`. If the split was drawn, each run gets one from its own seed.
    """
    from minignn.datasets import with_drawn_splits
    from minignn.experiments.choice import Choice, choose

    if not data.is_user_graph:
        return Choice(model, data)
    if data.has_drawn_split:
        data = with_drawn_splits(data, range(args.seed, args.seed + runs))
    return choose(
        data,
        None if leaves_model_open(args) else model,
        feature_per_node=args.feature_per_node,
        seed=args.seed,
        workers=args.jobs,
        settings=given_settings(args),
    )


def leaves_model_open(args: Namespace) -> bool:
    """Whether the options suit every quick model, so that trials may choose among them."""
    return args.model is None and given_settings(args).keys() <= _SHARED


def model_file(args: Namespace) -> str | None:
    """The user's own file that --model names, if it does. No output may replace it."""
    return args.model.rsplit(":", 1)[0] if args.model and _is_own(args.model) else None


def given_settings(args: Namespace) -> dict[str, Any]:
    given = {name: getattr(args, name) for name in (*SETTING_OPTIONS, "balance_classes")}
    settings = {name: value for name, value in given.items() if value is not None}
    for assignment in args.set:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {assignment!r}")
        settings[name.replace("-", "_")] = _value(text)
    return settings


def _is_own(name: str) -> bool:
    return ":" in name or name.endswith(".py")


def _value(text: str) -> Any:
    for parse in (int, float, json.loads):
        try:
            return parse(text.lower())
        except ValueError:
            continue
    return text
