"""Reach a verdict on every entry of x, with far fewer evaluations than there are entries.

Each entry gets a step of its own, chosen so that all of them move the output equally. Then one
line tests many entries at once, since an error in any of them would stand out from the noise.
Only a line that finds trouble is split.
"""

from collections import deque
from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from minignn.arrays import Dense, Indices
from minignn.gradcheck.differences import MARGIN, NEAR, TOLERANCE, Line, Ruler
from minignn.gradcheck.problem import Problem
from minignn.gradcheck.rounding import noise_of, signs

UPSTREAMS = 3
SPLITS = 64  # that a sweep may spend on lines that are merely unclear
ROUGHLY = 1e-2  # where rounding allows no better, an entry is confirmed to this share of itself
NEGLIGIBLE = 1e-6  # a gradient is confirmed as zero if a slope of this size would have shown


class Status(IntEnum):
    """What is known of an entry. More evidence only ever raises it."""

    TOO_SMALL = 0
    KINK = 1
    BRACKETED = 2  # on a kink that moves only a part of its gradient, and right on both sides
    ZERO = 3
    RIGHT = 4


class Survey:
    """`status` has an item for each entry of x. `wrong` has, for each wrong array, a proof."""

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.problem, self.rng = problem, rng
        self.status = np.zeros(problem.x.size, np.int8)
        self.wrong: dict[str, Line] = {}
        sizes = [span.stop - span.start for span in problem.spans.values()]
        self._array_of = np.repeat(np.arange(len(sizes)), sizes)

        self.noise = noise_of(problem, rng)
        U = upstreams(self.noise.size, rng)
        self._examine(Ruler(problem, U, self.noise), trust_zeros=True)
        if self.noise.max() > 1e3 * self.noise.min():
            # Large outputs drown the small ones. Look again, with each weighed by its own noise.
            weights = np.minimum(np.median(self.noise) / self.noise, 1e9)
            self._examine(Ruler(problem, U * weights, self.noise), trust_zeros=False)

    def _examine(self, ruler: Ruler, *, trust_zeros: bool) -> None:
        everything = np.arange(ruler.x.size)
        for line in self._sweep(ruler, everything):
            if line.finding.outcome == "kink":
                break
            self._note(line, trust_zeros)
        else:
            return
        on_kinks = self._step_around_kinks(ruler)
        for line in self._sweep(ruler, everything[~on_kinks]):
            if line.finding.outcome != "kink" or len(line.entries) == 1:
                self._note(line, trust_zeros)

    def _sweep(self, ruler: Ruler, entries: Indices) -> Iterator[Line]:
        """Lines through these entries, and through the parts of those that need a closer look."""
        waiting, splits = deque(self._groups(ruler, entries)), 0
        while waiting:
            group = waiting.popleft()
            arrays = self._array_of[group]
            name = self.problem.checked[arrays[0]]
            in_one_array = arrays[0] == arrays[-1]
            if in_one_array and name in self.wrong:
                continue
            line = line_through(ruler, group, self.rng)
            outcome, rung, doubt, _ = line.finding
            if outcome == "wrong":
                # Small errors add up, so be sure that at least one entry is beyond its tolerance.
                if in_one_array and doubt > TOLERANCE * line.shares.sum():
                    self.wrong[name] = line
                    continue
            else:
                yield line
                unclear = outcome == "kink" or self._was_cut_short(line, in_one_array)
                if not unclear or splits >= SPLITS:
                    continue
                splits += 1
            if not in_one_array and (outcome == "wrong" or rung >= line.rung_for(NEAR)):
                waiting += np.split(group, np.flatnonzero(np.diff(arrays)) + 1)
            elif len(group) > 1:
                waiting += np.array_split(group, 2)

    def _groups(self, ruler: Ruler, entries: Indices) -> list[Indices]:
        """Entries that can share a line: those whose steps are alike, to a factor of 1,000."""
        steps = ruler.steps[entries]
        claims = np.isfinite(steps)
        keys = np.ceil(np.log10(np.maximum(steps / ruler.scale[entries], NEAR) / NEAR) / 3)
        # The entries that claim zero go by their own size. An array that is all zeros goes apart,
        # where another array's shut ReLUs cannot cut its line short.
        idle = entries[~claims]
        busy_arrays = np.unique(self._array_of[np.isfinite(ruler.steps)])
        apart = ~np.isin(self._array_of[idle], busy_arrays)
        keys[~claims] = 1000 * (1 + apart) + np.round(np.log10(ruler.magnitude[idle]) / 6)
        return [entries[keys == key] for key in np.unique(keys)]

    def _was_cut_short(self, line: Line, in_one_array: bool) -> bool:
        """Whether one entry's nearby kink or curve may have kept the others from a fair test."""
        _, rung, doubt, _ = line.finding
        if line.least == 0:
            return 10.0**rung < NEAR
        if doubt <= 20 * TOLERANCE * line.least:
            return False
        settled = self.status[line.entries].min() > Status.TOO_SMALL
        return rung < line.rung_for(NEAR) or not (in_one_array or settled)

    def _note(self, line: Line, trust_zeros: bool) -> None:
        ruler, entries = line.ruler, line.entries
        outcome, rung, doubt, curves_away = line.finding
        status = np.full(len(entries), Status.KINK if outcome == "kink" else Status.TOO_SMALL)
        if trust_zeros and outcome == "agrees":
            # A gradient that is tiny beside the others, or that moves nothing until the line
            # curves, is zero for every purpose. One that is merely drowned by a huge output is not.
            steps, scale = 10.0**rung * np.abs(line.v), ruler.scale[entries]
            unseen = 10.0**rung * doubt * ruler.unit.max()  # a change in f that could be missed
            visible = unseen / np.minimum(steps, 1e4 * scale)
            is_flat = curves_away | (steps >= 0.1 * scale)
            largest = min(1.0, np.abs(ruler.claimed).max()) or 1.0
            status[visible <= NEGLIGIBLE * np.where(is_flat, 1, largest)] = Status.ZERO
        status[doubt <= ROUGHLY * line.shares] = Status.RIGHT
        self.status[entries] = np.maximum(self.status[entries], status)

    def _step_around_kinks(self, ruler: Ruler) -> Dense:
        """Check every entry a little way to each side of x, and say which lie on kinks at x."""
        shift = ruler.magnitude * signs(ruler.x.size, self.rng)
        sides = [_beside(ruler, side * 1e-3 * shift) for side in (1, -1)]
        right_on_both_sides = np.full(ruler.x.size, all(sides))
        for nearby in filter(None, sides):
            right = np.zeros(ruler.x.size, bool)
            for line in self._sweep(
                Ruler(nearby, ruler.U, noise_of(nearby, self.rng)), np.arange(ruler.x.size)
            ):
                right[line.entries] |= line.finding.doubt <= ROUGHLY * line.shares
            right_on_both_sides &= right

        # At a kink the gradient jumps, and the jump does not shrink as the two sides close in.
        (far_left, far_right), (left, right) = (
            [_gradients_at(ruler, side * share * shift) for side in (1, -1)]
            for share in (1e-8, 1e-10)
        )
        jump = _largest(right - left)
        on_kinks = jump > np.maximum(
            0.5 * _largest(far_right - far_left), TOLERANCE * ruler.sensitivity
        )
        on_kinks &= jump * NEAR * ruler.scale > MARGIN
        lesser = np.minimum(_largest(left), _largest(right))
        bracketed = right_on_both_sides & (np.maximum(jump, _largest(ruler.G - left)) < lesser)
        status = np.where(bracketed, Status.BRACKETED, Status.KINK)
        self.status[on_kinks] = np.maximum(self.status, status)[on_kinks]
        return on_kinks


def upstreams(outputs: int, rng: np.random.Generator) -> Dense:
    """Random upstream gradients. With all ones, a softmax that returned zeros would pass."""
    U = rng.standard_normal((UPSTREAMS, outputs))
    U[1] = -np.copysign(U[1], U[0])  # so that each output is tried with both signs
    return U


def line_through(ruler: Ruler, entries: Indices, rng: np.random.Generator) -> Line:
    """A line in a random direction, along which each entry takes its own step."""
    steps = ruler.steps[entries]
    if np.isinf(steps).any():
        steps = np.full(len(entries), ruler.magnitude[entries].max())
    return Line(ruler, entries, steps * signs(len(entries), rng))


def _beside(ruler: Ruler, shift: Dense) -> Problem | None:
    """The problem at x + shift, if the function and its gradient exist there."""
    nearby = ruler.problem.at(ruler.x + shift)
    exists = np.isfinite(_gradients_at(ruler, shift)).all() and np.isfinite(nearby.y()).all()
    return nearby if exists else None


def _gradients_at(ruler: Ruler, shift: Dense) -> Dense:
    try:
        return ruler.problem.at(ruler.x + shift).gradients(ruler.U) / ruler.unit[:, None]
    except MemoryError:
        raise
    except Exception:  # the shift has left the inputs that the function accepts
        return np.full(ruler.G.shape, np.nan)


def _largest(G: Dense) -> Dense:
    return np.abs(G).max(axis=0)
