"""Arrange a recorded pass as a tree of named steps: model, layer, op and line."""

import ast
import re
from contextlib import suppress
from functools import partial
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from minignn.arrays import Dense
from minignn.engine import fixed_point
from minignn.gradcheck import (
    check_call,
    expected_gradients,
    expected_upstream,
    find_stretch,
    named_gradients,
)
from minignn.gradcheck.tracing import source
from minignn.gradcheck.tracing.lines import StatementRun, Tracer
from minignn.gradcheck.tracing.recording import BackwardCall, Call
from minignn.gradcheck.tracing.values import is_array, leaves, same
from minignn.tools.explain import layers, op_formulas, verdicts, weights
from minignn.tools.explain.equations import (
    as_equations,
    docstring_of,
    docstring_of_class,
    name_of_output,
    simplified,
    split_equations,
)
from minignn.tools.explain.step import Arrays, Step, as_array, flatten, is_value
from minignn.tools.pages.rendering import with_values

MOST_MEASURED = 500  # entries of a right op's gradients, for which the page shows the evidence


class Outline:
    """Turns recorded calls into steps, in which one array is always one and the same object.

    A call that is handed one of the `needed` arrays is wrong if it gives that array no gradient.
    """

    def __init__(self, tracer: Tracer, *, is_checked: bool = True, needed: Any = ()) -> None:
        self._is_checked = is_checked
        self._needed = [A for _, A in leaves(needed) if is_array(A)]
        self.names: dict[int, str] = {}  # of the arrays that were watched, such as H_1, by id
        self._runs = tracer.runs
        self._dense: dict[int, tuple[Any, Dense]] = {}
        self._seen: set[int] = set()  # the arrays that some step already shows
        self._forward: dict[Call, Step] = {}
        self._reports: dict[Call, Any] = {}

    def step(self, recorded: Any, *, by_line: bool = False) -> Step:
        """A call's step. If it calls no op, it has parts only when it is shown `by_line`."""
        is_forward = isinstance(recorded, Call)
        step = self._forward_step(recorded) if is_forward else self._backward_step(recorded)
        step.recorded = recorded
        self._seen |= set(map(id, step.inputs.values()))
        runs = self._runs[recorded]
        working = [run for run in runs if run.wrote or run.calls or run.statement.returned]
        step.lines = sorted({line for run in working for line in run.statement.lines})
        has_a_loop = len({run.statement.lines for run in runs}) < len(runs)
        if step.forward.code is fixed_point.__code__:
            self._add_last_iteration(step)
        elif recorded.children or by_line and len(working) > 1:
            self._add_parts(step, runs)
        if not step.parts or not (has_a_loop or by_line):
            self._add_working(step, recorded, runs)
        if not (step.equations or step.parts or has_a_loop) and len(working) <= 4:
            named = list(self._arrays(recorded.variables).values())
            fresh = [k for k, A in step.outputs.items() if not _are_among([A], named)]
            for run in working:
                step.equations += as_equations(run.statement, fresh)
        for name, value in (arguments := step.forward.recorded.arguments).items():
            before, step.equations = step.equations, simplified(step.equations, name, value)
            if step.equations != before:
                step.settings.pop(name, None)
        model = getattr(arguments.get("self"), "__dict__", {})
        step.caption = with_values(step.caption, model | arguments)
        self._add_what_is_named(step, [] if has_a_loop else runs)
        if verdicts.culprit_in(step) is step:
            self._add_stretch(step)
        self._seen |= set(map(id, step.outputs.values()))
        return step

    def _forward_step(self, call: Call) -> Step:
        is_model = call.code.co_name == "forward" and "self" in call.arguments
        docstring = is_model and docstring_of_class(call.arguments["self"])
        equations, caption = split_equations(docstring or docstring_of(call.code))
        given = flatten(call.arguments)
        differentiated = [named_gradients(back) for back in call.backward_calls]
        inputs = {k: v for k, v in given.items() if is_array(v) or k in chain(*differentiated)}
        name = name_of_output(call, [] if is_model else equations)
        step = self._forward[call] = Step(
            kind="call",
            direction="forward",
            function=call.function,
            code=call.code,
            equations=equations,
            caption=caption,
            inputs=self._arrays(inputs),
            outputs=self._arrays(flatten({name: call.output})),
            settings=_settings(call, inputs),
        )
        if call.backward:
            step.find_jacobian = partial(weights.of_forward_call, step, call)
        return step

    def _backward_step(self, back: BackwardCall) -> Step:
        forward = self._forward[back.call]
        equations, caption = split_equations(docstring_of(back.code))
        upstream = [leaf for leaf in flatten({"": back.upstream}).values() if is_value(leaf)]
        gradients = named_gradients(back)
        names = list(back.arguments)  # as the source has them, unless that would confuse
        if len(names) != len(upstream) or {*names} & {f"d{k}" for k in gradients}:
            names = [f"d{k}" for k in forward.outputs]
        skipped = [name for name, G in gradients.items() if G is None]
        caption = "It returned nothing" if back.output is None else caption
        caption = caption or " ".join(f"d{name} is not computed here." for name in skipped)
        step = Step(
            kind="call",
            direction="backward",
            function=back.function,
            code=back.code,
            partner=forward,
            equations=equations,
            caption=caption,
            inputs=self._arrays(dict(zip(names, upstream, strict=False))),
            outputs=self._arrays({f"d{k}": G for k, G in gradients.items()}),
            settings=_settings(back.call, forward.inputs),
            report=self._check(back.call),
        )
        fits = [G.shape for G in step.inputs.values()] == [
            Z.shape for Z in forward.outputs.values()
        ]
        is_small = sum(G.size for G in step.outputs.values()) <= MOST_MEASURED
        is_worth_measuring = step.is_wrong or self._is_checked and is_small and not back.children
        if fits and step.outputs and is_worth_measuring:
            step.measured = {f"d{k}": G for k, G in expected_gradients(back).items()}
        forward.partner = forward.partner or step
        step.find_jacobian = partial(weights.of_backward_call, step, forward)
        return step

    def _check(self, call: Call) -> Any:
        if self._is_checked and call not in self._reports:
            given = flatten(call.arguments).items()
            needed = [name for name, A in given if is_array(A) and _are_among([A], self._needed)]
            self._reports[call] = check_call(call, needed=needed)
        return self._reports.get(call)

    def _add_stretch(self, step: Step) -> None:
        """A wrong step highlights no lines as its own, since they would look like the slip."""
        back, step.lines = step.recorded, []
        step.stretch = find_stretch(back, self._runs, self._check(back.call))
        if (part := step.first_misled) and np.size(part.recorded.call.output) <= MOST_MEASURED:
            with suppress(ValueError):  # its output is its input, so it cannot be nudged alone
                expected = expected_upstream(back, part.recorded.call)
                part.measured |= dict.fromkeys(part.inputs, expected)

    def _add_working(self, step: Step, recorded: Any, runs: list[StatementRun]) -> None:
        kept = {k: v for k, v in recorded.variables.items() if k in recorded.code.co_freevars}
        written = {k: v for run in runs for k, v in run.wrote.items() if not sp.issparse(v)}
        if step.parts:  # each line has a step of its own, so show only what the ops hand on
            made = [A for part in step.parts if part.kind == "call" for A in part.outputs.values()]
            written = {k: A for k, A in self._arrays(written).items() if _are_among([A], made)}
        for own, values in ((step.kept, kept), (step.working, written)):
            for name, A in self._arrays(values).items():
                is_new = not any(A is other for other in step.arrays.values())
                if is_new and A.dtype.kind in "fb" and name not in (*step.arrays, "_"):
                    own[name] = A

    def _add_what_is_named(self, step: Step, runs: list[StatementRun]) -> None:
        """Show each number and array that a docstring's equations name."""
        formulas = [equation.text for equation in step.equations if not equation.is_code]
        named = set(re.findall(r"[A-Za-z][A-Za-z0-9]*", " ".join(formulas)))
        if step.forward.code in op_formulas.BY_CODE:  # its code takes a faster way than its formula
            step.kept, step.working, named = {}, {}, named | step.forward.inputs.keys()
        local = {k: v for run in runs for k, v in run.scope.items() if isinstance(v, float)}
        step.settings |= {k: v for k, v in local.items() if k in named - step.arrays.keys()}
        written = self._arrays({k: v for run in runs for k, v in run.wrote.items() if k in named})
        step.working |= {k: A for k, A in written.items() if k not in step.arrays}
        shown = step.arrays
        for name, A in step.forward.arrays.items():
            if name in named - shown.keys() and not _are_among([A], list(shown.values())):
                step.kept[name] = A

    def _add_last_iteration(self, step: Step) -> None:
        """Of a fixed point's many iterations, only the one at the limit was recorded."""
        step.parts = [self.step(child) for child in step.recorded.children]
        for part in step.parts:
            part.parent = step
        step.settings.pop("max_steps", None)
        sentences = step.caption.rstrip("."), "The steps inside are the last iteration"
        step.caption = ". ".join(filter(None, sentences))

    def _add_parts(self, step: Step, runs: list[StatementRun]) -> None:
        marks = []
        if not runs:  # it handed on another call's `backward`, so the lines belong to that one
            step.parts = [self.step(child) for child in self._worth_showing(step.recorded.children)]
        for run in runs:
            calls = []
            for child in self._worth_showing(run.calls):
                step.parts += self._argument_lines(step, run, child)
                calls.append(part := self.step(child))
                step.parts.append(part)
                part.site = run.statement.lines[0], run.statement.text
                for theirs in (run.read, run.wrote):
                    part.aliases |= {id(A): k for k, A in self._arrays(theirs).items()}
            returned = step.outputs if isinstance(run.statement.node, ast.Return) else {}
            step.parts += self._line(step, run, self._arrays(run.wrote) | returned, calls)
            if run.watched:
                kind, layer, value = run.watched
                self.names.setdefault(id(self._array(value)), f"{kind}_{layer}")
                marks.append((len(step.parts), layer))
        for part in step.parts:
            part.parent = step
        layers.group_in_layers(step, marks, self.names)

    def _argument_lines(self, step: Step, run: StatementRun, child: Any) -> list[Step]:
        """A step for each array that was worked out in the brackets of the call `child`."""
        lines, given = [], self._arrays(flatten(child.arguments))
        for statement in run.statement.arguments:
            part = StatementRun(statement, run.namespace, run.scope)
            with suppress(Exception):  # it is in a branch that was not taken, or a comprehension
                value = part.evaluate({})
                made = {k: A for k, A in given.items() if same(A, as_array(value))}
                lines += self._line(step, part, made, [])
        return lines

    def _line(self, step: Step, run: StatementRun, wrote: Arrays, calls: list[Step]) -> list[Step]:
        """A statement's step, if it made an array that no step has shown yet."""
        new = {k: A for k, A in wrote.items() if id(A) not in self._seen and A.dtype.kind in "fb"}
        self._seen |= set(map(id, new.values()))
        if not new or "zeros" in run.statement.text and not any(A.any() for A in new.values()):
            return []  # the start of a sum is no step
        read = {k: A for k, A in run.read.items() if is_array(A)}
        results = {f"{k} of {call.function}": A for call in calls for k, A in call.outputs.items()}
        equations = as_equations(run.statement, list(new))
        line = Step(
            kind="line",
            direction=step.direction,
            function="; ".join(equation.text for equation in equations) or run.statement.text,
            code=step.code,
            equations=equations,
            caption=source.comment_on(step.code, run.statement),
            inputs=results | self._arrays(read),
            outputs=new,
            settings=_numbers(run.read),
            lines=list(run.statement.lines),
        )
        line.find_jacobian = partial(weights.of_line, line, run)
        return [line]

    def _worth_showing(self, recorded: list[Any]) -> list[Any]:
        """Leave out a call that does nothing, such as dropout when it is off, or only hands on."""
        shown = []
        for one in recorded:
            call = one if isinstance(one, Call) else one.call
            inside = self._worth_showing(call.children)
            sources = [*flatten(call.arguments).values()]
            if len(inside) == 1 and _are_among(flatten(inside[0].arguments).values(), sources):
                sources.append(inside[0].output)
            is_idle = is_array(call.output) and _are_among([call.output], sources)
            rerun = [
                c for back in call.backward_calls for c in back.children if isinstance(c, Call)
            ]
            is_idle = is_idle and not rerun  # a checkpoint hands on, but runs its function twice
            report = self._check(call) if is_idle and call.backward_calls else None
            if is_idle and (report is None or not report.wrong):
                shown += self._worth_showing(one.children)
            else:
                shown.append(one)
        return shown

    def _array(self, value: Any) -> Dense:
        if id(value) not in self._dense:
            A = as_array(value)
            self._dense[id(value)] = self._dense[id(A)] = value, A  # holding it keeps the id unique
        return self._dense[id(value)][1]

    def _arrays(self, values: dict[str, Any]) -> Arrays:
        return {name: self._array(value) for name, value in values.items() if is_value(value)}


def _are_among(values: Any, others: list[Any]) -> bool:
    return all(any(A is other for other in others) for A in values if is_array(A))


def _settings(call: Call, inputs: Arrays) -> dict[str, float]:
    given = flatten(call.arguments)
    unused = ["rate"] if "rng" in given and given["rng"] is None else []  # dropout is off
    return _numbers({k: v for k, v in given.items() if k not in (*inputs, *unused)})


def _numbers(values: dict[str, Any]) -> dict[str, float]:
    numbers = {k: v for k, v in values.items() if isinstance(v, Real) and not isinstance(v, bool)}
    return {name: float(value) for name, value in numbers.items()}
