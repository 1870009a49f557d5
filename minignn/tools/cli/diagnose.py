"""Find out why a model fails: retrain it with one change at a time, and write an HTML report."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from minignn.errors import require_count, require_suffix
from minignn.tools.cli.data_options import (
    add_data_arguments,
    given_data_options,
    load_data,
    print_notes,
)
from minignn.tools.cli.model_options import (
    add_model_arguments,
    build_model,
    choose_model,
    given_settings,
    model_file,
)
from minignn.tools.cli.suggestions import command_line

if TYPE_CHECKING:
    from minignn.tools.diagnosis import Findings


def add_arguments(parser: ArgumentParser) -> None:
    add_data_arguments(parser)
    add_model_arguments(parser)
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default 0")
    parser.add_argument("--jobs", type=int, metavar="N", help="retrainings at once")
    parser.add_argument(
        "--out", type=Path, default="report.html", metavar="FILE.html", help="default report.html"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: Namespace) -> None:
    from minignn.tools.diagnosis.progress import announcing
    from minignn.tools.diagnosis.report import diagnose
    from minignn.training.outputs import require_writable

    # Check the destination now, not after the training.
    require_suffix(args.out, ".html", ".htm")
    require_count("seed", args.seed, least=0)
    if args.jobs is not None:
        require_count("jobs", args.jobs)
    with announcing(True) as announce:
        announce("reading the graph")
        model, data = build_model(args), load_data(args)
    args.out.expanduser().parent.mkdir(parents=True, exist_ok=True)
    require_writable(args.out, args.data, args.nodes, model_file(args))

    # The split and the settings are those of `minignn train`. The inputs stay as they were given,
    # since whether they are too weak is a question for the diagnosis.
    args.feature_per_node = bool(args.feature_per_node)
    choice = choose_model(args, model, data)
    diagnosis = diagnose(choice.model, choice.data, seed=args.seed, workers=args.jobs)
    print_notes(diagnosis.data)
    diagnosis.command = _next_command(args, diagnosis)
    print(json.dumps(diagnosis.as_dict()) if args.json else diagnosis, flush=True)
    with announcing(True) as announce:
        announce("drawing the page")
        diagnosis.save(args.out)
    print(f"wrote {args.out}", file=sys.stderr)


def _next_command(args: Namespace, findings: "Findings") -> str:
    """The user's own command line, with the cure in it. Returns "" if nothing helped."""
    from minignn.datasets import column_features
    from minignn.experiments.choice import ADAPTED
    from minignn.models import name_of

    model, settings, trial = args.model, given_settings(args), findings.recommended
    if findings.has_wrong_gradient or findings.approximation and not findings.cure:
        return command_line("minignn", "explain", model=model, settings=settings)
    if trial is None:
        return ""
    if trial is not findings.cure:  # a reference model
        model, settings = name_of(trial.model), {}
    options, data = given_data_options(args), findings.data
    if args.feature_per_node or trial.change.feature_per_node:
        options["feature_per_node"] = True
    else:  # on a user's graph, `train` might add one unless it is told not to
        may_add = data.is_user_graph and column_features(data) is not None
        options["feature_per_node"] = False if may_add else None
    if data.is_user_graph:  # `train` would otherwise adapt these afresh
        settings |= {
            name: getattr(trial.model, name) for name in ADAPTED if hasattr(trial.model, name)
        }
    settings |= trial.settings
    options |= {"model": model, "seed": args.seed or None}
    return command_line("minignn", "train", args.data, settings=settings, **options)
