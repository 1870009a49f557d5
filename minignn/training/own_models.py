"""Models of a user's own class, which the command line names as "my_file.py:MyModel"."""

import importlib
import inspect
import json
import sys
import traceback
from contextlib import redirect_stdout, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from minignn.errors import InputError, unknown
from minignn.models import Model

_NEEDED = ("init", "operator", "forward", "decay", "lr", "epochs", "patience")

_imported: set[str] = set()  # the names of the modules that came from such files


def import_class(spec: str) -> type:
    """Run the file, and return the class that is named after the colon."""
    file, colon, name = spec.rpartition(":")
    if not colon or not file.endswith(".py"):
        raise InputError(f"name your own model as my_file.py:MyModel, not as {spec!r}")
    module = _import_file(Path(file).expanduser())
    classes = {name: value for name, value in vars(module).items() if isinstance(value, type)}
    if name not in classes:
        models = [name for name, cls in classes.items() if hasattr(cls, "forward")]
        if not models:
            raise InputError(f"{file} has no class {name!r}, nor any other with a forward method")
        raise InputError(f"{file}: {unknown('model', name, models)}")
    return classes[name]


def _import_file(path: Path) -> ModuleType:
    """As an ordinary module, so that it can import the files beside it, and workers can too."""
    if not path.is_file():
        raise InputError(f"cannot read {path}: there is no such file; check the path")
    name, path = path.stem, path.resolve()
    if name in _imported:
        sys.modules.pop(name, None)  # it may have been edited since, or be another folder's
    loaded = Path(getattr(sys.modules.get(name), "__file__", None) or path)
    if "." in name or name in sys.stdlib_module_names or loaded.resolve() != path:
        raise InputError(f"Python cannot import {path.name} as {name!r}; rename the file")
    sys.path.insert(0, str(path.parent))
    importlib.invalidate_caches()
    _imported.add(name)
    try:
        with redirect_stdout(sys.stderr):  # standard output may be for JSON
            return importlib.import_module(name)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if Path(frame.filename) == path]
        place = f"{path.name}, line {lines[-1]}" if lines else path.name
        raise InputError(f"{place}: {type(error).__name__}: {error}") from error


def build_own(cls: type, /, **settings: Any) -> Model:
    """Each setting goes to the constructor if that takes it, and is otherwise an attribute."""
    signature = inspect.signature(cls)
    arguments = {name: settings[name] for name in settings if name in signature.parameters}
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(f"{cls.__name__} is {error}; give it with --set, or a default") from None
    model = cls(**arguments)
    known = [*signature.parameters, *plain_settings(model)]
    for name in settings.keys() - arguments.keys():
        if name not in known:
            raise unknown(f"{cls.__name__} setting", name, known)
        object.__setattr__(model, name, settings[name])
    if missing := [name for name in _NEEDED if not hasattr(model, name)]:
        raise InputError(f"{cls.__name__} has no {missing[0]}; add it, or subclass models.Base")
    return model


def plain_settings(model: object) -> dict[str, Any]:
    """A model's public attributes, as far as JSON can hold them."""
    settings = {}
    for name in dir(model):
        if not name.startswith("_") and not isinstance(getattr(type(model), name, None), property):
            with suppress(TypeError, ValueError, AttributeError):
                json.dumps(getattr(model, name))
                settings[name] = getattr(model, name)
    return settings
