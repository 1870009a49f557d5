"""Step through a model's forward and backward pass."""

from argparse import ArgumentParser, Namespace

from minignn.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    """It has none yet."""


def run(args: Namespace) -> None:
    raise InputError("explain is not built yet")
