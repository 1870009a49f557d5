"""Record a forward and a backward pass from outside, with no change to any op.

    with record() as recording:
        logits, backward = model.forward(params, X, P)
        backward(dlogits)

Python tells a profiler of every call and every return. This one keeps the calls that return
`(output, backward)`, and the later calls of those `backward` functions.
"""

import inspect
import itertools
import os
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from types import CellType, CodeType, FrameType, FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np
import scipy

from minignn.arrays import Backward
from minignn.gradcheck.tracing.hooks import profiled
from minignn.gradcheck.tracing.values import (
    GENERATORS,
    Snapshots,
    copy_of,
    is_array,
    is_pair,
    leaves,
)


class Place(NamedTuple):
    file: str
    line: int


@dataclass(eq=False, repr=False, kw_only=True)
class RecordedCall:
    """One call, forward or backward. Its arrays are copies, made when they were passed."""

    code: CodeType
    site: Place  # the line that made the call
    arguments: dict[str, Any]  # by name; a function's *Hs is one tuple
    caller_variables: dict[str, Any]  # the caller's local arrays, just before the call
    started: int  # one clock counts all the starts and the finishes
    finished: int = 0
    output: Any = None
    variables: dict[str, Any] = field(default_factory=dict)  # its own local arrays, at the end
    children: list[Any] = field(default_factory=list)  # the steps that ran inside this one

    @property
    def function(self) -> str:
        return self.code.co_name

    @property
    def file(self) -> str:
        return self.code.co_filename

    @property
    def line(self) -> int:
        return self.code.co_firstlineno

    def walk(self) -> Iterator[Any]:
        """This step and all that ran inside it, in the order in which they started."""
        yield self
        for child in self.children:
            yield from child.walk()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.function}, line {self.line} of {self.file}>"


@dataclass(eq=False, repr=False, kw_only=True)
class Call(RecordedCall):
    """A call that returned `(output, backward)`."""

    namespace: dict[str, Any]  # the function's globals
    enclosed: dict[str, Any]  # the variables that it reads from the functions around it
    backward: Any = None
    backward_calls: list["BackwardCall"] = field(default_factory=list)

    @property
    def function(self) -> str:
        """`linear` for a function, and `GCNII.forward` for a method."""
        return (f"{self.owner.__name__}." if "self" in self.arguments else "") + self.code.co_name

    @property
    def owner(self) -> type:
        """A method's class: that of `self`, or the parent that was reached through super()."""
        own, name = type(self.arguments["self"]), self.code.co_name
        overridden = [parent for parent in own.__mro__ if name in vars(parent)][1:]
        codes = {getattr(vars(parent)[name], "__code__", None): parent for parent in overridden}
        return codes.get(self.code, own)

    @property
    def delegates(self) -> bool:
        """Whether it only handed on the `backward` of something that it called."""
        return any(getattr(child, "backward", None) is self.backward for child in self.children)

    def again(self, **changes: Any) -> tuple[Any, Backward]:
        """Call the function anew, with the same random draws and any arguments replaced."""
        return self.run(copy_of(self.arguments | changes))

    def run(self, arguments: dict[str, Any]) -> tuple[Any, Backward]:
        """Call the function anew, on these very arguments."""
        cells = [self._cells.get(k) or CellType(copy_of(v)) for k, v in self.enclosed.items()]
        fn = FunctionType(self.code, self.namespace, closure=tuple(cells))
        given = inspect.BoundArguments(_signature(self.code), arguments)
        return fn(*given.args, **given.kwargs)

    @cached_property
    def _cells(self) -> dict[str, CellType]:
        """The runs share what is enclosed, as real calls do, but each gets the same generators."""
        return {
            name: CellType(copy_of(value))
            for name, value in self.enclosed.items()
            if not any(isinstance(leaf, GENERATORS) for _, leaf in leaves(value))
        }


@dataclass(eq=False, repr=False, kw_only=True)
class BackwardCall(RecordedCall):
    """A call of the `backward` that `call` returned. `output` is what it returned in turn."""

    call: Call
    upstream: Any  # the output's gradient; a tuple if there are several outputs

    @property
    def function(self) -> str:
        return self.call.function


class Recording:
    """`steps` holds the outermost calls, forward and backward, in the order in which they ran."""

    def __init__(self) -> None:
        self.steps: list[Any] = []
        self.running: list[tuple[FrameType, RecordedCall]] = []
        self._awaited: dict[int, list[tuple[Call, list[Any]]]] = {}  # by the id of backward's code
        self.snapshot = Snapshots()
        self._clock = itertools.count(1)
        self._hook = profiled(self._observe)

    def __enter__(self) -> "Recording":
        self._hook.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._hook.__exit__()

    def walk(self) -> Iterator[Any]:
        """Every step at every depth, in the order in which they started."""
        for step in self.steps:
            yield from step.walk()

    def _observe(self, frame: FrameType, event: str, result: Any) -> None:
        if event == "call" and _may_be_a_step(frame.f_code.co_filename, frame.f_code.co_flags):
            self.running += [(frame, step) for step in self._begin(frame)]
        elif event == "return":
            while self.running and self.running[-1][0] is frame:
                self._finish(self.running.pop()[1], frame, result)

    def _begin(self, frame: FrameType) -> list[RecordedCall]:
        code, values, caller = frame.f_code, frame.f_locals, frame.f_back or frame
        arguments = {name: values.get(name) for name in _signature(code).parameters}
        shared: dict[str, Any] = {
            "code": code,
            "site": Place(caller.f_code.co_filename, caller.f_lineno),
            "arguments": self.snapshot(arguments),
            "caller_variables": self._arrays_in(caller),
        }
        calls, bound = self._owners(code, arguments)
        if not calls:  # whether it is a forward call will show when it returns
            enclosed = self.snapshot({name: values.get(name) for name in code.co_freevars})
            shared |= {"namespace": frame.f_globals, "enclosed": enclosed}
            return [Call(**shared, started=next(self._clock))]

        given = [self.snapshot(v) for v in arguments.values() if not _is_among(v, bound)]
        upstream = given[0] if len(given) == 1 else tuple(given)
        steps = [
            BackwardCall(**shared, call=call, upstream=upstream, started=next(self._clock))
            for call in calls
        ]
        for step in steps:
            step.call.backward_calls.append(step)
        return list(steps)

    def _finish(self, step: RecordedCall, frame: FrameType, result: Any) -> None:
        siblings = self.running[-1][1].children if self.running else self.steps
        if isinstance(step, Call):
            if not is_pair(result):  # a mere helper: what it called belongs to its caller
                siblings += step.children
                return
            result, step.backward = result
            self._await(step)
        step.output, step.variables = self.snapshot(result), self._arrays_in(frame)
        step.finished = next(self._clock)
        siblings.append(step)

    def _await(self, call: Call) -> None:
        """Prepare to recognise `call.backward`, of which the profiler will see only the code."""
        fn: Any = call.backward
        bound = []
        if isinstance(fn, partial):
            fn, bound = fn.func, [*fn.args, *fn.keywords.values()]
        if not isinstance(fn, FunctionType | MethodType):
            fn = fn.__call__
        if isinstance(fn, MethodType):
            fn, bound = fn.__func__, [fn.__self__, *bound]
        if not isinstance(fn, FunctionType):
            return
        # Every layer's closure runs the same code, so give this one an equal copy of its own.
        if "<locals>" in fn.__code__.co_qualname and id(fn.__code__) not in self._awaited:
            fn.__code__ = fn.__code__.replace()
        self._awaited.setdefault(id(fn.__code__), []).append((call, bound))

    def _owners(self, code: CodeType, arguments: dict[str, Any]) -> tuple[list[Call], list[Any]]:
        """The calls that returned this backward, outermost first, and what is bound to it."""
        fitting = [
            (call, bound)
            for call, bound in self._awaited.get(id(code), [])
            if all(_is_among(value, list(arguments.values())) for value in bound)
        ]
        if not fitting:
            return [], []
        # If several layers share one function, the latest that still waits has its turn.
        call, bound = max(fitting, key=lambda item: (not item[0].backward_calls, item[0].finished))
        owners = [step for step in call.walk() if getattr(step, "backward", None) is call.backward]
        return owners, bound

    def _arrays_in(self, frame: FrameType) -> dict[str, Any]:
        if not frame.f_code.co_flags & inspect.CO_OPTIMIZED:
            return {}  # the "locals" of a script or a notebook's cell are all of its globals
        return {name: self.snapshot(v) for name, v in frame.f_locals.items() if is_array(v)}


def record() -> Recording:
    """Record the passes that run inside the `with` block, in this thread."""
    return Recording()


_LIBRARIES = tuple(package.__path__[0] + os.sep for package in (np, scipy))


@cache
def is_library(file: str) -> bool:
    """Whether a file is part of Python, NumPy or SciPy."""
    in_python = file.startswith((sysconfig.get_path("stdlib"), "<frozen"))
    return file.startswith(_LIBRARIES) or (in_python and "-packages" not in file)


@cache
def _may_be_a_step(file: str, flags: int) -> bool:
    is_function = flags & inspect.CO_OPTIMIZED and not flags & inspect.CO_GENERATOR
    return bool(is_function) and not is_library(file)


@cache
def _signature(code: CodeType) -> inspect.Signature:
    cells = tuple(CellType() for _ in code.co_freevars)
    return inspect.signature(FunctionType(code, {}, closure=cells))


def _is_among(value: Any, values: list[Any]) -> bool:
    return any(value is other for other in values)
