"""Train a model and report its test score."""

import json
import math
import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from minignn.cli.data_options import add_data_arguments, load_data, print_notes
from minignn.cli.model_options import add_model_arguments, build_model, given_settings, model_file
from minignn.errors import Diverged, InputError, require_count

if TYPE_CHECKING:
    from minignn.arrays import Params
    from minignn.datasets import Dataset
    from minignn.training import Run

_RUN_FIELDS = ("seed", "split", "epochs", "best_epoch", "train_score", "val_score", "test_score")


def add_arguments(parser: ArgumentParser) -> None:
    add_data_arguments(parser)
    add_model_arguments(parser)
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="of the first run")
    parser.add_argument(
        "--runs", type=int, default=1, metavar="N", help="consecutive seeds, cycling through splits"
    )
    parser.add_argument("--jobs", type=int, metavar="N", help="runs at once; default, one per core")
    parser.add_argument("--save", metavar="FILE", help="keep the run that validates best")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: Namespace) -> None:
    from minignn.experiments.records import describe
    from minignn.experiments.sweeps import repeat, sweep
    from minignn.training import Predictor, save_model
    from minignn.training.outputs import require_writable
    from minignn.training.scores import mean_and_sd, summarise_scores

    require_count("seed", args.seed, least=0)
    model = build_model(args)
    if args.save is not None:
        require_writable(args.save, args.data, args.nodes, model_file(args))
    data = load_data(args)
    if data.n_classes == 1:
        raise InputError(f"every label in {data.name} is the same; label a second class")
    jobs = repeat(model, data, args.runs, seed=args.seed, measures=[_params] if args.save else [])
    if args.jobs is not None:
        require_count("jobs", args.jobs)
    if data.splits:  # otherwise `fit` is about to say what is missing
        print_notes(data)
    records = sweep(jobs, workers=args.jobs)
    for record in records:
        if record["diverged"]:
            raise Diverged(f"seed {record['seed']}: {record['diverged']}")
    if args.save:
        best = max(records, key=lambda record: record["val_score"])
        predictor = Predictor.of(model, best["measures"]["_params"], data, best["split"])
        save_model(args.save, predictor, **given_settings(args))
        print(f"saved the model of seed {best['seed']} to {args.save}", file=sys.stderr)

    scores = [record["test_score"] for record in records]
    metric, split = "micro-F1" if data.is_multilabel else "accuracy", data.splits[0].name
    if args.json:
        mean, sd = mean_and_sd(scores)
        runs = [{name: _or_null(record[name]) for name in _RUN_FIELDS} for record in records]
        about = {**describe(model), "data": data.name, "split": split, "metric": metric}
        print(
            json.dumps(
                {**about, "test_mean": _or_null(mean), "test_sd": _or_null(sd), "runs": runs}
            )
        )
        return
    for record in records:
        print(
            "seed {seed}: train {train_score:.1%}, val {val_score:.1%}, test {test_score:.1%} "
            "(best epoch {best_epoch} of {epochs})".format(**record)
        )
    print(f"{args.model} on {data.name}, {split}, {metric}: test {summarise_scores(scores)}")


def _params(run: "Run", data: "Dataset") -> "Params":
    """A measure that brings the parameters back from the process that trained them."""
    return run.params


def _or_null(value: Any) -> Any:
    """JSON has no NaN, which is the score of an empty test set."""
    return None if math.isnan(value) else value
