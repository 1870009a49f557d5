"""A Predictor as one .npz file with no pickles. docs/your-graph.md describes the format."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from minignn.arrays import Dense, Params
from minignn.datasets.ready_made import read_arrays
from minignn.datasets.recipe import Recipe
from minignn.errors import InputError, require_suffix
from minignn.models import MODELS, Model, build, name_of
from minignn.training import fingerprint
from minignn.training.outputs import Kind, replacing
from minignn.training.own_models import build_own, plain_settings
from minignn.training.predictor import Predictor, TrainingSplit

FORMAT = 3

_REMEDY = "give a file written by 'minignn train --save'"


def _is_model(path: Path) -> bool:
    try:
        with ZipFile(path) as arrays:
            return "minignn.npy" in arrays.namelist()
    except BadZipFile:
        return False


SAVED_MODEL = Kind(_is_model, "is not a saved model")


def save_model(
    path: str | Path, predictor: Predictor, /, *, overwrite: bool = False, **arguments: Any
) -> None:
    """Write the file in one step. It replaces only a saved model, unless `overwrite` is true.

    A class of your own is saved without its code. Give as `arguments` any that its constructor
    took and did not keep as attributes of the same name.
    """
    require_suffix(path, ".npz")
    model, params = predictor.model, predictor.params
    about = {
        "format": FORMAT,
        "model": name_of(model),
        "settings": plain_settings(model) | arguments,
        "class_names": predictor.class_names,
        "is_multilabel": predictor.is_multilabel,
        "n_features": predictor.n_features,
        "recipe": asdict(predictor.recipe),
    }
    arrays = {f"params/{key}": value for key, value in params.items()}
    if predictor.split is not None:
        about["trained_on"], arrays["split"] = predictor.split
    if predictor.moments is not None:
        arrays["moments"] = predictor.moments
    text = json.dumps(about)
    if name_of(model) not in MODELS:
        arrays["trial"] = fingerprint.of_weights(model, params, predictor.n_features)
        rebuilt = build_own(type(model), **json.loads(text)["settings"])
        if not _repeats(arrays["trial"], rebuilt, params, predictor.n_features):
            raise InputError(
                f"{name_of(model)} cannot be rebuilt from its plain attributes, so it could not "
                "be loaded; give save_model the arguments that its constructor took"
            )
    arrays["minignn"] = np.frombuffer(text.encode(), np.uint8)
    with replacing(path, SAVED_MODEL, overwrite) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def load_model(path: str | Path, cls: type | None = None) -> Predictor:
    """Open a saved model. Nothing in the file is run, so a model of your own needs its `cls`."""
    arrays = read_arrays(Path(path).expanduser(), _REMEDY)
    params = {key[7:]: value for key, value in arrays.items() if key.startswith("params/")}
    try:
        about = json.loads(arrays["minignn"].tobytes())
        if about["format"] > FORMAT:
            raise InputError(f"it is in format {about['format']}; upgrade minignn to open it")
        if "." in about["model"] or cls is not None:
            model = _own_model(about, params, cls, arrays.get("trial"))
        else:
            model = _built_in_model(about, params)
        meaning = {key: about[key] for key in ("class_names", "is_multilabel", "n_features")}
        split = TrainingSplit(about["trained_on"], arrays["split"]) if "split" in arrays else None
        recipe, moments = Recipe(**about["recipe"]), arrays.get("moments")
        return Predictor(model, params, **meaning, recipe=recipe, split=split, moments=moments)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{path} is not a saved model; {_REMEDY}") from None


def _built_in_model(about: dict[str, Any], params: Params) -> Model:
    model = build(about["model"], **about["settings"])
    shapes = model.shapes(about["n_features"], len(about["class_names"]))
    if shapes != {key: value.shape for key, value in params.items()}:
        raise InputError(f"its parameters do not fit its settings; {_REMEDY}")
    return model


def _own_model(
    about: dict[str, Any], params: Params, cls: type | None, trial: Dense | None
) -> Model:
    if trial is None:
        raise InputError(f"it holds minignn's {about['model']}; leave out --model")
    module, _, name = about["model"].partition(".")
    if cls is None:
        file = "my_file" if module == "__main__" else module
        raise InputError(
            f"it holds a model of your own; give its class, as --model {file}.py:{name}"
        )
    model = build_own(cls, **about["settings"])
    if not _repeats(trial, model, params, about["n_features"]):
        raise InputError(
            f"{cls.__name__} does not compute what {name} did when it was saved; "
            "give the class as it was then, or train it again"
        )
    return model


def _repeats(trial: Dense, model: Model, params: Params, n_features: int) -> bool:
    again = fingerprint.of_weights(model, params, n_features)
    return fingerprint.agree(again, trial, atol=1e-4 * np.abs(trial).max(initial=0))
