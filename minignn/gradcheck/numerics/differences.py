"""Compare a claimed gradient with centred differences, along one line through x.

With an upstream gradient u, the number f = <u, y> has the gradient G = backward(u). A step t v
to each side of x then gives

    slope error       = (f(x + t v) - f(x - t v)) / 2 - t <G, v>
    second difference = (f(x + t v) + f(x - t v)) / 2 - f(x)

How these grow with t = 10^k says what is there. Rounding does not grow. A wrong gradient makes the
slope error grow as t, and a kink at x makes the second difference grow as t. Curvature, or a kink
some way off, makes them grow faster.
"""

import math
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from minignn.arrays import Dense, Indices
from minignn.gradcheck.numerics.rounding import EPS, POINTS, output_at, roughness, signs
from minignn.gradcheck.problem import Problem

TOLERANCE = 3e-6  # of each entry's own gradient: far above rounding, and far below any real slip
ROUGHLY = 1e-2  # where rounding allows no better, an entry is confirmed to this share of itself
MARGIN = 10  # a difference of this many times the noise may still be rounding
CLEAR = 30  # and one of this many times that margin is not
NEAR = 1e-6  # a step below this share of an entry's scale has hardly left x
FAR = 1e20  # and no step is longer than this many times the scale
FASTER = 40  # a tenfold step multiplies what grows as t by 10, and what grows as t² by 100


class Objective:
    """f for a few upstream gradients U at once, in units of its rounding noise."""

    def __init__(
        self, problem: Problem, U: Dense, noise: Dense, claimed: Dense | None = None
    ) -> None:
        self.problem, self.U, self.x, self.y = problem, U, problem.x, problem.y()
        self.unit = np.hypot.reduce(U * noise, axis=1, initial=1e-300)  # (upstreams,)
        self.claimed = problem.gradients(U) if claimed is None else claimed  # (upstreams, entries)
        self.G = self.claimed / self.unit[:, None]
        self.sensitivity = np.abs(self.G).max(axis=0)
        self.size = np.where(np.isfinite(self.x), np.abs(self.x), 0)
        self.scale = np.maximum(self.size, 1)
        self.rounding: float = MARGIN  # raised if a line finds that the output is quantised

    @cached_property
    def steps(self) -> Dense:
        """The step at which each entry's TOLERANCE would clear the noise; inf if it claims zero."""
        steps = np.maximum(
            MARGIN / TOLERANCE / self.sensitivity, EPS / TOLERANCE * MARGIN * self.size
        )
        return np.where(steps < FAR * self.scale, steps, np.inf)

    def change(self, entries: Indices, step: Dense) -> Dense:
        """How f changes when `step` is added to some entries of x."""
        x = self.x.copy()
        x[entries] += step
        return self.U @ (output_at(self.problem, x) - self.y) / self.unit

    def line(self, entries: Indices, rng: np.random.Generator) -> "Line":
        """A line in a random direction, along which each entry takes its own step."""
        steps = self.steps[entries]
        if np.isinf(steps).any():
            steps = np.full(len(entries), self.problem.magnitudes[entries].max())
        return Line(self, entries, steps * signs(len(entries), rng))


class StepSize(NamedTuple):
    """What one step size shows, for each upstream gradient."""

    slope_error: Dense
    second_difference: Dense


class Finding(NamedTuple):
    outcome: Literal["agrees", "wrong", "kink"]
    k: int  # the step 10^k at which the claim last held, or else at which it is clearly wrong
    doubt: float  # the slope along v differs from the claim by no more than this
    growth: float = 0  # of the slope error at the next step, if that was FASTER than t


def size(values: Dense) -> float:
    largest = float(np.abs(values).max())
    return math.inf if math.isnan(largest) else largest


class Line:
    """The line x + t v, where v moves some `entries` of x, and t = 10^k."""

    def __init__(self, f: Objective, entries: Indices, v: Dense) -> None:
        self.f, self.entries, self.v = f, entries, v
        self.slope = f.G[:, entries] @ v
        self.shares = f.sensitivity[entries] * np.abs(v)  # each entry's part in the slope
        self.least, self.total = float(self.shares.min()), float(np.hypot.reduce(self.shares))
        self.length = float((np.abs(v) / f.scale[entries]).max())
        rounding_of_x = EPS * np.hypot.reduce(f.sensitivity[entries] * f.size[entries])
        self.rounding = f.rounding + 4 * float(rounding_of_x)
        self.disputed = False  # the slope differs far from x, where a kink may be the reason
        self._known: dict[int, StepSize] = {}

    def at(self, k: int) -> StepSize:
        if k not in self._known:
            t = 10.0**k
            right, left = (self.f.change(self.entries, step * self.v) for step in (t, -t))
            self._known[k] = StepSize((right - left) / 2 - t * self.slope, (right + left) / 2)
        return self._known[k]

    def allowed(self, k: int) -> float:
        """Rounding, and the tolerance of the entry that moves f least: no entry hides another."""
        return self.rounding + 10.0**k * (TOLERANCE * self.least + 100 * EPS * self.total)

    def k_for(self, share: float) -> int:
        """The largest k at which no entry moves by more than this share of its scale."""
        return math.floor(math.log10(share / self.length))

    @cached_property
    def finding(self) -> Finding:
        return self._find()

    def _find(self) -> Finding:
        """Find the longest step at which the claim holds, up to one that would confirm it."""
        top = self.k_for(FAR)
        if self.least > 0:
            top = min(top, math.ceil(math.log10(self.rounding / TOLERANCE / self.least) - 0.5))
        k = first = min(top, self.k_for(100 * NEAR)) if self.least > 0 else min(-6, self.k_for(1))
        while not self._holds(k):  # shorten the step by as much as the error is too large
            excess = min(max(map(size, self.at(k))) / self.allowed(k), 1e6)
            k -= max(1, math.ceil(math.log10(excess)))
            if k < first - 30:  # no step is short enough: a jump, or the edge of the domain
                return Finding("kink", k, math.inf)
        for stride in (3, 1) if k == first else (1,):
            while k < top and self._holds(min(k + stride, top)):
                k = min(k + stride, top)
        held = Finding("agrees", k, self.allowed(k) / 10.0**k)
        return held if k == top else self._beyond(held)

    def measured(self) -> Dense:
        """The slope along v for each upstream gradient, as finite differences find it."""
        outcome, k = self.finding.outcome, self.finding.k
        if outcome == "kink":
            return np.full(len(self.slope), np.nan)
        while outcome == "wrong" and size(self.at(k).slope_error) < 1e8 * self.rounding:
            departure = self.at(k + 1).slope_error - 10 * self.at(k).slope_error
            if size(departure) > 10 * self.allowed(k):
                break
            k += 1  # the line is still straight, and a longer step gives more digits, up to eight
        change = self.at(k).slope_error + 10.0**k * self.slope
        return np.where(np.abs(change) > self.rounding, change, 0) / 10.0**k * self.f.unit

    def narrowed(self) -> "Line":
        """Halve a wrong line again and again, following the larger error, down to one entry."""
        k, line = self.finding.k, self
        error = self.at(k).slope_error
        while len(line.entries) > 1:
            half = len(line.entries) // 2
            first = Line(self.f, line.entries[:half], line.v[:half])
            in_first = first.at(k).slope_error
            if size(in_first) >= size(error - in_first):
                line, error = first, in_first
            else:  # errors add up, so the second half's needs no evaluation
                line, error = Line(self.f, line.entries[half:], line.v[half:]), error - in_first
        return line

    def _holds(self, k: int) -> bool:
        """Whether the claim holds at this step, and any second difference is mere curvature."""
        error, second = map(size, self.at(k))
        return error <= self.allowed(k) and (second <= self.allowed(k) or self._is_curved(k))

    def _is_curved(self, k: int) -> bool:
        shorter, longer = (size(self.at(j).second_difference) for j in (k - 1, k))
        return shorter <= longer / FASTER + self.allowed(k - 1)

    def _beyond(self, held: Finding) -> Finding:
        """Lengthen the step from the last one at which the claim held, and see what grows."""
        last = held.k
        for k in range(last + 1, last + 8):
            (error, second), (error_before, _) = map(size, self.at(k)), map(size, self.at(k - 1))
            is_slope = self._grows_as_t("slope_error", last, k)
            # Several kinks can nearly cancel, so look further before calling the slope wrong.
            further = (k, k + 1, k + 3) if is_slope else (k,)
            if any(self._grows_as_t("second_difference", last, j) for j in further):
                return Finding("kink", last, math.inf) if last < self.k_for(NEAR) else held
            if is_slope and self._has_no_other_cause(k):
                if not self._allow_for_quantisation(k):
                    return Finding("wrong", k, error / 10.0**k)
                return self._find()
            if math.isinf(error):
                break
            if (growth := error / max(error_before, self.allowed(k - 1))) > FASTER:
                return held._replace(growth=growth) if k <= last + 2 else held
            if max(error, second) < ROUGHLY * self.least * 10.0**k:  # noisier than was measured
                doubt = (max(error, second) + self.rounding) / 10.0**k
                held = min(held, Finding("agrees", k, doubt), key=lambda one: one.doubt)
        return held

    def _grows_as_t(self, part: str, last: int, k: int) -> bool:
        """Whether `part` is clear of the noise at step k, and in proportion at shorter steps."""
        here = getattr(self.at(k), part)

        def off(j: int) -> float:  # as a share of what step k predicts for step j
            return size(getattr(self.at(j), part) * 10.0 ** (k - j) - here) / size(here)

        if not (CLEAR * self.rounding < size(here) < math.inf and size(here) > self.allowed(k)):
            return False
        # The step below must fit to 5%. Shorter ones, which rounding blurs, need only fit loosely.
        blur = 5 * self.rounding / size(here)
        return off(k - 1) < 0.05 and all(
            off(j) < 0.3 + blur * 10.0 ** (k - j) for j in range(last, k)
        )

    def _has_no_other_cause(self, k: int) -> bool:
        """Whether a slope error that grows as t can be nothing but a wrong slope at x."""
        (error, second), shorter = self.at(k), self.at(k - 1)
        limit = 0.02  # a kink would give a second difference about as large as the error
        if k > self.k_for(1):
            # So far out, even a gradient that is zero but for rounding makes an error. A true
            # slope shows itself by being the same to four digits.
            limit, change = 1e-4, error + 10.0**k * self.slope
            if size(error - 10 * shorter.slope_error) >= limit * min(size(change), size(error)):
                return False
            # Curvature grows as t². What is left grows as t: a kink that the rounding hid.
            kinked = size(100 * shorter.second_difference - second) / 9
            if kinked > 0.1 * size(error) + 12 * self.allowed(k - 1):
                self.disputed = True
                return False
        return size(second) <= limit * size(error) + self.allowed(k) or self._is_curved(k)

    def _allow_for_quantisation(self, k: int) -> bool:
        """Treat a quantised output's step as noise. Returns whether it is quantised.

        Within one such step, any claim looks wrong. Over many, the right one holds, and the output
        is rough. (Past a small flat region a wrong claim may hold too, but smoothly.)
        """
        for j in range(k + 2, self.k_for(1e-2) + 1, 2):
            error = size(self.at(j).slope_error)
            if_wrong = size(self.at(k).slope_error) * 10.0 ** (j - k)
            if error < if_wrong / 5:
                values = [self.f.change(self.entries, t * 10.0**j * self.v) for t in POINTS]
                quantum = size(roughness(np.array(values)))
                if not max(error / 20, self.rounding) < quantum < math.inf:
                    return False
                self.rounding = self.f.rounding = MARGIN * min(quantum, if_wrong / 5)
                return True
        return False
