"""Write a page that shows what depth does, with any two models side by side."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from minignn.errors import require_suffix
from minignn.tools.cli.data_options import add_data_arguments, load_optional_data, print_notes
from minignn.tools.cli.model_options import model_file, named_model


def add_arguments(parser: ArgumentParser) -> None:
    add_data_arguments(parser, optional=True)
    add = parser.add_argument
    add(
        "--model",
        action="append",
        default=[],
        metavar="NAME",
        help="a model, or my_file.py:MyModel, to compare with GCN and GCNII; repeat for several",
    )
    add("--epochs", type=int, metavar="N", help="for each training; default 25 to 100")
    add("--jobs", type=int, metavar="N", help="trainings at once; default, one per core")
    add("--out", type=Path, default="explore.html", metavar="FILE.html", help="default %(default)s")


def run(args: Namespace) -> None:
    from minignn.tools.explore import explore
    from minignn.training.outputs import require_writable

    require_suffix(args.out, ".html", ".htm")
    model_files = [model_file(Namespace(model=name)) for name in args.model]
    require_writable(args.out, args.data, args.nodes, *model_files)
    models = [named_model(name, "") for name in args.model]
    data = load_optional_data(args)
    if data is not None:
        print_notes(data)
    print("Training each model at seven depths...", file=sys.stderr)
    page = explore(data, models, epochs=args.epochs, workers=args.jobs)
    page.save(args.out)
    print(f"{page}\nSaved {args.out}; open it in a browser.")
