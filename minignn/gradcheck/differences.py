"""Compare a claimed derivative with centred differences.

With a random upstream gradient U, the scalar f = <U, output> has the gradient backward(U). Along a
direction v its slope is both <backward(U), v> and, nearly, (f(x + h v) - f(x - h v)) / 2h.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from minignn.arrays import Dense
from minignn.gradcheck.problem import Problem

TOLERANCE = 1e-5  # relative
STEPS = (1e-6, 1e-7, 1e-8, 1e-5, 1e-4, 1e-3, 1e-2)  # tried in turn, times the array's typical size
SMALL = 64  # arrays of up to this many entries are checked entry by entry
DIRECTIONS = 3  # and larger ones along this many random directions
EPS = float(np.finfo(np.float64).eps)

Outcome = Literal["right", "wrong", "kink", "too small"]


class Slope(NamedTuple):
    value: float  # the centred difference
    bend: float  # |slope to the right - slope to the left|: about h f'', unless there is a kink
    noise: float  # how much of either could be rounding error


class Probe(NamedTuple):
    outcome: Outcome
    claimed: float
    measured: float
    entry: int | None = None  # None for a random direction


def judge(claimed: float, slope_at: Callable[[float], Slope]) -> tuple[Outcome, float]:
    """The outcome for one claimed slope, and the measured slope. Rounding is never an alarm."""
    slopes: dict[float, Slope] = {}
    for h in STEPS:
        s = slopes[h] = slope_at(h)
        size = max(abs(claimed), abs(s.value))
        allowed = TOLERANCE * size + s.noise
        if s.noise < 1e-3 * size and abs(claimed - s.value) <= allowed and s.bend <= 10 * allowed:
            return "right", s.value
        if len(slopes) == 1 and size == s.bend == 0 and slope_at(1e-3).value == 0:
            return "right", 0.0

    # A curve straightens out as the step shrinks. A kink does not.
    near, nearer = slopes[1e-6], slopes[1e-7]
    if nearer.bend > 10 * nearer.noise and nearer.bend > 0.5 * near.bend:
        return "kink", near.value
    if not np.isfinite(claimed):
        return "wrong", near.value

    # Wrong means that two steps agree with each other far better than with the claim.
    for h, larger in pairwise(sorted(slopes)):
        s = slopes[h]
        doubt = abs(s.value - slopes[larger].value) + s.noise + s.bend
        error = abs(claimed - s.value)
        rounded_away = s.value == 0 and abs(claimed) * h < EPS
        if error > 10 * doubt + TOLERANCE * abs(claimed) and not rounded_away:
            return "wrong", (near if near.noise < 1e-6 * error else slopes[larger]).value
        if error <= s.noise < 1e-3 * abs(slopes[larger].value):
            break  # the claim holds here, and the larger step has crossed into other ground
    if claimed == near.value == 0:
        return "right", 0.0
    return ("kink" if near.bend > 100 * near.noise + 1e-4 else "too small"), near.value


class Prober:
    """Probes the claimed gradient G of one of a problem's arrays."""

    def __init__(self, problem: Problem, i: int, upstream: Dense, G: Dense) -> None:
        self.problem, self.i, self.upstream, self.G = problem, i, upstream, G
        self.x, self.output = problem.arrays[i], problem.output()
        self.scale = float(np.abs(self.x).mean()) if self.x.any() else 1.0
        self.rounding = 8 * EPS * float(np.linalg.norm((upstream * self.output).ravel()))

    def change(self, v: Dense) -> Dense:
        """How the output changes when v is added to the array."""
        return self.problem.with_array(self.i, np.asarray(self.x + v)).output() - self.output

    def along(self, v: Dense, entry: int | None = None) -> Probe:
        def slope_at(step: float) -> Slope:
            h = step * self.scale
            right = float(np.vdot(self.upstream, self.change(h * v))) / h
            left = float(np.vdot(self.upstream, self.change(-h * v))) / -h
            return Slope((right + left) / 2, abs(right - left), self.rounding / h)

        claimed = float(np.vdot(self.G[v != 0], v[v != 0]))
        outcome, measured = judge(claimed, slope_at)
        return Probe(outcome, claimed, measured, entry)

    def unit(self, entry: int) -> Dense:
        return np.eye(1, self.x.size, entry).reshape(self.x.shape)

    def at(self, entry: int) -> Probe:
        return self.along(self.unit(entry), entry)

    def survey(self, rng: np.random.Generator) -> list[Probe]:
        """Every entry of a small array, or random directions through a large one."""
        size = self.x.size
        if size <= SMALL:
            return [self.at(entry) for entry in range(size)]
        shape = (DIRECTIONS, *self.x.shape)
        directions = rng.uniform(0.5, 1.5, shape) * rng.choice([-1, 1], shape)
        probes = [self.along(v) for v in directions]
        outcomes = {probe.outcome for probe in probes}
        if "wrong" in outcomes:
            return [*probes, self.at(self._worst_entry(directions[0]))]
        if "right" not in outcomes and "kink" in outcomes:  # one kink spoils a whole direction
            return [self.at(int(entry)) for entry in rng.choice(size, SMALL, replace=False)]
        return probes

    def _worst_entry(self, v: Dense) -> int:
        """Halve the direction again and again, and follow the larger error."""

        def error(entries: Dense) -> float:
            part = np.zeros(v.size)
            part[entries] = v.flat[entries]
            probe = self.along(part.reshape(v.shape))
            return error_of(probe) if probe.outcome == "wrong" else 0.0

        entries = np.arange(v.size)
        while len(entries) > 1:
            entries = max(np.array_split(entries, 2), key=error)
        return int(entries[0])


def error_of(probe: Probe) -> float:
    return float(np.nan_to_num(abs(probe.claimed - probe.measured), nan=np.inf))
