"""The arguments that say which graph to use."""

import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from minignn.datasets import Dataset


def add_data_arguments(parser: ArgumentParser, *, choices: bool = True) -> None:
    """Without `choices`, only the files: a saved model knows how to read them."""
    parser.add_argument("data", metavar="DATA", help="a data set's name, such as cora, or a file")
    group = parser.add_argument_group(
        "your own graph", "A COLUMN is a name, or a position counted from 1; -1 is the last."
    )
    group.add_argument("--nodes", metavar="FILE", help="a table with a row for each node")
    group.add_argument("--weights", metavar="COLUMN", help="the edges' weights, or none")
    if not choices:
        return
    group.add_argument("--label", metavar="COLUMN", help="the nodes' classes")
    group.add_argument(
        "--features",
        type=lambda text: [] if text == "none" else text.split(","),
        metavar="COLUMN,...",
        help="or none; default, the numeric columns",
    )
    group.add_argument("--split", metavar="COLUMN", help="of train, val and test; or none")
    group.add_argument("--directed", action="store_true", help="keep the edges' directions")


def load_data(args: Namespace) -> "Dataset":
    from minignn.datasets import load

    options = ("nodes", "label", "features", "split", "weights", "directed")
    return load(args.data, **{name: getattr(args, name) for name in options})


def print_notes(data: "Dataset") -> None:
    for note in data.notes:
        print(f"note: {note}", file=sys.stderr)
