"""Name the mistake that a wrong gradient fits.

There are two kinds of evidence. One is the Jacobian, as claimed and as measured. The other is an
experiment: does the gradient come right on a symmetric operator, or with nothing masked?
"""

import math
from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np

from minignn.arrays import Dense
from minignn.gradcheck.differences import EPS, Prober
from minignn.gradcheck.problem import Problem
from minignn.gradcheck.report import Mistake

_SAMPLE = 80  # the Jacobian is examined on up to this many inputs and outputs


def name_mistake(prober: Prober, rng: np.random.Generator) -> Mistake:
    """The first explanation that fits, from the most specific evidence to the least."""
    unknown = Mistake("unknown", "The evidence fits no common mistake; derive this one again.")
    return next(filter(None, _explanations(prober, rng)), unknown)


def _explanations(prober: Prober, rng: np.random.Generator) -> Iterator[Mistake | None]:
    problem, i = prober.problem, prober.i
    if not np.isfinite(prober.G).all():
        yield Mistake("not finite", "backward returned NaN or infinity.")
    if not prober.G.any():
        yield Mistake("term", "A missing term: backward gives all zeros, but the input matters.")
    yield _misused_upstream(prober)
    yield _one_factor_throughout(prober, rng)

    claimed, measured = _jacobians(prober, rng)
    differ = ~np.isclose(claimed, measured, rtol=1e-3, atol=0)
    extra, missing = (measured == 0) & differ, (claimed == 0) & differ
    both = (claimed != 0) & (measured != 0)
    ratios = claimed[both] / measured[both]

    yield _transposed(prober, rng)
    for name, G in zip(problem.names, problem.gradients(prober.upstream), strict=True):
        if name != problem.names[i] and _is_right(problem, prober, rng, G):
            yield Mistake("order", f"The gradient returned for {name} is this one: swap them.")

    if extra.any() and not missing.any():
        yield Mistake("mask", "A forgotten mask: gradient flows where the output does not change.")
    if missing.any() and not extra.any() and not differ[both].any():
        yield Mistake("term", "A missing term: some ways in which the input acts get no gradient.")
    yield _unmasked(prober, rng)

    wrong = ratios[differ[both]]
    if not extra.any() and wrong.size > missing.sum() + 1:
        usual = float(np.sort(wrong)[len(wrong) // 2])
        if np.isclose(wrong, usual, rtol=1e-3).mean() > 0.75 and _persists(usual, prober, rng):
            yield _factor(usual, prober, "One term")
        if np.allclose(wrong, wrong.round(), rtol=1e-4) and wrong.min() > 1:
            yield Mistake("mean", "A sum for a mean: entries are too large by whole numbers.")

    yield _term_of_another_argument(prober, rng)
    if np.count_nonzero(measured, axis=1).max() <= 1 and not missing.any():
        return  # entry by entry, a wrong formula and an incomplete one look alike
    if missing.any() and not extra.any() or differ.any() and (both & ~differ).any():
        yield Mistake(
            "term", "A missing term: part of the gradient is right, and part falls short."
        )
    # A term left out is unrelated to the rest, so the truth regresses on the claim with slope 1.
    if np.vdot(measured, measured) > np.vdot(claimed, claimed) > 0:  # noqa: SIM102
        if abs(np.vdot(measured, claimed) / np.vdot(claimed, claimed) - 1) < 0.25:
            yield Mistake("term", "Probably a missing term: what is there fits, but there is more.")


def _jacobians(prober: Prober, rng: np.random.Generator) -> tuple[Dense, Dense]:
    """d output / d array, (outputs, entries), by `backward` and by centred differences."""
    size, h = prober.upstream.size, 1e-6 * prober.scale
    entries = rng.permutation(prober.x.size)[:_SAMPLE]
    # Of many outputs, take those that respond most to these entries, and a random sample.
    v = np.sum([prober.unit(entry) * rng.uniform(1, 2) for entry in entries], axis=0)
    responsive = np.argsort(-np.abs(prober.change(h * v)).ravel())[: _SAMPLE // 2]
    outputs = np.union1d(responsive, rng.permutation(size)[:_SAMPLE])
    units = (np.eye(1, size, output).reshape(prober.upstream.shape) for output in outputs)
    claimed = np.array([prober.problem.gradients(U)[prober.i].flat[entries] for U in units])
    right, left = (
        np.array([prober.change(s * prober.unit(e)).flat[outputs] / s for e in entries]).T
        for s in (h, -h)
    )
    measured = (right + left) / 2
    noise = 1e4 * EPS * np.abs(prober.output).max() / h
    # Kinks and entries near the noise are no evidence either way.
    unclear = np.abs(right - left) > 1e-2 * np.abs(measured) + noise
    unclear |= np.maximum(np.abs(claimed), np.abs(measured)) < noise
    floor = noise / 1e3
    return tuple(np.where(unclear | (np.abs(J) < floor), 0, J) for J in (claimed, measured))  # type: ignore[return-value]


def _is_right(problem: Problem, prober: Prober, rng: np.random.Generator, G: Any = ...) -> bool:
    """Whether G, or else backward's answer, is right for `problem` and not merely zero."""
    try:
        G = problem.gradients(prober.upstream)[prober.i] if G is ... else G
        if G is None or G.shape != prober.x.shape:
            return False
        trial = Prober(problem, prober.i, prober.upstream, G)
        probes = [trial.along(rng.standard_normal(G.shape)) for _ in range(2)]
    except Exception:  # the function need not accept the altered arguments
        return False
    return all(probe.outcome == "right" and probe.measured != 0 for probe in probes)


def _misused_upstream(prober: Prober) -> Mistake | None:
    doubled, negated = (prober.problem.gradients(c * prober.upstream)[prober.i] for c in (2, -1))
    if np.array_equal(doubled, prober.G):
        return Mistake(
            "upstream", "backward ignores its argument: the chain rule multiplies by it."
        )
    if np.allclose(doubled, 2 * prober.G, atol=0) and not np.allclose(negated, -prober.G, atol=0):
        return Mistake("mask", "The mask depends on the upstream gradient; take it from the input.")
    return None


def _one_factor_throughout(prober: Prober, rng: np.random.Generator) -> Mistake | None:
    """Whether claim / truth is the same for any upstream gradient and direction."""
    problem, i, ratios = prober.problem, prober.i, []
    for _ in range(4):
        U = np.asarray(rng.standard_normal(prober.upstream.shape))
        trial = Prober(problem, i, U, problem.gradients(U)[i].reshape(prober.x.shape))
        probe = trial.along(np.asarray(rng.standard_normal(prober.x.shape)))
        if probe.outcome != "wrong" or probe.measured == 0:
            return None
        ratios.append(probe.claimed / probe.measured)
    c = float(np.median(ratios))
    return _factor(c, prober, "Every entry") if np.allclose(ratios, c, 1e-3, 0) else None


def _persists(c: float, prober: Prober, rng: np.random.Generator) -> bool:
    """Whether entries are still off by c once the constant arrays are rescaled.

    On a regular graph, P without the I of P + I looks like a constant factor, but this moves it.
    """
    problem = prober.problem
    arrays = {k: A for k, A in problem.operands().items() if k in problem.constants}
    problem = problem.with_operands({k: 0.7 * A for k, A in arrays.items() if A.dtype.kind == "f"})
    claimed, measured = _jacobians(Prober(problem, prober.i, prober.upstream, prober.G), rng)
    return bool(np.isclose(claimed / measured, c, rtol=1e-3).any())


def _factor(c: float, prober: Prober, what: str) -> Mistake:
    """Explain a claim that is c times the truth."""
    if math.isclose(c, -1, rel_tol=1e-4):
        return Mistake("sign", f"A flipped sign. {what} is the negative of the true gradient's.")
    found = f"{what} is {c:.6g} times what it should be"
    constants = prober.problem.constants
    for name, k in constants.items():
        if isinstance(k, float) and k not in (0, 1):
            for text, value in {name: k, f"(1 - {name})": 1 - k}.items():
                for relation, match in {text: value, f"1 / {text}": 1 / value}.items():
                    if math.isclose(c, match, rel_tol=1e-4):
                        return Mistake(
                            "factor", f"A constant factor. {found}, which is {relation}."
                        )
    arrays = [*prober.problem.operands().values(), prober.output]
    counts = {count for A in arrays for count in (*A.shape, A.size)}
    counts |= {int(A.sum()) for A in arrays if A.dtype == bool}
    counts |= {a * b for A in arrays if A.ndim == 1 for a in A.shape for b in prober.x.shape[1:]}
    counts |= {int(k) + j for k in constants.values() if isinstance(k, Integral) for j in (0, 1)}
    for count in counts - {0, 1, 2}:  # a factor of 2 more often comes from a square
        if math.isclose(c, count, rel_tol=1e-4):
            return Mistake("mean", f"A sum for a mean. {found}: divide by the count, {count}.")
        if math.isclose(c, 1 / count, rel_tol=1e-4):
            return Mistake("mean", f"A mean for a sum. {found}: do not divide by {count}.")
    return Mistake("factor", f"A constant factor. {found}.")


def _transposed(prober: Prober, rng: np.random.Generator) -> Mistake | None:
    problem = prober.problem
    if prober.G.ndim == 2 and _is_right(problem, prober, rng, prober.G.T):
        return Mistake("transpose", "A missing transpose: this is the true gradient, transposed.")
    squares = {
        name: (A + A.T) / 2
        for name, A in problem.operands().items()
        if A.ndim == 2 and A.shape[0] == A.shape[1] and A.dtype.kind == "f"
    }
    singly = [{name: A} for name, A in list(squares.items())[::-1][:8]]
    for changes in [*singly, squares] if squares else []:
        if _is_right(problem.with_operands(changes), prober, rng):
            name = next(iter(changes)) if len(changes) == 1 else "every square matrix"
            return Mistake("transpose", f"A missing transpose: right only if {name} is symmetric.")
    return None


def _unmasked(prober: Prober, rng: np.random.Generator) -> Mistake | None:
    problem = prober.problem
    if "rng" in problem.constants and _is_right(problem.with_constants(rng=None), prober, rng):
        return Mistake("mask", "A forgotten mask: right only when dropout and sampling are off.")
    floats = {name: A for name, A in problem.operands().items() if A.dtype.kind == "f"}
    if _is_right(problem.with_operands({name: abs(A) for name, A in floats.items()}), prober, rng):
        return Mistake("mask", "A forgotten or wrong mask: right only if every input is positive.")
    return None


def _term_of_another_argument(prober: Prober, rng: np.random.Generator) -> Mistake | None:
    problem = prober.problem
    trials = {
        f"{name} is zero": problem.with_operands({name: 0 * A})
        for name, A in list(problem.operands().items())[:8]
        if A.dtype.kind == "f" and name != problem.names[prober.i]
    }
    for name, k in problem.constants.items():
        if isinstance(k, Real):
            simplest = 1 if isinstance(k, Integral) else 0.0
            trials[f"{name} is {simplest}"] = problem.with_constants(**{name: simplest})
    for condition, trial in trials.items():
        if _is_right(trial, prober, rng):
            hint = f"A missing term: right only when {condition}. A value used twice gets a sum."
            return Mistake("term", hint)
    return None
