"""The verdict on one function at one input: first its contract, and then its gradients."""

from contextlib import suppress
from dataclasses import replace
from types import FrameType
from typing import Any

import numpy as np

from minignn.engine import fixed_point
from minignn.errors import InputError
from minignn.gradcheck.contract import (
    backward_fault,
    exception_fault,
    forward_fault,
    gradient_fault,
    reaches_the_caller,
    state_fault,
)
from minignn.gradcheck.conventions import Misfit
from minignn.gradcheck.numerics.differences import Line, size
from minignn.gradcheck.numerics.rounding import signs
from minignn.gradcheck.numerics.verdicts import Status, Verdicts
from minignn.gradcheck.problem import Problem
from minignn.gradcheck.report import ArrayReport, Mistake, Report, Verdict
from minignn.gradcheck.tracing.hooks import traced
from minignn.gradcheck.tracing.values import is_real, leaves

NEARLY = 0.01  # a gradient that is off by less than this share of its length is nearly right
_TOLERANCE = (
    "The tolerance limits the check: `fixed_point` was given tol={:g}. With the default, nothing "
    "is found wrong, so leave tol out while you check."
)
_FLOAT32 = (
    "The output is float32, or no more precise than that, so only large errors can show. "
    "Remove any cast for a full check."
)


class Judgement:
    """`fault` spoils the whole function, `unusable` single gradients. `verdicts` has the rest."""

    def __init__(self, problem: Problem, seed: int) -> None:
        self.problem, self.seed = problem, seed
        self.rng = np.random.default_rng([seed, 2])  # not the stream that seeded the inputs
        self.fault: Mistake | None = None
        self.error: Exception | None = None
        self.notes: list[str] = []
        self.unusable: dict[str, Mistake] = {}
        self.verdicts: Verdicts | None = None
        self._errors: dict[str, float] = {}
        self._in_backward = False
        self.tolerance: float | None = None  # of a `fixed_point`, if that alone puts the slopes off
        try:
            with np.errstate(all="ignore"):
                self.fault = self._judge()
        except Misfit as misfit:
            self.fault = Mistake(misfit.kind, str(misfit))
        except Exception as error:
            # The forward pass took this input, so a refusal in the backward pass is its own slip.
            is_slip = self._in_backward and isinstance(error, InputError)
            if reaches_the_caller(error) and not is_slip:
                raise
            who = "backward" if self._in_backward else "The forward pass"
            self.fault, self.error = exception_fault(error, who), error
        if self._only_slopes:
            self.tolerance = self._tolerance_to_blame()

    def _tolerance_to_blame(self) -> float | None:
        """The caller's `tol`, if the gradient is right once every fixed point has the default."""
        loose: list[float] = []

        def tighten(frame: FrameType, *_: Any) -> None:
            if frame.f_code is fixed_point.__code__ and frame.f_locals["tol"]:
                loose.append(frame.f_locals["tol"])
                frame.f_locals.update(tol=None, max_steps=10 * frame.f_locals["max_steps"])

        def tightly(arguments: dict[str, Any]) -> Any:
            with traced(tighten):
                return self.problem.fn(arguments)

        with np.errstate(all="ignore"), suppress(Exception):
            (tight := replace(self.problem, fn=tightly)).call()
            if loose and not Verdicts(tight, self.rng).wrong:
                return max(loose)
        return None

    def _judge(self) -> Mistake | None:
        problem = self.problem
        if fault := forward_fault(problem, self.notes):
            return fault
        self._in_backward = True
        u = self.rng.standard_normal(problem.y().size)
        if fault := backward_fault(problem, u, self.notes):
            return fault
        if fault := state_fault(problem, u):
            self._in_backward = False
            return fault
        usable = []
        for name, G in problem.returned(u).items():
            if name in problem.needed or (G is not None and is_real(problem.arrays[name])):
                if fault := gradient_fault(problem, name, G):
                    self.unusable[name] = fault
                else:
                    usable.append(name)
        self.problem = problem.only(*usable)
        if self.problem.x.size and u.size:
            self.verdicts = Verdicts(self.problem, self.rng)
            self.notes += [_FLOAT32] if self._is_float32(self.verdicts) else []
        return None

    @property
    def proofs(self) -> dict[str, Line]:
        """For each array whose slopes are wrong, a line along which they are."""
        return self.verdicts.wrong if self.verdicts and not self.tolerance else {}

    @property
    def wrong(self) -> list[str]:
        """The names of the arrays whose gradients are wrong."""
        return [name for name in self.problem.arrays if name in self.unusable | self.proofs]

    @property
    def fault_kind(self) -> str | None:
        """The kind of any fault that was found without finite differences."""
        fault = self.fault or next(iter(self.unusable.values()), None)
        return fault.kind if fault else None

    @property
    def found_wrong(self) -> bool:
        return bool(self.fault or self.wrong)

    @property
    def ok(self) -> bool:
        return self.report("").ok

    @property
    def is_nearly_right(self) -> bool:
        """Whether something is wrong, but every gradient is within NEARLY of the true one."""
        return self._only_slopes and all(self.error_of(name) < NEARLY for name in self.proofs)

    @property
    def is_local(self) -> bool:
        """Whether each wrong slope comes right over a step of 1% of its entry.

        An iteration that stops early does that: it ignores changes that are below its tolerance.
        """

        def comes_right(line: Line) -> bool:
            v = 0.01 * line.f.problem.magnitudes[line.entries] * np.sign(line.v)
            error = size(Line(line.f, line.entries, v).at(0).slope_error)
            return error < line.finding.doubt * abs(v[0] / line.v[0]) / 5

        with np.errstate(all="ignore"):
            return self._only_slopes and all(map(comes_right, self.proofs.values()))

    @property
    def _only_slopes(self) -> bool:
        return bool(self.proofs) and not self.fault_kind

    def error_of(self, name: str) -> float:
        """‖claimed - true‖ / ‖true‖ for a wrong gradient, from its slopes in a few directions."""
        if name not in self._errors:
            f = self.proofs[name].f
            entries = np.arange(f.x.size)[self.problem.spans[name]]
            usual = np.median(f.problem.magnitudes[entries])
            with np.errstate(all="ignore"):
                lines = [Line(f, entries, usual * signs(entries.size, self.rng)) for _ in "123"]
                true = np.array([line.measured() for line in lines])
                claimed = np.array([line.slope * f.unit for line in lines])
                self._errors[name] = float(np.linalg.norm(claimed - true) / np.linalg.norm(true))
        return self._errors[name]

    @property
    def witness(self) -> Problem:
        """The function at an input on which it goes wrong: x, or else a point beside x's kinks."""
        lines = list(self.proofs.values())
        return lines[0].f.problem if lines and not self.unusable else self.problem

    def report(self, subject: str) -> Report:
        """The verdicts, with no hints."""
        if self.fault:
            return Report(subject, (), self.fault, self.error, fault_in_backward=self._in_backward)
        arrays = tuple(map(self._of_array, self.problem.arrays))
        return Report(subject, arrays, notes=tuple(dict.fromkeys(self.notes)))

    def _of_array(self, name: str) -> ArrayReport:
        if name in self.unusable | self.proofs:
            return ArrayReport(name, "wrong", mistake=self.unusable.get(name))
        if name not in self.problem.spans:
            return ArrayReport(name, "no gradient")
        if self.verdicts is None:  # the input or the output is empty
            return ArrayReport(name, "ok")
        if self.tolerance and name in self.verdicts.wrong:
            hint = _TOLERANCE.format(self.tolerance)
            return ArrayReport(name, "approximate", mistake=Mistake("tolerance", hint))
        span = self.problem.spans[name]
        status = self.verdicts.status[span]
        counts = np.bincount(status, minlength=len(Status))
        too_small, kinks, bracketed, zero, right = counts.tolist()
        verdict: Verdict = "ok"
        # A few confirmed entries say nothing of an array that mostly went unseen, nor of entries
        # whose slope was either wrong or past a hidden kink.
        is_doubtful = (status[self.verdicts.disputed[span]] < Status.RIGHT).any()
        if is_doubtful or too_small > right + bracketed + zero:
            verdict = "too small to check"
        elif not (right or bracketed or zero) and kinks:
            verdict = "unchecked"
        return ArrayReport(name, verdict, right, zero, kinks + bracketed, too_small)

    def _is_float32(self, verdicts: Verdicts) -> bool:
        y = np.abs(self.problem.y())
        precision = np.median(verdicts.noise[y > 0] / y[y > 0]) if y.any() else 0
        types = [getattr(leaf, "dtype", None) for _, leaf in leaves(self.problem.output)]
        return "float32" in map(str, types) or bool(1e-8 < precision < 1e-6)
