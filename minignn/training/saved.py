"""A Predictor as one .npz file with no pickles. docs/your-graph.md describes the format."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from minignn.datasets.npz import read_arrays
from minignn.datasets.recipe import Recipe
from minignn.errors import InputError
from minignn.models import MODELS, build, name_of
from minignn.training.outputs import replacing
from minignn.training.predictor import Predictor

FORMAT = 2

_REMEDY = "give a file written by 'minignn train --save'"


def save_model(path: str | Path, predictor: Predictor) -> None:
    """Write the file in one step, so that an interruption leaves any earlier one whole."""
    name = name_of(predictor.model)
    if name not in MODELS:
        raise InputError(f"{name} is not in MODELS, so it could not be loaded; add it there")
    about = {
        "format": FORMAT,
        "model": name,
        "settings": asdict(predictor.model),  # type: ignore[call-overload]
        "class_names": predictor.class_names,
        "is_multilabel": predictor.is_multilabel,
        "n_features": predictor.n_features,
        "recipe": asdict(predictor.recipe),
    }
    arrays = {f"params/{key}": value for key, value in predictor.params.items()}
    arrays["minignn"] = np.frombuffer(json.dumps(about).encode(), np.uint8)
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def load_model(path: str | Path) -> Predictor:
    """Open a saved model. Nothing in the file is run."""
    arrays = read_arrays(Path(path).expanduser(), _REMEDY)
    try:
        about = json.loads(arrays.pop("minignn").tobytes())
        if about["format"] > FORMAT:
            raise InputError(f"it is in format {about['format']}; upgrade minignn to open it")
        model = build(about["model"], **about["settings"])
        params = {key.removeprefix("params/"): value for key, value in arrays.items()}
        shapes = model.shapes(about["n_features"], len(about["class_names"]))
        if shapes != {key: value.shape for key, value in params.items()}:
            raise InputError(f"its parameters do not fit its settings; {_REMEDY}")
        meaning = {key: about[key] for key in ("class_names", "is_multilabel", "n_features")}
        return Predictor(model, params, **meaning, recipe=Recipe(**about["recipe"]))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{path} is not a saved model; {_REMEDY}") from None
