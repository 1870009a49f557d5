"""Reproduce a table or figure of the papers; with no name, list them."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from minignn.errors import InputError
from minignn.tools.cli.data_options import add_data_arguments, load_optional_data, print_notes

if TYPE_CHECKING:
    from minignn.datasets import Dataset

FORMATS = ("png", "svg", "pdf")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("name", nargs="?", metavar="NAME")
    add_data_arguments(parser, repeated=True)
    add("--runs", type=int, metavar="N", help="runs in each cell")
    add("--full", action="store_true", help="the paper's protocol: every data set, 100 seeds")
    add("--epochs", type=int, metavar="N", help="shorten every run, for a quick look")
    add("--jobs", type=int, metavar="N", help="runs at once; default, one per core")
    add("--out", type=Path, default=Path("minignn-results"), metavar="DIR")
    add("--format", choices=FORMATS, default="png", type=str.lower)
    add_panels_argument(parser)
    add("--redraw", type=Path, metavar="RUNS.jsonl", help="use recorded runs, and train nothing")


def add_panels_argument(parser: ArgumentParser) -> None:
    purpose = "also save each panel by itself, for slides"
    parser.add_argument("--panels", choices=FORMATS, type=str.lower, help=purpose)


def run(args: Namespace) -> None:
    from minignn.tools.papers.reproduction import redraw, reproduce, unused_runs

    options = {"runs": args.runs, "full": args.full, "epochs": args.epochs}
    formats = {"file_format": args.format, "panels": args.panels}
    if args.redraw:
        if args.data or any(options.values()):
            raise InputError("--redraw uses every recorded run; leave out the training options")
        paths = redraw(args.redraw, args.out, args.name, **formats)
        if unused := unused_runs(args.redraw):
            print(f"note: no table has the settings of {unused} of the runs", file=sys.stderr)
    elif args.name:
        options |= {"data": _load_all(args), "inputs": [*(args.data or ()), args.nodes]}
        paths = reproduce(args.name, args.out, workers=args.jobs, **formats, **options)
    else:
        return _print_names()
    if args.name and paths[0].suffix == ".md":
        print(paths[0].read_text(encoding="utf-8"))
    for path in paths:
        print(f"Saved {path}")


def _load_all(args: Namespace) -> "list[Dataset]":
    """Each --data, read with the same options. Files of one name are known by their paths."""
    loaded = {}
    for source in args.data or [None]:
        if data := load_optional_data(Namespace(**{**vars(args), "data": source})):
            print_notes(data)
            loaded[source] = data
    names = [data.name for data in loaded.values()]
    return [
        replace(data, name=source) if names.count(data.name) > 1 else data
        for source, data in loaded.items()
    ]


def _print_names() -> None:
    from minignn.experiments.figures import FIGURES
    from minignn.tools.papers.studies import STUDIES

    print("Tables. All but reach download their data; times are for the defaults, on two cores.")
    for name, study in STUDIES.items():
        print(f"  {name:18}{study.minutes:3.0f} min  {study.title}")
    print("\nFigures. They run offline.")
    for name, figure in FIGURES.items():
        print(f"  {name:18}{figure.seconds:3.0f} s    {figure.summary}")
    print("\nRun one with: minignn reproduce NAME")
