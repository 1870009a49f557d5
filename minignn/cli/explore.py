"""Write a page that shows what depth does, with any two models side by side."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from minignn.cli.data_options import add_data_arguments, load_optional_data, print_notes
from minignn.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add_data_arguments(parser, optional=True)
    add = parser.add_argument
    add(
        "--model",
        action="append",
        default=[],
        metavar="NAME",
        help="compare this model, or FILE.py:CLASS, with the plain GCN; repeat for several",
    )
    add("--epochs", type=int, default=50, metavar="N", help="for each training; default 50")
    add("--jobs", type=int, metavar="N", help="trainings at once; default, one per core")
    add("--out", type=Path, default="explore.html", metavar="FILE.html", help="default %(default)s")


def run(args: Namespace) -> None:
    from minignn.experiments.presets import preset
    from minignn.pages.explore import explore
    from minignn.training.outputs import require_writable

    if args.out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out must name an .html file, not {args.out}")
    require_writable(args.out, args.data, args.nodes)
    models = [preset(name, "") for name in args.model]
    data = load_optional_data(args)
    if data is not None:
        print_notes(data)
    print("Training each model at seven depths...", file=sys.stderr)
    page = explore(data, models, epochs=args.epochs, workers=args.jobs)
    page.save(args.out)
    print(f"{page}\nSaved {args.out}; open it in a browser.")
