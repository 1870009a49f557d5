"""Follow a recorded pass line by line, to see the values that are made between the calls.

A recording holds the calls. Python also tells a tracer, such as a debugger, of each
line that runs, and this one notes what each statement read and wrote.
"""

import ast
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from minignn.arrays import Dense
from minignn.engine.iteration import iterate
from minignn.errors import InputError
from minignn.gradcheck.tracing.hooks import profiled, traced
from minignn.gradcheck.tracing.recording import Recording, is_library, record
from minignn.gradcheck.tracing.source import Statement, statements_of
from minignn.gradcheck.tracing.values import copy_of, is_array

MOST_STATEMENTS = 20_000


def mark_layer(kind: str, layer: int, value: Dense) -> None:
    """The `watch` to give a model. The tracer sees it being called, and so finds the layers."""


@dataclass(eq=False)
class StatementRun:
    """One run of a statement."""

    statement: Statement
    namespace: dict[str, Any]  # the function's globals
    scope: dict[str, Any]  # the local variables that it names, as they were before it ran
    wrote: dict[str, Any] = field(default_factory=dict)  # the arrays that it changed
    calls: list[Any] = field(default_factory=list)  # the recorded steps that it started
    watched: tuple[str, int, Dense] | None = None  # what it passed to `watch`

    @property
    def read(self) -> dict[str, Any]:
        """The values of its variables, and of its look-ups such as params[f"W{l}"]."""
        found, operands = {}, self.statement.operands
        looked_into = {ast.unparse(x.value) for x in operands if isinstance(x, ast.Subscript)}
        for part in operands:
            if isinstance(part, ast.Name):
                value = found[part.id] = self.scope.get(part.id)
                if isinstance(value, list | tuple) and part.id not in looked_into:
                    found |= {f"{part.id}[{i}]": item for i, item in enumerate(value)}
            elif isinstance(self.scope.get(ast.unparse(part.value)), dict | list | tuple):
                found |= self._look_up(ast.unparse(part.value), part.slice)
        return found

    def evaluate(self, changes: dict[str, Any]) -> Any:
        """Work its expression out again, on copies of its variables."""
        return eval(self.statement.compiled, self.namespace | copy_of(self.scope | changes))

    def _look_up(self, name: str, index: ast.expr) -> dict[str, Any]:
        if any(isinstance(part, ast.Call) for part in ast.walk(index)):
            return {}  # to work it out again might change something
        try:
            key = eval(ast.unparse(index), self.namespace | self.scope)
            return {f"{name}[{key!r}]": self.scope[name][key]}
        except (NameError, LookupError):  # a comprehension's variable, or a branch not taken
            return {}


class Tracer:
    """`runs[step]` lists the statements that a recorded step ran in its own body."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self._is_skipping = recording, False
        self.runs: dict[Any, list[StatementRun]] = defaultdict(list)
        self.count = 0

    def on_call(self, frame: FrameType, event: str, _: Any) -> Callable[..., Any] | None:
        if self._is_skipping:
            return None
        if frame.f_code is iterate.__code__:  # a fixed point's hundreds of iterations
            return self._skip()
        if frame.f_code is mark_layer.__code__:
            watched = self.recording.snapshot(tuple(frame.f_locals.values()))
            for caller, step in self.recording.running:
                if caller is frame.f_back and self.runs[step]:
                    self.runs[step][-1].watched = watched
            return None
        return None if is_library(frame.f_code.co_filename) else self._follow(frame)

    def _skip(self) -> Callable[..., Any]:
        """Neither trace nor record until the function that has just started returns."""
        pause = ExitStack()
        pause.enter_context(profiled(lambda *_: None))
        self._is_skipping = True

        def on_event(frame: FrameType, event: str, _: Any) -> Callable[..., Any]:
            if event == "return":
                self._is_skipping = False
                pause.close()
            return on_event

        return on_event

    def _follow(self, frame: FrameType) -> Callable[..., Any]:
        statements = statements_of(frame.f_code)
        step: Any = None
        before: dict[str, Any] = {}

        def on_line(frame: FrameType, event: str, _: Any) -> Callable[..., Any]:
            nonlocal step, before
            running = self.recording.running
            if running and running[-1][0] is frame:
                step = running[-1][1]
            if step is None or event == "exception":
                return on_line
            runs, line = self.runs[step], frame.f_lineno
            statement = statements.get(line) or Statement(range(line, line + 1))
            if event == "line" and runs and runs[-1].statement == statement:
                return on_line  # a statement of several lines is still running

            values = dict(frame.f_locals)
            now = self.recording.snapshot(_arrays_among(values))
            if runs:
                runs[-1].wrote = {k: A for k, A in now.items() if A is not before.get(k)}
                runs[-1].calls = step.children[sum(len(run.calls) for run in runs) :]
            if event == "line":
                scope = {name: value for name, value in values.items() if name in statement.names}
                runs.append(
                    StatementRun(statement, frame.f_globals, self.recording.snapshot(scope))
                )
            before, self.count = now, self.count + 1
            if self.count > MOST_STATEMENTS:
                raise InputError("this pass has too many steps to show; explain a part of it")
            return on_line

        return on_line


def _arrays_among(variables: dict[str, Any]) -> dict[str, Any]:
    """The arrays, with those in a dict or a list, such as `grads`, under their keys."""
    found: dict[str, Any] = {}
    for name, value in variables.items():
        if isinstance(value, dict | list):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            found |= {f"{name}[{key!r}]": A for key, A in items if is_array(A)}
        elif is_array(value):
            found[name] = value
    return found


class trace:
    """Record the calls and the statements that run in the `with` block."""

    def __init__(self) -> None:
        self.tracer = Tracer(record())
        self._hook = traced(self.tracer.on_call)

    def __enter__(self) -> Tracer:
        self.tracer.recording.__enter__()
        self._hook.__enter__()
        return self.tracer

    def __exit__(self, *_: object) -> None:
        self.tracer.recording.__exit__()
        self._hook.__exit__()
