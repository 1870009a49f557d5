"""Deep graph convolutional networks in NumPy and SciPy, with every gradient derived by hand.

The mathematics, in the order in which to read it:

    graph.py       from an adjacency matrix A to the operator P
    engine/        the ops, each with its backward pass just below it; losses; Adam
    models/        one file for each model: start with gcn.py, gcnii.py and ista.py
    analysis/      spectra, the theorems, smoothness and reach

What checks it, feeds it and draws it:

    gradcheck/     finite differences: centred.py has the idea
    datasets/      named graphs, generated graphs, and your own files
    training/      `fit`, scores and saved models
    plots/         numbers to Matplotlib axes
    experiments/   published settings, sweeps, and the gallery's figures

What is built on it:

    course/        the lessons' helpers, the exercises and the marker
    tools/         the `minignn` command, `explain`, `explore`, `diagnose` and the papers' tables

The other files are small helpers, for array types, sparse storage, errors and memory limits.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.4.0"

# Everything loads on first use, so that `minignn --help` does not wait for NumPy.
_MODULES = (
    "analysis",
    "datasets",
    "engine",
    "experiments",
    "gradcheck",
    "graph",
    "models",
    "plots",
    "training",
)
_HOMES = {
    "InputError": "errors",
    "check_gradients": "gradcheck",
    "check_model": "gradcheck",
    "diagnose": "tools.diagnosis.report",
    "explain": "tools.explain",
    "explore": "tools.explore",
    "falsify": "gradcheck",
    "fit": "training",
    "worksheet": "tools.explain.worksheet",
}
__all__ = [*_MODULES, *_HOMES]

if TYPE_CHECKING:
    from minignn import analysis as analysis
    from minignn import datasets as datasets
    from minignn import engine as engine
    from minignn import experiments as experiments
    from minignn import gradcheck as gradcheck
    from minignn import graph as graph
    from minignn import models as models
    from minignn import plots as plots
    from minignn import training as training
    from minignn.errors import InputError as InputError
    from minignn.gradcheck import check_gradients as check_gradients
    from minignn.gradcheck import check_model as check_model
    from minignn.gradcheck import falsify as falsify
    from minignn.training import fit as fit


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"minignn.{name}")
    if name in _HOMES:
        return getattr(import_module(f"minignn.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'minignn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
