"""Measure how much of each output is rounding error."""

import math

import numpy as np

from minignn.arrays import Dense
from minignn.gradcheck.problem import Problem

EPS = float(np.finfo(np.float64).eps)
POINTS = 6  # on a line, for one measurement of roughness


def signs(size: int, rng: np.random.Generator) -> Dense:
    """Random numbers between 1 and 2 in size, so that errors neither vanish nor cancel."""
    draws = rng.uniform(-1, 1, size)
    return draws + np.copysign(1, draws)


def output_at(problem: Problem, x: Dense) -> Dense:
    """y at x, or NaN if a step has left the inputs that the function accepts."""
    try:
        return problem.y(x)
    except MemoryError:
        raise
    except Exception:
        return np.full(problem.masked.shape, np.nan)


def roughness(values: Dense) -> Dense:
    """The rounding error in each column, whose rows were computed at evenly spaced points.

    Third differences remove a smooth curve, and multiply independent errors by √20.
    """
    return np.abs(np.diff(values, 3, axis=0)).max(axis=0) / math.sqrt(20)


def noise_of(problem: Problem, rng: np.random.Generator) -> Dense:
    """The size of the rounding error in each output.

    ε |y| is only its floor: y may be a small difference of large numbers, or have been float32
    on the way. So jiggle x in its last digits, and see how roughly each output follows.
    """
    x, y = problem.x, problem.y()
    finite = np.where(np.isfinite(x), x, 0)
    noise, unmoved = np.zeros_like(y), np.ones(y.shape, bool)
    for share in (1e-12, 1e-6):  # the second moves a float32
        step = share * finite * signs(x.size, rng)
        ahead = np.array([output_at(problem, x + i * step) for i in range(1, POINTS + 1)])
        behind = output_at(problem, x - step)
        # An output that moves on one side only has met a kink, which is not noise.
        moves = unmoved & (ahead[0] != y) & (behind != y) & np.isfinite(ahead).all(axis=0)
        passed_on = EPS * np.abs(ahead[0] - y) / share  # from the rounding of x itself
        noise[moves] = np.maximum(roughness(ahead), passed_on)[moves]
        unmoved &= ~moves
        if not unmoved.any():
            break

    # An output that never moved may be shut off, or a tiny part of something of ordinary size.
    ordinary = min(1.0, max(np.abs(y).max(initial=0), np.abs(finite).max(initial=0))) or 1.0
    measured = ~unmoved & (y != 0)
    precision = (
        max(EPS, np.median(noise[measured] / np.abs(y[measured]))) if measured.any() else EPS
    )
    noise[unmoved] = np.maximum(EPS * ordinary, min(precision, 1e-7) * np.abs(y[unmoved]))
    return np.maximum(noise, np.maximum(EPS * np.abs(y), np.finfo(np.float64).tiny))
