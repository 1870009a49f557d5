"""What `minignn train` prints."""

import json
import math
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

from minignn.datasets import Dataset, column_features
from minignn.experiments.assessment import BASELINES, Assessment
from minignn.experiments.choice import ADAPTED, Choice, quick_settings
from minignn.experiments.records import describe
from minignn.models import Model, name_of
from minignn.tools.cli.model_options import given_settings, leaves_model_open
from minignn.tools.cli.suggestions import command_line
from minignn.training.scores import mean_and_sd, summarise_scores

_RUN_FIELDS = ("seed", "split", "epochs", "best_epoch", "train_score", "val_score", "test_score")


def as_text(args: Namespace, choice: Choice, result: Assessment) -> str:
    lines = list(_choice_lines(args, choice)) if choice.data.is_user_graph else []
    for record in result.records:
        parts = [
            part for part in ("train", "val", "test") if not math.isnan(record[f"{part}_score"])
        ]
        scores = ", ".join(f"{part} {record[f'{part}_score']:.1%}" for part in parts)
        length = "best epoch {best_epoch} of {epochs}" if "val" in parts else "{epochs} epochs"
        lines.append(f"seed {record['seed']}: {scores} ({length.format(**record)})")

    data, scores = choice.data, summarise_scores([r["test_score"] for r in result.records])
    test = "no test nodes, so no score" if math.isnan(result.test_mean) else f"test {scores}"
    name = _name(args, choice.model)
    lines.append(f"{name} on {data.name}, {data.splits[0].name}, {_metric(data)}: {test}")
    if result.baselines:
        known = {key: score for key, score in result.baselines.items() if score is not None}
        lines.append(
            "baselines: " + ", ".join(f"{BASELINES[k]} {100 * known[k]:.1f}" for k in known)
        )
    lines += result.warnings
    if result.is_unbalanced:
        lines += _class_lines(choice, result)
    return "\n".join(lines)


def _choice_lines(args: Namespace, choice: Choice) -> Iterator[str]:
    is_balanced = getattr(choice.model, "balance_classes", False)
    if choice.trials:
        merit = "mean recall" if is_balanced else _metric(choice.data)
        yield f"{merit} of each trial, on {len(choice.data.splits[0].val):,} validation nodes:"
    for trial in choice.trials:
        yield f"  {100 * trial.merit:5.1f}  {_name(args, trial.model)} on {_inputs(trial.data)}"
    verb = "chose" if choice.trials else "using"
    yield f"{verb} {_name(args, choice.model)} on {_inputs(choice.data)}"
    if options := options_for(args, choice):
        yield f"  to ask for it directly, add: {options}"
    if choice.data.recipe.nodes:
        has_columns = column_features(choice.data) is not None
        remedy = "; --no-feature-per-node gives one that carries over" if has_columns else ""
        yield f"  this model applies to this graph alone{remedy}"
    if not choice.data.splits[0].val.size:
        yield (
            "There are too few labels to validate on, so nothing was compared, and training ran "
            f"for a fixed {choice.model.epochs} epochs."
        )


def options_for(args: Namespace, choice: Choice) -> str:
    """The options to add to the user's, so as to get the chosen model and inputs with no trials."""
    model, data = choice.model, choice.data
    chosen = quick_settings(data) if leaves_model_open(args) else ADAPTED
    names = [name for name in chosen if name not in given_settings(args) and hasattr(model, name)]
    chose_inputs = args.feature_per_node is None and column_features(data) is not None
    return command_line(
        model=None if args.model else name_of(model),
        feature_per_node=bool(data.recipe.nodes) if chose_inputs else None,
        settings={name: getattr(model, name) for name in names},
    )


def _class_lines(choice: Choice, result: Assessment) -> Iterator[str]:
    yield f"The classes are unbalanced. Macro-F1 is {100 * result.macro_f1:.1f}."
    yield "  recall  test nodes  class"
    sizes = np.mean(result.confusions, axis=0).sum(axis=1)
    for (name, recall), size in zip(result.recall.items(), sizes, strict=True):
        share = f"{100 * recall:.1f}" if size else "-"
        yield f"  {share:>6}  {math.ceil(size):10,}  {name}"
    if getattr(choice.model, "balance_classes", False):
        yield "--balance-classes gives up some accuracy to find the rare classes: judge by these."
    else:
        yield "--balance-classes weighs the classes equally, which helps the rare ones."


def as_json(args: Namespace, choice: Choice, result: Assessment) -> str:
    data = choice.data
    mean, sd = mean_and_sd([record["test_score"] for record in result.records])
    report = {
        **describe(choice.model),
        "data": data.name,
        "split": data.splits[0].name,
        "metric": _metric(data),
        "test_mean": mean,
        "test_sd": math.nan if math.isnan(mean) else sd,
        "runs": [{name: record[name] for name in _RUN_FIELDS} for record in result.records],
    }
    if data.is_user_graph:
        report |= {
            "baselines": dict.fromkeys(BASELINES) | result.baselines,
            "recall": result.recall if result.confusions else None,
            "macro_f1": result.macro_f1 if result.confusions else None,
            "warnings": result.warnings,
            "feature_per_node": bool(data.recipe.nodes),
            "options": options_for(args, choice),
            "trials": [
                {
                    "model": name_of(trial.model),
                    "feature_per_node": bool(trial.data.recipe.nodes),
                    "val_score": trial.merit,
                }
                for trial in choice.trials
            ],
        }
    return json.dumps(_with_nulls(report))


def _with_nulls(value: Any) -> Any:
    """JSON has no NaN, which is the score of an empty set of nodes."""
    if isinstance(value, dict):
        return {key: _with_nulls(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_nulls(each) for each in value]
    return None if isinstance(value, float) and math.isnan(value) else value


def _name(args: Namespace, model: Model) -> str:
    return str(args.model or name_of(model))


def _metric(data: Dataset) -> str:
    return "micro-F1" if data.is_multilabel else "accuracy"


def _inputs(data: Dataset) -> str:
    if not data.recipe.nodes:
        return "the features"
    has_columns = column_features(data) is not None
    return "the features and one for each node" if has_columns else "a feature for each node"
