"""Train a model and report its test score."""

import sys
from argparse import ArgumentParser, Namespace

from minignn.errors import InputError, require_count, require_suffix
from minignn.tools.cli.data_options import add_data_arguments, load_data, print_notes
from minignn.tools.cli.model_options import (
    add_model_arguments,
    build_model,
    choose_model,
    given_settings,
    model_file,
)


def add_arguments(parser: ArgumentParser) -> None:
    add_data_arguments(parser)
    add_model_arguments(parser, default=None)
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="of the first run")
    parser.add_argument(
        "--runs",
        type=int,
        default=1,
        metavar="N",
        help="consecutive seeds; each draws its own split, or takes the next of those given",
    )
    parser.add_argument("--jobs", type=int, metavar="N", help="runs at once; default, one per core")
    parser.add_argument("--save", metavar="FILE.npz", help="keep the run that validates best")
    parser.add_argument("--overwrite", action="store_true", help="let --save replace any file")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: Namespace) -> None:
    from minignn.experiments.assessment import assess
    from minignn.tools.cli.train_report import as_json, as_text
    from minignn.training import Predictor, save_model
    from minignn.training.outputs import require_writable
    from minignn.training.saved import SAVED_MODEL

    require_count("seed", args.seed, least=0)
    require_count("runs", args.runs)
    if args.jobs is not None:
        require_count("jobs", args.jobs)
    if args.save is not None:
        require_writable(args.save, args.data, args.nodes, model_file(args))
        require_suffix(args.save, ".npz")
        require_writable(args.save, kind=SAVED_MODEL, overwrite=args.overwrite)
    model = build_model(args)
    data = load_data(args)
    if data.n_classes == 1:
        raise InputError(f"every label in {data.name} is the same; label a second class")
    if data.splits:  # otherwise the next line says what is missing
        print_notes(data)

    choice = choose_model(args, model, data, args.runs)
    for note in choice.notes:
        print(f"note: {note}", file=sys.stderr)
    result = assess(
        choice, args.runs, seed=args.seed, workers=args.jobs, keep_parameters=bool(args.save)
    )
    if args.save:
        best = max(result.records, key=lambda record: record["val_score"])
        params = best["measures"]["parameters"]
        predictor = Predictor.of(choice.model, params, choice.data, best["split"])
        save_model(args.save, predictor, overwrite=args.overwrite, **given_settings(args))
        print(f"saved the model of seed {best['seed']} to {args.save}", file=sys.stderr)
    print((as_json if args.json else as_text)(args, choice, result))
