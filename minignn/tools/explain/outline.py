"""Arrange a recorded pass as a tree of named steps: model, layer, op and line."""

import ast
import re
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from minignn.engine import fixed_point
from minignn.gradcheck import (
    check_call,
    expected_upstream,
    find_stretch,
)
from minignn.gradcheck.tracing import source
from minignn.gradcheck.tracing.lines import StatementRun, Tracer
from minignn.gradcheck.tracing.recording import Call
from minignn.gradcheck.tracing.values import is_array, leaves, same
from minignn.tools.explain import layers, verdicts, weights
from minignn.tools.explain.call_steps import (
    MOST_MEASURED,
    backward_step,
    forward_step,
    numbers_among,
)
from minignn.tools.explain.equations import (
    Equation,
    as_equations,
    as_maths,
    for_readers,
    simplified,
    split_equations,
)
from minignn.tools.explain.step import Arrays, Step, as_array, flatten, is_value
from minignn.tools.explain.working import KnownArrays, add_working, are_among, show_what_is_named
from minignn.tools.pages.rendering import with_values


class Outline:
    """Turns recorded calls into steps, in which one array is always one and the same object.

    A call that is handed one of the `needed` arrays is wrong if it gives that array no gradient.
    """

    def __init__(self, tracer: Tracer, *, is_checked: bool = True, needed: Any = ()) -> None:
        self._is_checked = is_checked
        self._needed = [A for _, A in leaves(needed) if is_array(A)]
        self.names: dict[int, str] = {}  # of the arrays that were watched, such as H_1, by id
        self._runs = tracer.runs
        self._known = KnownArrays()
        self._seen: set[int] = set()  # the arrays that some step already shows
        self._forward: dict[Call, Step] = {}
        self._reports: dict[Call, Any] = {}

    def step(self, recorded: Any, *, by_line: bool = False) -> Step:
        """A call's step. If it calls no op, it has parts only when it is shown `by_line`."""
        if isinstance(recorded, Call):
            step = self._forward[recorded] = forward_step(recorded, self._known)
        else:
            forward, report = self._forward[recorded.call], self._check(recorded.call)
            step = backward_step(recorded, forward, report, self._known)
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
            add_working(step, runs, self._known)
        for name, value in (arguments := step.forward.recorded.arguments).items():
            step.equations = simplified(step.equations, name, value)
        if step.equations:
            show_what_is_named(step, [] if has_a_loop else runs, self._known)
        elif not (step.parts or has_a_loop) and len(working) <= 4:
            named = list(self._known.arrays(recorded.variables).values())
            fresh = [k for k, A in step.outputs.items() if not are_among([A], named)]
            for run in working:
                step.equations += as_equations(run.statement, fresh)
        model = getattr(arguments.get("self"), "__dict__", {})
        step.caption = for_readers(with_values(step.caption, model | arguments), step.arrays)
        if verdicts.culprit_in(step) is step:
            self._add_stretch(step)
        self._seen |= set(map(id, step.outputs.values()))
        return step

    def _check(self, call: Call) -> Any:
        if self._is_checked and call not in self._reports:
            given = flatten(call.arguments).items()
            needed = [name for name, A in given if is_array(A) and are_among([A], self._needed)]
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

    def _add_last_iteration(self, step: Step) -> None:
        """Of a fixed point's many iterations, only the one at the limit was recorded."""
        step.parts = [self.step(child) for child in step.recorded.children]
        arrays = [name for name in step.forward.inputs if name != "start"]
        *first, last = (equation.text for equation in step.equations)
        each = arrays if first else [", ".join(arrays)]  # the docstring's x stands for all of them
        step.equations = [*map(Equation, first), *(Equation(last.replace("x", x)) for x in each)]
        if step.direction == "forward":
            self.names[id(next(iter(step.parts[0].inputs.values())))] = "H_before"
        elif step.parts:
            G, JTG = (next(iter(x.values())) for x in (step.parts[0].inputs, step.parts[0].outputs))
            self.names |= {id(G): "G", id(JTG): "JᵀG"}
            if step.parts[0].parts:
                step.parts[0].inputs = {"G": G}
            line = Step(kind="line", direction="backward", function=first[0], code=step.code)
            run = next(run for run in self._runs[step.recorded] if "G" in run.wrote)
            line.equations, line.lines = step.equations[:1], list(run.statement.lines)
            line.inputs, line.outputs = step.inputs | {"JᵀG": JTG}, {"G": G}
            line.caption = source.comment_on(step.code, run.statement)
            step.parts, step.working = [line, *step.parts], {"JᵀG": JTG, "G": G}
        for part in step.parts:
            part.parent = step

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
            if calls:  # why the caller needs it
                reason = for_readers(source.comment_on(step.code, run.statement), ())
                calls[-1].caption = f"{reason} {calls[-1].caption}".strip()
            returned = step.outputs if isinstance(run.statement.node, ast.Return) else {}
            step.parts += self._line(step, run, self._known.arrays(run.wrote) | returned, calls)
            if run.watched:
                kind, layer, value = run.watched
                self.names.setdefault(id(self._known.array(value)), f"{kind}_{layer}")
                marks.append((len(step.parts), layer))
        # An op that does nothing gives an array a second name. Use the one nearer the input.
        variables = [self._known.arrays(theirs) for run in runs for theirs in (run.read, run.wrote)]
        variables = variables[::-1] if step.direction == "forward" else variables
        aliases = {id(A): k for theirs in variables for k, A in theirs.items() if k != "_"}
        for part in step.parts:  # a loop may give one name to several of a part's outputs
            uses = Counter(aliases.get(id(A)) for A in part.outputs.values())
            part.parent, part.aliases = step, {key: k for key, k in aliases.items() if uses[k] < 2}
        layers.group_in_layers(step, marks, self.names)

    def _argument_lines(self, step: Step, run: StatementRun, child: Any) -> list[Step]:
        """A step for each array that was worked out in the brackets of the call `child`."""
        lines, given = [], self._known.arrays(flatten(child.arguments))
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
        if re.search("split|stack", run.statement.text) and len(new) == len(read) == 1:
            (A,), (B,) = new.values(), self._known.arrays(read).values()
            if same(A, B):  # nor is splitting an array into one piece
                self._known.replace(A, by=B)
                return []
        results = {f"{k} of {call.function}": A for call in calls for k, A in call.outputs.items()}
        code = as_equations(run.statement, list(new))
        numbers = [k for k, value in run.read.items() if is_value(value) and np.size(value) == 1]
        equations, caption = split_equations(source.comment_on(step.code, run.statement))
        line = Step(
            kind="line",
            direction=step.direction,
            function="; ".join(equation.text for equation in code) or run.statement.text,
            code=step.code,
            equations=equations or [as_maths(equation, numbers) for equation in code],
            caption=for_readers(caption, ()),
            inputs=results | self._known.arrays(read),
            outputs=new,
            settings=numbers_among(run.read),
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
            if len(inside) == 1 and are_among(flatten(inside[0].arguments).values(), sources):
                sources.append(inside[0].output)
            is_idle = is_array(call.output) and are_among([call.output], sources)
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
