"""List the models with their default settings."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    """It has none."""


def run(args: Namespace) -> None:
    import textwrap

    from minignn.experiments.records import describe
    from minignn.models import MODELS

    for name, cls in MODELS.items():
        settings = " ".join(f"{k}={v}" for k, v in describe(cls())["settings"].items())
        print(f"{name:12}{(cls.__doc__ or '').splitlines()[0]}")
        print(textwrap.indent(textwrap.fill(settings, 88), " " * 12))
