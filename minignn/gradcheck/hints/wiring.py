"""Find the stretch of a backward pass in which its gradients go wrong.

Each op's `backward` should be handed the derivative by that op's output, which finite differences
can measure. A stretch ends at a gradient that is wrong, and begins at one that is confirmed.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

import numpy as np

from minignn.arrays import Dense
from minignn.engine.iteration import iterate
from minignn.gradcheck.calls import named_gradients
from minignn.gradcheck.centred import centred_difference, has_kink
from minignn.gradcheck.conventions import is_dense
from minignn.gradcheck.problem import flat
from minignn.gradcheck.readings import problem_of
from minignn.gradcheck.report import Report, Stretch
from minignn.gradcheck.tracing.lines import StatementRun
from minignn.gradcheck.tracing.nudging import changing_outputs
from minignn.gradcheck.tracing.recording import BackwardCall, Call
from minignn.gradcheck.tracing.values import is_array, leaves

_ENTRIES = 200  # of a gradient, that are tried in search of a wrong one
Runs = dict[Any, list[StatementRun]]  # the statements that each recorded call ran


def find_stretch(back: BackwardCall, runs: Runs, report: Report) -> Stretch | None:
    """For a wrong call whose ops are right. None unless the evidence shows such a stretch."""
    has_source = runs[back] and all(run.statement.node for run in runs[back])
    if has_source and not report.nearly_right and (report.error or not report.fault):
        with np.errstate(all="ignore"), suppress(Exception):  # it need not accept a nudged input
            return _Pass(back, runs, report).stretch()
    return None


class _Gradient:
    """G, which statement number `run` hands on as the gradient of an op's output or of an input."""

    def __init__(self, whole: "_Pass", G: Any, run: int, of: Any, op: Any = None) -> None:
        """`of` is a forward call or an input's name, and `op` the backward call that gets G."""
        self.whole, self.G, self.run, self.of, self.op = whole, G, run, of, op
        self.array = of.output if isinstance(of, Call) else whole.problem.arrays[of]
        self.shape = np.shape(self.array)
        self.fits = is_dense(G) and np.shape(G) == self.shape
        self.direction = np.random.default_rng([0, 5]).standard_normal(self.shape)

    def loss(self, nudge: Dense, held: Sequence["_Gradient"] = ()) -> float:
        """The loss, with G's array nudged and the `held` ones as they were. NaN if it cannot be."""
        back, problem = self.whole.back, self.whole.problem
        outputs = {one.of: one.array for one in held}
        if isinstance(self.of, Call):
            outputs[self.of] = self.array + nudge
        else:
            problem = problem.with_values({self.of: self.array + nudge})
        with suppress(ValueError), changing_outputs(back.call, outputs):
            return float(flat(back.upstream) @ flat(problem.call()[0]))
        return np.nan

    def slope(self, v: Dense) -> float:
        """The loss's slope along v, or NaN at a kink."""
        f = cache(lambda t: self.loss(t * v))
        return np.nan if has_kink(f) else centred_difference(f)

    @property
    def is_right(self) -> bool:
        if not self.fits:
            return False
        # If the first direction meets a kink, leave alone the zeros that a ReLU has made.
        for i, v in enumerate([self.direction, self.direction * (self.array != 0)]):
            if (self.of, i) not in self.whole.slopes:
                self.whole.slopes[self.of, i] = self.slope(v)
            if not np.isnan(slope := self.whole.slopes[self.of, i]):
                return bool(abs(np.sum(self.G * v) - slope) < 1e-6 * np.linalg.norm(self.G * v))
        return False

    @cached_property
    def error(self) -> str | None:
        """What it should be instead, if it is clearly wrong."""
        if not self.fits:
            found = f"has shape {self.G.shape}" if is_array(self.G) else "is no array"
            return f"It {found}, and should have shape {self.shape}"
        rounding = 1e-7 * (1 + abs(self.loss(np.zeros(self.shape))))
        G = np.ravel(self.G)
        for i in np.random.default_rng(0).permutation(G.size)[: 0 if self.is_right else _ENTRIES]:
            slope = self.slope(np.eye(1, G.size, i).reshape(self.shape))
            if abs(G[i] - slope) > 0.01 * np.abs(G).max() + rounding:
                entry = list(map(int, np.unravel_index(i, self.shape)))
                should = slope if abs(slope) > rounding / 100 else 0
                where = f"Its entry {entry}" if entry else "It"
                return f"{where} is {G[i] + 0.0:.4g}, and should be {should:.4g}"
        return None

    def gives(self, other: "_Gradient") -> bool:
        """Whether the backward call that gets this gradient returns the other."""
        return other.G is not None and any(G is other.G for _, G in leaves(self.op.output))

    @property
    def name(self) -> str:
        if not self.op:
            return f"d{self.of}"
        variables = self.op.caller_variables.items()
        return next((name for name, A in variables if A is self.G), "")

    def __str__(self) -> str:
        line = self.whole.runs[self.run].statement.lines[0]
        if not self.op:
            return f"the gradient of {self.of} that line {line} returns"
        alike = [op for op in self.whole.back.children if op.site == self.op.site]
        alike = [op for op in alike if op.function == self.op.function]
        which = f" (call {alike.index(self.op) + 1} of {len(alike)})" if len(alike) > 1 else ""
        what = f"the `{self.name}`" if self.name else "the gradient"
        return f"{what} that line {line} hands to the backward of `{self.op.function}`{which}"


class _Pass:
    """One recorded backward pass: the gradients that it `handed` on, and the `wrong` results."""

    def __init__(self, back: BackwardCall, runs: Runs, report: Report) -> None:
        self.back, self.runs, self.forward_runs = back, runs[back], runs[back.call]
        self.problem: Any = problem_of(back.call)
        self.slopes: dict[Any, float] = {}  # by array and direction
        own = set(back.call.walk())
        self.handed = [
            _Gradient(self, op.upstream, i, op.call, op)
            for i, run in enumerate(self.runs)
            for op in run.calls
            if isinstance(op, BackwardCall) and op.call in own and is_dense(op.call.output)
        ]
        returned = named_gradients(back)
        names = [array.name for array in report.arrays if array.verdict == "wrong"]
        self.wrong = [
            _Gradient(self, returned[k], len(self.runs) - 1, k)
            for k in names[::-1]
            if back.output is not None
        ]

    def stretch(self) -> Stretch | None:
        end = next((one for one in self.handed + self.wrong if self._is_shown_wrong(one)), None)
        if end is None:
            return None
        earlier = self.handed[: self.handed.index(end)] if end.op else self.handed
        confirmed = [one for one in earlier if one.is_right]
        first, unconfirmed = self._sources(end, confirmed)
        start = next((one for one in self._cuts(end, confirmed) if one.run <= first), None)
        between = self.runs[start.run if start else 0 : end.run + 1]
        if any(op.site.line not in run.statement.lines for run in between for op in run.calls):
            return None  # a helper called that op, so the slip may be in the helper's lines
        lines = {n for run in between for n in run.statement.lines}
        kept = [run.statement for run in self.forward_runs if run.statement.changes & unconfirmed]

        # A line is shown to be wrong if it is the whole stretch, and all that it reads is right.
        last = self.runs[end.run]
        read = [(last.namespace | last.scope).get(name) for name in unconfirmed]
        is_alone = lines == set(last.statement.lines) and not kept and not end.op
        is_shown = is_alone and not any(map(callable, read)) and "self" not in unconfirmed
        return Stretch(
            array=end.name,
            handed_to=end.op,
            wrong=f"{end}. {end.error}",
            confirmed=str(start or "the gradient that backward is given"),
            lines=range(min(lines), max(lines) + 1),
            kept=tuple(sorted({statement.lines[0] for statement in kept})),
            marked=tuple(last.statement.lines) if is_shown else (),
        )

    def _is_shown_wrong(self, one: _Gradient) -> bool:
        """Whether it is wrong, and passes through ops alone to a wrong result or an exception.

        Arithmetic on the way might make up for it: c * back(dZ) is as good as back(c * dZ).
        """
        return self._ends_badly(one) and bool(one.error) and not self._is_misdirected(one)

    def _is_misdirected(self, one: _Gradient) -> bool:
        """Whether it is soundly made, and is the right gradient of another op's output."""
        if not one.op or one.op.output is None:
            return False
        makers = [other for other in self.handed if other.gives(one) and other.G is not one.G]
        ops = [op for op in self.back.call.children if is_dense(op.output)]
        is_anothers = any(_Gradient(self, one.G, one.run, op).is_right for op in ops)
        return is_anothers and all(maker.is_right for maker in makers)

    def _ends_badly(self, one: _Gradient) -> bool:
        if not one.op or one.op.output is None:
            return True
        later = self.wrong + self.handed[self.handed.index(one) + 1 :]
        return not one.is_right and any(map(self._ends_badly, filter(one.gives, later)))

    def _sources(self, end: _Gradient, confirmed: list[_Gradient]) -> tuple[int, set[str]]:
        """The first statement that went into `end`, and the variables that came from outside.

        This follows the variables back, and stops at whatever a confirmed gradient vouches for.
        """
        first, wanted = end.run, set[str]()
        for i in range(end.run, -1, -1):
            run, statement = self.runs[i], self.runs[i].statement
            changed = statement.changes | {name.partition("[")[0] for name in run.wrote}
            if i == end.run or changed & wanted:
                sure = [one.G for one in confirmed]
                sure += [one.of.backward for one in confirmed if one.run == i]
                sure_names = {k for k, v in run.scope.items() if any(v is one for one in sure)}
                first, wanted = i, (wanted - statement.assigns) | (statement.reads - sure_names)
        return first, wanted

    def _cuts(self, end: _Gradient, confirmed: list[_Gradient]) -> Iterator[_Gradient]:
        """The confirmed gradients, latest first, before which no term of `end` is due."""
        still = end.loss(0 * end.direction)
        # One backward may stand for many calls of its op, as at a fixed point, and need their sum.
        undone = set(self.back.call.children) - {one.of for one in self.handed}
        iterates = iterate.__name__ in self.back.call.code.co_names  # those calls are not recorded
        for i in reversed(range(len(confirmed))):
            if iterates or any(call.function == confirmed[i].of.function for call in undone):
                continue
            if end.loss(1e-3 * end.direction, held=confirmed[i:]) == still:
                yield confirmed[i]
