"""Name the mistake that a wrong gradient fits.

There are two kinds of evidence. One is the Jacobian, as claimed and as measured. The other is an
experiment: does the gradient come right on a symmetric operator, or with nothing masked?
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from numbers import Integral, Real
from operator import itemgetter
from typing import Any

import numpy as np

from minignn.arrays import Dense
from minignn.gradcheck.conventions import call_backward
from minignn.gradcheck.hints import jacobian
from minignn.gradcheck.hints.factors import explain_factor, formula_for, has
from minignn.gradcheck.numerics.differences import Objective
from minignn.gradcheck.numerics.verdicts import Status, Verdicts
from minignn.gradcheck.problem import Problem
from minignn.gradcheck.report import Mistake
from minignn.gradcheck.tracing.values import is_array, is_real

_OPERANDS = 8  # that are altered one at a time


def name_mistake(name: str, f: Objective, entry: int, rng: np.random.Generator) -> Mistake:
    """The first explanation that fits, from the most specific evidence to the least."""
    inquiry = _Inquiry(name, f, entry, rng)
    return next(filter(None, inquiry.explanations()), None) or inquiry.one_slope()


class _Inquiry:
    """Into the array `name`, whose gradient is wrong at this entry of f's x."""

    def __init__(self, name: str, f: Objective, entry: int, rng: np.random.Generator) -> None:
        self.name, self.rng, self.problem = name, rng, f.problem.only(name)
        self.entry = entry - f.problem.spans[name].start
        self.u = f.U[0]
        self.floats = {k: A for k, A in self.problem.operands().items() if is_real(A)}
        line = f.line(np.array([entry]), rng)
        shows_at = 10.0**line.finding.k * abs(line.v[0])
        self.step = max(1e3 * shows_at, 1e-6 * f.problem.magnitudes[entry])
        self.step = min(self.step, max(shows_at, 1e-4 * f.scale[entry]))

    @cached_property
    def J(self) -> jacobian.Jacobian:
        return jacobian.sample(self.problem, self.entry, self.step, self.rng)

    @property
    def _is_entrywise(self) -> bool:
        """Whether each output depends on at most one entry, by either account."""
        return bool(np.count_nonzero(self.J.both | self.J.differ, axis=1).max() <= 1)

    def explanations(self) -> Iterator[Mistake | None]:
        yield self._no_gradient() or self._misused_upstream()
        J = self.J
        extra, missing, ratios = J.extra.any(), J.missing.any(), J.ratios
        usual = float(np.sort(ratios)[len(ratios) // 2]) if ratios.size else 1.0
        alike = np.isclose(ratios, usual, rtol=1e-3, atol=0).sum()
        if alike and alike == np.count_nonzero(J.both | J.differ):
            yield self._factor(usual)
        yield self._transposed() or self._swapped() or self._mixed_axes()

        if extra and not missing and not ratios.size:
            yield Mistake(
                "mask", "A forgotten mask: gradient flows where the output does not change."
            )
        if missing and not extra and not ratios.size:
            yield Mistake(
                "term", "A missing term: some ways in which the input acts get no gradient."
            )
        if extra and missing and not ratios.size and self._is_entrywise:
            yield Mistake("mask", "A wrong mask: backward does not use the forward pass's own.")
        yield self._unmasked()

        if not extra and ratios.size > J.missing.sum() + 1:
            if alike > 0.75 * ratios.size and self._persists(usual):
                yield explain_factor(usual, "One term", self.problem, self._ratios_of)
            if np.allclose(ratios, ratios.round(), rtol=1e-4) and ratios.min() > 1:
                yield Mistake("mean", "A sum for a mean: entries are too large by whole numbers.")

        yield self._term_of_another_argument()
        if self._is_entrywise and not missing:
            return  # entry by entry, a wrong formula and an incomplete one look alike
        if (missing and not extra) or (J.differ.any() and (J.both & ~J.differ).any()):
            yield Mistake("term", "A missing or wrong term: only part of the gradient is right.")

    def one_slope(self) -> Mistake:
        """With no explanation to give, give one derivative to work out with a pencil."""
        J, hint = self.J, "The evidence fits no common mistake; derive this one again."
        if J.differ.any():
            i, j = np.unravel_index(np.abs(J.claimed - J.measured).argmax(), J.claimed.shape)
            entry = self.problem.entry_name(self.name, int(J.entries[j]))
            hint += (
                f" Where {entry} is {self.problem.x[J.entries[j]]:.4g}, it moves an output with "
                f"slope {J.measured[i, j]:.4g}, and backward says {J.claimed[i, j]:.4g}."
            )
        return Mistake("unknown", hint)

    def _is_right(self, problem: Problem) -> bool:
        """Whether the gradient is right, and not merely zero, in an altered problem."""
        try:
            verdicts = Verdicts(problem, self.rng)
        except Exception:  # the function need not accept the altered arguments
            return False
        return not verdicts.wrong and (verdicts.status == Status.RIGHT).any()

    def _ratios_of(self, problem: Problem) -> Dense:
        try:
            return jacobian.sample(problem, self.entry, self.step, self.rng).ratios
        except Exception:
            return np.zeros(0)

    def _no_gradient(self) -> Mistake | None:
        if not self.problem.gradients([self.u, -self.u]).any():
            return Mistake(
                "term", "A missing term: backward gives all zeros, but the input matters."
            )
        return None

    def _misused_upstream(self) -> Mistake | None:
        G, doubled, negated = self.problem.gradients([self.u, 2 * self.u, -self.u])
        if np.array_equal(doubled, G) and np.array_equal(negated, G):
            return Mistake(
                "upstream", "backward ignores its argument: the chain rule multiplies by it."
            )
        if np.abs(doubled - 2 * G).max() > 1e-6 * np.abs(G).max():
            hint = "Doubling backward's argument does not double this gradient, as it must: "
            return Mistake("upstream", hint + "every term has that argument as a factor, once.")
        if np.abs(negated + G).max() > 1e-6 * np.abs(G).max():
            return Mistake(
                "mask", "The mask depends on the upstream gradient; take it from the input."
            )
        return None

    def _factor(self, c: float) -> Mistake | None:
        """With a single slope to go by, any wrong gradient is the right one times something."""
        if self._persists(c) or formula_for(c, self.problem, self._ratios_of):
            return explain_factor(c, "Every entry", self.problem, self._ratios_of)
        if np.count_nonzero(self.J.measured) < 4:
            return None
        hint = f"A missing or extra factor that depends on the input. Here every entry is {c:.6g}"
        return Mistake("factor", f"{hint} times what it should be.")

    def _persists(self, c: float) -> bool:
        """Whether entries are still off by c once the arrays are rescaled.

        On a regular graph, P without the I of P + I looks like a constant factor, until then.
        """
        rescaled = {name: 0.7 * A for name, A in self.floats.items() if A.ndim or name == self.name}
        return has(self._ratios_of(self.problem.with_values(rescaled)), c)

    def _with_returned(self, choose: Callable[[dict[str, Any]], Any]) -> Problem:
        """The problem in which this array's gradient is `choose(all the gradients by name)`."""
        problem = self.problem

        def fn(arguments: dict[str, Any]) -> Any:
            output, backward = problem.with_values(arguments).call()
            return output, lambda upstream: choose(problem.named(call_backward(backward, upstream)))

        return Problem(fn, {self.name: problem.arrays[self.name]}, {}, (self.name,))

    def _swapped(self) -> Mistake | None:
        shape = np.shape(self.problem.arrays[self.name])
        returned = self.problem.returned(self.u)
        others = [
            k for k, G in returned.items() if k != self.name and is_array(G) and G.shape == shape
        ]
        for other in others[-_OPERANDS:]:
            if self._is_right(self._with_returned(itemgetter(other))):
                return Mistake(
                    "order", f"The gradient returned for {other} is this one: swap them."
                )
        return None

    def _transposed(self) -> Mistake | None:
        squares = {
            k: (A + A.T) / 2 for k, A in self.floats.items() if A.shape == A.shape[:1] * 2 != ()
        }
        if self.name in squares and self._is_right(self._with_returned(lambda G: G[self.name].T)):
            return Mistake(
                "transpose", "A missing transpose: this is the true gradient, transposed."
            )
        trials = {name: {name: A} for name, A in list(squares.items())[:_OPERANDS]}
        trials |= {"every square matrix": squares} if len(squares) > 1 else {}
        for name, changes in trials.items():
            if self._is_right(self.problem.with_values(changes)):
                return Mistake(
                    "transpose", f"A missing transpose: right only if {name} is symmetric."
                )
        return None

    def _mixed_axes(self) -> Mistake | None:
        """Whether backward links rows, or columns, that the forward pass keeps apart."""
        A, Z, J = self.problem.arrays[self.name], self.problem.output, self.J
        if not all(isinstance(M, np.ndarray) and M.ndim == 2 for M in (A, Z)):
            return None
        sources, targets = (
            np.unravel_index(J.entries, A.shape),
            np.unravel_index(J.outputs, Z.shape),
        )
        for axis, word in enumerate(("row", "column")):
            apart = targets[axis][:, None] != sources[axis]
            if not J.measured[apart].any() and J.claimed[apart].any():
                hint = (
                    f"A wrong axis or broadcast: each {word} of the output depends on one {word} "
                    f"of {self.name}, but backward mixes the {word}s. "
                    "Check the axis of each sum, and keepdims=True."
                )
                return Mistake("axis", hint)
        return None

    def _unmasked(self) -> Mistake | None:
        problem = self.problem
        if problem.constants.get("rng") and self._is_right(problem.with_values({"rng": None})):
            return Mistake(
                "mask", "A forgotten mask: right only when dropout and sampling are off."
            )
        if self._is_right(problem.with_values({name: abs(A) for name, A in self.floats.items()})):
            return Mistake(
                "mask", "A forgotten or wrong mask: right only if every input is positive."
            )
        return None

    def _term_of_another_argument(self) -> Mistake | None:
        others = [name for name in self.floats if name != self.name][:_OPERANDS]
        trials = {f"{name} is zero": {name: 0 * self.floats[name]} for name in others}
        for name, k in self.problem.constants.items():
            if isinstance(k, Real) and not isinstance(k, bool):
                simplest = 1 if isinstance(k, Integral) else 0.0
                trials[f"{name} is {simplest}"] = {name: simplest}
        for condition, changes in trials.items():
            if self._is_right(self.problem.with_values(changes)):
                return Mistake("term", f"A missing or wrong term: right only when {condition}.")
        return None
