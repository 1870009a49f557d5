"""The arguments that say which graph to use."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import TYPE_CHECKING, Any

from minignn.errors import InputError

if TYPE_CHECKING:
    from minignn.datasets import Dataset

_OPTIONS = (
    "nodes label unlabelled features ignore split weights directed bipartite decimal "
    "feature_per_node"
)


def add_data_arguments(
    parser: ArgumentParser, *, choices: bool = True, optional: bool = False, repeated: bool = False
) -> None:
    """Without `choices`, only the files: a saved model knows how to read them.

    If DATA is `optional`, `args.data` may be None. If it is `repeated`, each is given by --data.
    """
    about = "a data set's name, such as cora, or a file"
    if repeated:
        parser.add_argument("--data", action="append", help=f"{about}; repeat for several")
    else:
        parser.add_argument("data", metavar="DATA", nargs="?" if optional else None, help=about)
    group = parser.add_argument_group(
        "your own graph", "A COLUMN is a name, or a position counted from 1; -1 is the last."
    )
    group.add_argument("--nodes", metavar="FILE", help="a table with a row for each node")
    group.add_argument("--source", metavar="COLUMN", help="the node that each edge starts at")
    group.add_argument("--target", metavar="COLUMN", help="the node that each edge ends at")
    group.add_argument("--weights", metavar="COLUMN", help="the edges' weights, or none")
    group.add_argument(
        "--decimal", choices=["point", "comma"], help="the decimal mark, if a file leaves it open"
    )
    if not choices:
        return
    group.add_argument("--label", metavar="COLUMN", help="the nodes' classes")
    group.add_argument(
        "--unlabelled",
        type=_words,
        metavar="WORD,...",
        help="more words that mean no label; or none, for only an empty cell",
    )
    group.add_argument(
        "--features",
        type=_words,
        metavar="COLUMN,...",
        help="or none; default, the columns of numbers, vectors or a few words",
    )
    group.add_argument(
        "--ignore",
        type=_words,
        action="extend",
        metavar="COLUMN,...",
        help="columns to leave out of the features",
    )
    group.add_argument("--split", metavar="COLUMN", help="of train, val and test; or none")
    group.add_argument("--directed", action="store_true", help="keep the edges' directions")
    group.add_argument(
        "--bipartite",
        action=BooleanOptionalAction,
        help="the two ends are numbered apart, so that user 7 and item 7 are two nodes",
    )
    group.add_argument(
        "--feature-per-node",
        action=BooleanOptionalAction,
        help="also give each node a feature of its own; the model then suits this graph alone",
    )


def _words(text: str) -> list[str]:
    return [] if text == "none" else text.split(",")


def ends_of(args: Namespace) -> tuple[str, str] | None:
    if (args.source is None) != (args.target is None):
        raise InputError("--source and --target go together; give both")
    return None if args.source is None else (args.source, args.target)


def load_data(args: Namespace) -> "Dataset":
    from minignn.datasets import load

    options = given_data_options(args)
    return load(
        args.data, ends=ends_of(args), **{k: options[k] for k in _OPTIONS.split() if k in options}
    )


def load_optional_data(args: Namespace) -> "Dataset | None":
    """None if no DATA was given, in which case the options that describe it are a mistake."""
    if args.data is not None:
        return load_data(args)
    if given := given_data_options(args):
        option = min(given).replace("_", "-")
        raise InputError(f"--{option} describes a graph; give its file as DATA")
    return None


def given_data_options(args: Namespace) -> dict[str, Any]:
    """The options about the graph that the user gave, as `command_line` takes them."""
    values = {name: getattr(args, name) for name in (*_OPTIONS.split(), "source", "target")}
    values["directed"] = args.directed or None
    return {name: value for name, value in values.items() if value is not None}


def print_notes(data: "Dataset") -> None:
    for note in data.notes:
        print(f"note: {note}", file=sys.stderr)
