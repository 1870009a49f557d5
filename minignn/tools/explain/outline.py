"""Arrange a recorded pass as a tree of named steps: model, layer, op and line."""

import ast
import re
from collections import Counter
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
from minignn.tools.explain import layers, verdicts, weights
from minignn.tools.explain.equations import (
    Equation,
    as_equations,
    as_maths,
    docstring_of,
    docstring_of_class,
    for_readers,
    name_of_output,
    simplified,
    split_equations,
    symbols_in,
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
        for name, value in (arguments := step.forward.recorded.arguments).items():
            step.equations = simplified(step.equations, name, value)
        if step.equations:
            self._show_what_is_named(step, [] if has_a_loop else runs)
        elif not (step.parts or has_a_loop) and len(working) <= 4:
            named = list(self._arrays(recorded.variables).values())
            fresh = [k for k, A in step.outputs.items() if not _are_among([A], named)]
            for run in working:
                step.equations += as_equations(run.statement, fresh)
        model = getattr(arguments.get("self"), "__dict__", {})
        step.caption = for_readers(with_values(step.caption, model | arguments), step.arrays)
        if verdicts.culprit_in(step) is step:
            self._add_stretch(step)
        self._seen |= set(map(id, step.outputs.values()))
        return step

    def _forward_step(self, call: Call) -> Step:
        is_model = call.code.co_name == "forward" and "self" in call.arguments
        docstring = is_model and docstring_of_class(call.arguments["self"])
        equations, caption = split_equations(docstring or docstring_of(call.code))
        given, shown = flatten(call.arguments), _shown_names(call)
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
            inputs=self._arrays({shown[k]: A for k, A in inputs.items()}),
            outputs=self._arrays(flatten({name: call.output})),
            settings=_settings(call, inputs),
        )
        if call.backward:
            step.find_jacobian = partial(weights.of_forward_call, step, call, shown)
        return step

    def _backward_step(self, back: BackwardCall) -> Step:
        forward = self._forward[back.call]
        equations, caption = split_equations(docstring_of(back.code))
        upstream = [leaf for leaf in flatten({"": back.upstream}).values() if is_value(leaf)]
        shown = _shown_names(back.call)
        gradients = {shown.get(k, k): G for k, G in named_gradients(back).items()}
        names = list(back.arguments)  # as the source has them, unless that would confuse
        if len(names) != len(upstream) or {*names} & {f"d{k}" for k in gradients}:
            names = [f"d{k}" for k in forward.outputs]
        for name in (name for name, G in gradients.items() if G is None):
            equations = [e for e in equations if not e.text.startswith(f"d{name} = ")]
            if not back.children:
                caption += f" d{name} is not computed: this step takes {name} as fixed data."
        caption = "It returned nothing" if back.output is None else caption.strip()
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
            step.measured = {f"d{shown.get(k, k)}": G for k, G in expected_gradients(back).items()}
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

    def _show_what_is_named(self, step: Step, runs: list[StatementRun]) -> None:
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
        made = self._arrays({k: v for run in runs for k, v in run.wrote.items()})
        for inner in step.in_finishing_order() if runs else ():
            made = inner.kept | inner.working | made  # such as M, which an op inside it makes
        made = {k: A for k, A in made.items() if A.dtype.kind in "fb"}
        for own, arrays in ((step.kept, step.forward.arrays), (step.working, made)):
            for name, A in arrays.items():
                if name in named - step.arrays.keys() and not _are_among(
                    [A], [*step.arrays.values()]
                ):
                    own[name] = A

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
            step.parts += self._line(step, run, self._arrays(run.wrote) | returned, calls)
            if run.watched:
                kind, layer, value = run.watched
                self.names.setdefault(id(self._array(value)), f"{kind}_{layer}")
                marks.append((len(step.parts), layer))
        # An op that does nothing gives an array a second name. Use the one nearer the input.
        variables = [self._arrays(theirs) for run in runs for theirs in (run.read, run.wrote)]
        variables = variables[::-1] if step.direction == "forward" else variables
        aliases = {id(A): k for theirs in variables for k, A in theirs.items() if k != "_"}
        for part in step.parts:  # a loop may give one name to several of a part's outputs
            uses = Counter(aliases.get(id(A)) for A in part.outputs.values())
            part.parent, part.aliases = step, {key: k for key, k in aliases.items() if uses[k] < 2}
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
        if re.search("split|stack", run.statement.text) and len(new) == len(read) == 1:
            (A,), (B,) = new.values(), self._arrays(read).values()
            if same(A, B):  # nor is splitting an array into one piece
                self._dense[id(A)] = A, B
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


def _shown_names(call: Call) -> dict[str, str]:
    """Hs[0] is shown as H_1, P[2] as P_2, and any other item as the op inside names it."""
    shown = {}
    for name, A in flatten(call.arguments).items():
        item = re.fullmatch(r"([A-Z])(s?)\[(\d+)\]", name)
        shown[name] = f"{item[1]}_{int(item[3]) + len(item[2])}" if item else name
        if shown[name].endswith("]") and call.children:
            taken, theirs = {*shown.values(), *call.arguments}, call.children[-1].arguments.items()
            shown[name] = next((k for k, B in theirs if B is A and k not in taken), name)
    return shown


def _settings(call: Call, inputs: Arrays) -> dict[str, float]:
    return _numbers({k: v for k, v in flatten(call.arguments).items() if k not in inputs})


def _numbers(values: dict[str, Any]) -> dict[str, float]:
    numbers = {k: v for k, v in values.items() if isinstance(v, Real) and not isinstance(v, bool)}
    return {name: float(value) for name, value in numbers.items()}
