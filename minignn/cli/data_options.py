"""The arguments that say which graph to use."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from minignn.datasets import Dataset


def add_data_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a data set's name, such as cora, or a file")


def load_data(args: Namespace) -> "Dataset":
    from minignn.datasets import load

    return load(args.data)
