"""Functions and inputs on which to measure a gradient checker: ops, models and exercises."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cache, partial
from importlib import import_module
from typing import Any, Literal, get_args, get_origin

import numpy as np

from minignn import InputError, engine
from minignn.arrays import Backward
from minignn.course.exercise import catalogue
from minignn.gradcheck import random_graph, typical_case
from minignn.gradcheck.tracing.values import copy_of, leaves, map_leaves, with_leaves
from minignn.graph import propagation_matrix
from minignn.models import MODELS, ista, takes_rows

KINDS = ("ordinary", "badly scaled", "kinked")
POWERS = (-12, -9, -6, -3, 2, 3, 6, 9)  # of ten, by which a badly scaled part is multiplied
N, D, K = 5, 3, 2  # nodes, features and classes
SETTINGS = {
    "layers": (2, 3),
    "hidden": (2, 3),
    "order": (2, 3),
    "heads": (2,),
    "copies": (1,),
    "samples": (2,),
    "first_samples": (2,),
    "alpha": (0.3, 0.6),
    "threshold": (0.01, 0.5),
    **dict.fromkeys(["dropout", "input_dropout", "edge_dropout"], (0.0, 0.2)),
}


@dataclass(frozen=True)
class Trial:
    """`fn(*arrays, **constants)`, where an array may be a dict of arrays."""

    fn: Callable[..., Any]
    arrays: tuple[Any, ...]
    constants: dict[str, Any]

    @property
    def values(self) -> list[np.ndarray]:
        return [A for _, A in leaves(self.arrays)]

    def run(self, values):
        """The output, and a backward function that gives a list with a gradient for each value."""
        constants = {k: copy_of(v) if k == "rng" else v for k, v in self.constants.items()}
        output, backward = self.fn(*with_leaves(self.arrays, values), **constants)

        def gradients(upstream):
            returned = backward(upstream)
            if isinstance(returned, dict):
                return [returned[name] for name in self.arrays[0]]
            return list(returned) if isinstance(returned, tuple | list) else [returned]

        return output, gradients


def draw(subject: str, kind: str, rng: np.random.Generator) -> Trial:
    """A trial on which the unchanged function and its gradients are finite."""
    while True:
        trial = subjects()[subject](rng)
        trial = {"badly scaled": _badly_scaled, "kinked": _kinked}.get(kind, _as_is)(trial, rng)
        output, backward = trial.run(trial.values)
        if all(np.isfinite(A).all() for A in (output, *backward(np.ones_like(output)[()]))):
            return trial


def _as_is(trial, rng):
    return trial


def _badly_scaled(trial, rng):
    """One whole array, one column of it or one entry, times a power of ten."""
    trial = replace(trial, arrays=copy_of(trial.arrays), constants=copy_of(trial.constants))
    candidates = trial.values + [trial.constants[k] for k in ("X", "Y") if k in trial.constants]
    A = candidates[rng.integers(len(candidates))]
    entry = tuple(rng.integers(n) for n in A.shape)
    A[[..., (..., *entry[-1:]), entry][rng.integers(3)]] *= 10.0 ** rng.choice(POWERS)
    return trial


def _kinked(trial, rng):
    """Entries rounded to halves, which gives zeros, ties and sums that cancel exactly."""

    def rounded(A):
        return np.asarray(np.round(2 * A / min(1, np.abs(A).max() or 1)) / 2)

    data = {k: rounded(trial.constants[k]) for k in ("X", "Y") if k in trial.constants}
    return Trial(trial.fn, map_leaves(rounded, trial.arrays), trial.constants | data)


@cache
def subjects() -> dict[str, Callable[[np.random.Generator], Trial]]:
    """For each op, model and solution, a function that draws an ordinary trial."""
    functions = [fn for fn in vars(engine).values() if inspect.isfunction(fn)]
    ops = [fn for fn in functions if Backward in get_args(fn.__annotations__["return"])]
    exercises = [one for one in catalogue().values() if not one.is_stage]
    return {
        **{op.__name__: partial(_op, op) for op in ops},
        **{name: partial(_model, cls) for name, cls in MODELS.items()},
        "lista": _lista,
        "fixed_point": _fixed_point,
        **{one.name: partial(_solution, one) for one in exercises},
    }


def _op(op, rng):
    signature, P = inspect.getfullargspec(op), propagation_matrix(random_graph(N, rng))
    shapes = {"W": (D, D), "b": (D,), "g": (D,), "c": (3,), "theta": (), "w": (P.nnz,)}
    shapes |= {"E": (P.nnz, 2), "M": (P.nnz, D)}
    names = signature.args + (["H1", "H2", "H3"] if signature.varargs else [])
    arrays = {name: np.asarray(rng.standard_normal(shapes.get(name, (N, D)))) for name in names}
    for name in arrays.keys() & {"theta", "w"}:
        arrays[name] = np.asarray(rng.uniform(0.3, 0.7, shapes[name]))
    multilabel = op is engine.binary_cross_entropy
    constants = {
        **{"P": P, "senders": P.indices, "receivers": P.nonzero()[0], "n": N},
        "labels": rng.integers(2, size=(N, D)) if multilabel else rng.integers(D, size=N),
        "nodes": rng.permutation(N)[:3],
        "rng": rng.spawn(1)[0],
        **{"steps": 2, "order": 2, "rate": 0.3, "alpha": 0.2, "beta": 0.4, "scale": 1.5},
    }
    return Trial(
        op,
        tuple(arrays.values()),
        {k: constants[k] for k in signature.kwonlyargs if k in constants},
    )


def _model(cls, rng):
    while True:
        settings = {}
        for field in fields(cls):
            choices = (False, True) if field.type is bool else SETTINGS.get(field.name, ())
            choices = get_args(field.type) if get_origin(field.type) is Literal else choices
            if choices and not (field.name == "layers" and field.default == 1):
                settings[field.name] = choices[rng.integers(len(choices))]
        try:
            model = cls(**settings)
            break
        except InputError:
            continue
    params = {k: 0.7 * rng.standard_normal(shape) for k, shape in model.shapes(D, K).items()}
    constants = {"X": rng.standard_normal((N, D)), "P": model.operator(random_graph(N, rng))}
    if takes_rows(model) and rng.random() < 0.5:
        constants["rows"] = np.sort(rng.permutation(N)[:3])
    return Trial(model.forward, (params,), constants | {"rng": rng.spawn(1)[0]})


def _fixed_point(rng):
    def step(H, B, W):
        T = np.tanh(W) / (2 * D)
        return H @ T + B, lambda dZ: (dZ @ T.T, dZ, H.T @ dZ / np.cosh(W) ** 2 / (2 * D))

    arrays = rng.standard_normal((N, D)), rng.standard_normal((D, D))
    constants = {"step": step, "start": np.zeros((N, D)), "tol": 1e-13, "max_steps": 100}
    return Trial(engine.fixed_point, arrays, constants)


def _lista(rng):
    model = ista.LISTA(steps=3)
    params = model.init(rng.standard_normal((K, D)), 0.2)
    params["W"] += 0.1 * rng.standard_normal((D, D))
    return Trial(model.forward, (params,), {"Y": rng.standard_normal((N, K))})


def _solution(exercise, rng):
    fn = getattr(import_module(f"tutorials.solutions.{exercise.name}"), exercise.function)
    case = typical_case()
    vars(case)["rng"] = rng.spawn(1)[0]
    vars(case)["normal"] = lambda *shape: np.asarray(rng.standard_normal(shape))
    values = exercise.contents["inputs"](case)
    return Trial(fn, tuple(values.pop(name) for name in inspect.getfullargspec(fn).args), values)
