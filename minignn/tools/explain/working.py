"""Choose the arrays that a step shows besides its inputs and outputs."""

from typing import Any

import scipy.sparse as sp

from minignn.arrays import Dense
from minignn.gradcheck.tracing.lines import StatementRun
from minignn.gradcheck.tracing.values import is_array
from minignn.tools.explain.equations import (
    Equation,
    symbols_in,
)
from minignn.tools.explain.step import Arrays, Step, as_array, is_value


class KnownArrays:
    """Makes values dense, so that one value always gives one and the same array."""

    def __init__(self) -> None:
        self._dense: dict[int, tuple[Any, Dense]] = {}  # by id; holding the value keeps it unique

    def array(self, value: Any) -> Dense:
        if id(value) not in self._dense:
            A = as_array(value)
            self._dense[id(value)] = self._dense[id(A)] = value, A
        return self._dense[id(value)][1]

    def arrays(self, values: dict[str, Any]) -> Arrays:
        return {name: self.array(value) for name, value in values.items() if is_value(value)}

    def replace(self, A: Dense, by: Dense) -> None:
        self._dense[id(A)] = A, by


def are_among(values: Any, others: list[Any]) -> bool:
    return all(any(A is other for other in others) for A in values if is_array(A))


def add_working(step: Step, runs: list[StatementRun], known: KnownArrays) -> None:
    """Give a step the arrays that it made on the way, and those that it keeps for later."""
    recorded = step.recorded
    kept = {k: v for k, v in recorded.variables.items() if k in recorded.code.co_freevars}
    written = {k: v for run in runs for k, v in run.wrote.items() if not sp.issparse(v)}
    if step.parts:  # each line has a step of its own, so show only what the ops hand on
        made = [A for part in step.parts if part.kind == "call" for A in part.outputs.values()]
        written = {k: A for k, A in known.arrays(written).items() if are_among([A], made)}
    for own, values in ((step.kept, kept), (step.working, written)):
        for name, A in known.arrays(values).items():
            is_new = not any(A is other for other in step.arrays.values())
            if is_new and A.dtype.kind in "fb" and name not in (*step.arrays, "_"):
                own[name] = A


def show_what_is_named(step: Step, runs: list[StatementRun], known: KnownArrays) -> None:
    """Show the numbers and arrays that a docstring names. The code may take a faster way."""
    pieces = step.caption.split("`")  # a setting that is quoted is written into the words
    named = symbols_in(step.equations) | {*pieces[1::2]}
    mentioned = symbols_in([*step.equations, *map(Equation, pieces[::2])])
    local = {k: v for run in runs for k, v in run.scope.items() if isinstance(v, float)}
    step.settings |= {k: v for k, v in local.items() if k in named - step.arrays.keys()}
    if not step.is_wrong:
        step.settings = {k: v for k, v in step.settings.items() if k in mentioned}
        step.kept = {k: A for k, A in step.kept.items() if k in named}
        step.working = {k: A for k, A in step.working.items() if k in named or step.parts}
    made = known.arrays({k: v for run in runs for k, v in run.wrote.items()})
    for inner in step.in_finishing_order() if runs else ():
        made = inner.kept | inner.working | made  # such as M, which an op inside it makes
    made = {k: A for k, A in made.items() if A.dtype.kind in "fb"}
    for own, arrays in ((step.kept, step.forward.arrays), (step.working, made)):
        for name, A in arrays.items():
            if name in named - step.arrays.keys() and not are_among([A], [*step.arrays.values()]):
                own[name] = A
