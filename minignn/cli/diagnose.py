"""Find out why a model fails: train it beside its controls, and write an HTML report."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from minignn.cli.data_options import add_data_arguments, load_data
from minignn.cli.model_options import add_model_arguments, build_model
from minignn.errors import InputError, require_count


def add_arguments(parser: ArgumentParser) -> None:
    add_data_arguments(parser)
    add_model_arguments(parser)
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default 0")
    parser.add_argument(
        "--out", type=Path, default="report.html", metavar="FILE.html", help="default report.html"
    )


def run(args: Namespace) -> None:
    # Check the destination now, not after the training.
    if args.out.suffix.lower() not in (".html", ".htm") or args.out.is_dir():
        raise InputError(f"--out must name an .html file, not {args.out}")
    require_count("seed", args.seed, least=0)
    model, data = build_model(args), load_data(args)
    args.out.parent.mkdir(parents=True, exist_ok=True)

    from minignn.experiments.findings import diagnose
    from minignn.experiments.report import report

    diagnosis = diagnose(model, data, seed=args.seed)
    args.out.write_text(report(diagnosis), encoding="utf-8")
    print(diagnosis)
    print(f"wrote {args.out}", file=sys.stderr)
