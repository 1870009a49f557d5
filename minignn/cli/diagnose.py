"""Find out why a model fails: retrain it with one change at a time, and write an HTML report."""

import json
import shlex
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from minignn.cli.data_options import add_data_arguments, load_data, print_notes
from minignn.cli.model_options import (
    add_model_arguments,
    build_model,
    choose_model,
    given_settings,
    model_file,
)
from minignn.errors import InputError, require_count

if TYPE_CHECKING:
    from minignn.diagnosis import Findings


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
    from minignn.diagnosis.progress import announcing
    from minignn.pages.diagnosis import diagnose
    from minignn.training.outputs import require_writable

    # Check the destination now, not after the training.
    if args.out.suffix.lower() not in (".html", ".htm") or args.out.is_dir():
        raise InputError(f"--out must name an .html file, not {args.out}")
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
    print_notes(diagnosis.evidence.data)
    diagnosis.command = shlex.join(_next_command(args, diagnosis))
    print(json.dumps(diagnosis.as_dict()) if args.json else diagnosis, flush=True)
    with announcing(True) as announce:
        announce("drawing the page")
        diagnosis.save(args.out)
    print(f"wrote {args.out}", file=sys.stderr)


def _next_command(args: Namespace, findings: "Findings") -> list[str]:
    """The user's own command line, with the cure in it. There are no words if nothing helped."""
    from minignn.datasets import column_features
    from minignn.experiments.choice import ADAPTED

    model, settings, trial = args.model, given_settings(args), findings.recommended
    if findings.evidence.has_wrong_gradient:
        return ["minignn", "explain", "--model", model, *_model_words(settings)]
    if trial is None:
        return []
    if trial is not findings.cure:
        model, settings = "mlp", {}
    words = ["minignn", "train", args.data, *_data_words(args)]
    data = findings.evidence.data
    if args.feature_per_node or trial.change.feature_per_node:
        words.append("--feature-per-node")
    elif data.is_user_graph and column_features(data) is not None:
        words.append("--no-feature-per-node")
    if data.is_user_graph:  # `train` would otherwise adapt these afresh
        settings |= {
            name: getattr(trial.model, name) for name in ADAPTED if hasattr(trial.model, name)
        }
    words += ["--model", model, *_model_words(settings | trial.settings)]
    return words + ["--seed", str(args.seed)] * bool(args.seed)


def _data_words(args: Namespace) -> list[str]:
    """Each option about the data that is not at its default."""
    parser, words = ArgumentParser(), []
    add_data_arguments(parser)
    for name, default in vars(parser.parse_args(["DATA"])).items():
        value = getattr(args, name)
        if name not in ("data", "feature_per_node") and value != default:
            words.append(f"--{name.replace('_', '-')}")
            if value is not True:
                words.append(",".join(value) or "none" if isinstance(value, list) else str(value))
    return words


def _model_words(settings: dict[str, object]) -> list[str]:
    parser, words = ArgumentParser(), []
    add_model_arguments(parser)
    has_option = vars(parser.parse_args([]))
    for name, value in settings.items():
        text = value if isinstance(value, str) else json.dumps(value)
        if name in has_option and not isinstance(value, bool):
            words += [f"--{name.replace('_', '-')}", text]
        else:
            words += ["--set", f"{name}={text}"]
    return words
