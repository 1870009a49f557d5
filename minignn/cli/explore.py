"""Write a page that shows what depth does."""

from argparse import ArgumentParser, Namespace

from minignn.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    """It has none yet."""


def run(args: Namespace) -> None:
    raise InputError("explore is not built yet")
