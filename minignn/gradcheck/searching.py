"""The search for an input on which a gradient is wrong.

A slip can hide at one input: P for P.T on an undirected graph, a forgotten gain that is still 1.
So one typical input gets the full check, and many others get one centred difference each, which is
far cheaper. Wherever that disagrees with `backward`, the full check decides.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from minignn.arrays import Backward, Sparse
from minignn.gradcheck.centred import centred_difference
from minignn.gradcheck.check import name_of, problem_for
from minignn.gradcheck.contract import gradient_fault, interrupted
from minignn.gradcheck.conventions import is_dense
from minignn.gradcheck.hints.culprit import report_with_culprits
from minignn.gradcheck.inputs import Case, cases, typical_case
from minignn.gradcheck.numerics.judgement import Judgement
from minignn.gradcheck.numerics.rounding import EPS, output_at, signs
from minignn.gradcheck.printing import listed
from minignn.gradcheck.problem import Problem
from minignn.gradcheck.report import Report
from minignn.gradcheck.tracing.values import copy_of, is_real
from minignn.graph import is_symmetric

AGREEMENT = 1e-6  # of the whole slope; a centred difference is good to about 1e-9 of it
STEPS = (1e-6, 3e-8, 1e-9)  # as shares of each entry; a shorter one is for a kink within a longer
ROUNDED_ZERO = 1e-13  # a gradient this far below the largest is zero but for rounding
_LARGER = "The hints come from a larger input, on which mistakes are easier to tell apart."


@dataclass(frozen=True, eq=False)
class Point:
    """One input of a search, with the `arguments` to show if it fails."""

    case: Case
    problem: Problem
    arguments: dict[str, Any]
    graph: Sparse | None
    sparse: str = ""  # the argument that was made sparse


def search(
    fn: Callable[..., tuple[Any, Backward]],
    inputs: Callable[[Case], tuple[dict[str, Any], dict[str, Any]]],
    *,
    data: Sequence[str] = (),
    seed: int = 0,
) -> Report:
    """Check `fn` on every case, and report the smallest failure.

    `inputs(case)` returns two dicts: the arrays, in the order of fn's arguments, and the constants.
    `data` is as for `check_gradients`.
    """

    def point(case: Case) -> Point:
        return point_for(case, problem_for(fn, *inputs(case), data=data, seed=case.seed))

    searcher = Searcher(name_of(fn), lambda seed: point(typical_case(seed)), seed)
    return searcher.report(filter(searcher.fails, with_sparse_features(map(point, cases(seed)))))


def point_for(case: Case, problem: Problem) -> Point:
    arguments = copy_of(problem.inputs | problem.constants)
    has_graph = any(sp.issparse(A) and A.shape == (case.n, case.n) for A in arguments.values())
    return Point(case.fresh(), problem, arguments, case.graph if has_graph else None)


def with_sparse_features(points: Iterable[Point]) -> Iterator[Point]:
    """Each point, and every fourth again with sparse features, as Cora's are.

    The features are a matrix with a row for each node, which is data or is a constant named X.
    """
    for i, point in enumerate(points):
        problem = point.problem
        yield point
        for name, X in problem.operands().items() if i % 4 == 0 else ():
            is_data = name not in problem.needed if name in problem.inputs else name == "X"
            if is_data and is_dense(X) and X.ndim == 2 and len(X) == point.case.n:
                changes = {name: sp.csr_array(X * (np.random.default_rng(i).random(X.shape) < 0.7))}
                arguments = point.arguments | copy_of(changes)
                yield Point(point.case, problem.with_values(changes), arguments, point.graph, name)


class Searcher:
    """Judges inputs one at a time, and keeps count of what it has tried."""

    def __init__(self, subject: str, typical: Callable[[int], Point], seed: int) -> None:
        """`typical(seed)` makes an ordinary input, on which the function must work."""
        self.subject, self.typical = subject, typical(seed)
        self.similar = map(typical, range(seed + 1, seed + 4))
        self.rng, self.seed = np.random.default_rng([seed, 4]), seed
        self.judged = {self.typical: Judgement(self.typical.problem, seed)}
        self.passed = [(self.typical.graph, _largest(self.typical))]
        self.skipped = 0
        self.needs_sparse = False  # whether an exception on sparse features is a failure
        self.passed_sparse = False
        self.nearly_right: Point | None = None  # the first such input
        self.always_zero = set(self.judged[self.typical].problem.checked)

    def fails(self, point: Point) -> bool:
        """Whether the gradient is wrong on this input, by more than a little."""
        typical = self.judged[self.typical]
        problem = point.problem.copy().only(*typical.problem.checked)
        with np.errstate(all="ignore"):
            if not _is_in_domain(problem):
                self.skipped += not point.sparse
                return False
            agrees = not typical.fault_kind and self._agrees(problem)
        if not agrees:
            judgement = self.judged[point] = Judgement(point.problem, self.seed)
            if typical.fault_kind:  # we seek only a smaller input that shows the same thing
                return judgement.fault_kind == typical.fault_kind
            if point.sparse and judgement.fault_kind and not self.needs_sparse:
                return False
            if judgement.is_local or not (
                judgement.found_wrong or judgement.ok or judgement.tolerance
            ):
                self.skipped += 1  # on a kink, lost in rounding, or below an iteration's tolerance
                return False
            if judgement.is_nearly_right or judgement.tolerance:
                self.nearly_right = self.nearly_right or point
                return False
            if judgement.found_wrong:
                return True
        self.passed.append((point.graph, _largest(point)))
        self.passed_sparse |= bool(point.sparse)
        return False

    def report(self, failures: Iterable[Point], varied: str = "") -> Report:
        """The report on the first of the `failures`, or else on the typical input."""
        typical = self.judged[self.typical]
        if typical.is_nearly_right:  # an approximation may be far off on extreme inputs
            failures = filter(self.fails, self.similar)
        smallest = next(iter(failures), None)
        smallest = smallest or (self.typical if typical.found_wrong else self.nearly_right)
        if smallest is None:
            report = report_with_culprits(typical, self.subject)
            return replace(report, tried=self._summary(varied))
        report = report_with_culprits(self.judged[smallest], self.subject)
        if typical.found_wrong and not typical.is_nearly_right and smallest is not self.typical:
            report = _with_hints(report, report_with_culprits(typical, self.subject))
        if smallest.sparse:
            report = replace(report, notes=(*report.notes, f"Here {smallest.sparse} is sparse."))
        return replace(report, failing_input=smallest.arguments, case=smallest.case)

    def _agrees(self, problem: Problem) -> bool:
        """Whether a centred difference in one random direction confirms all the gradients."""
        try:
            x, y = problem.x, problem.y()
            u = signs(y.size, self.rng)
            _, returned = interrupted(problem, u)
            if any(gradient_fault(problem, name, returned[name]) for name in problem.checked):
                return False
            G = problem.as_vector(returned)
        except Exception:  # the full check will say what happened
            return False
        is_zero = np.abs(G) <= ROUNDED_ZERO * np.abs(G).max(initial=0)
        self.always_zero = {k for k in self.always_zero if is_zero[problem.spans[k]].all()}
        v = problem.magnitudes * signs(x.size, self.rng)
        for h in STEPS:
            slope = centred_difference(lambda t: u @ (output_at(problem, x + t * v) - y), h)
            rounding = EPS * np.linalg.norm(u * y) / h
            if abs(slope - G @ v) <= AGREEMENT * np.linalg.norm(G * v) + 10 * rounding < np.inf:
                return True
        return False

    def _summary(self, varied: str) -> str:
        """What was tried, in one line."""
        sizes = [largest for _, largest in self.passed if largest] or [0.0]
        text = f"Tried {len(self.passed)} inputs{varied}"
        text += f", whose largest entries run from {min(sizes):.1g} to {max(sizes):,.0f}"
        if graphs := list({id(A): A for A, _ in self.passed if A is not None}.values()):
            kinds = {
                "directed": not all(map(is_symmetric, graphs)),
                "weighted": any((A.data != 1).any() for A in graphs),
                "with isolated nodes": any(not (A + A.T).sum(axis=1).all() for A in graphs),
            }
            nodes = sorted({A.shape[0] for A in graphs})
            text += f", on graphs of {nodes[0]} to " if nodes[1:] else ", on a graph of "
            text += f"{nodes[-1]:,} nodes"
            if found := [kind for kind, is_there in kinds.items() if is_there]:
                text += f" ({', '.join(found)})"
        text += ", with dense and sparse features" * self.passed_sparse
        if self.skipped:
            text += f". Skipped {self.skipped} more, with no finite output or no clear slope"
        if zero := [name for name in self.typical.problem.arrays if name in self.always_zero]:
            text += f". The gradient of {listed(zero)} was zero throughout"
        return text + "."


def _is_in_domain(problem: Problem) -> bool:
    """Whether the forward pass accepts the input, and gives finite numbers with no overflow."""
    try:
        with np.errstate(over="raise"):
            return bool(np.isfinite(problem.y()).all())
    except MemoryError:
        raise
    except Exception:
        return False


def _largest(point: Point) -> float:
    arrays = [A for A in point.arguments.values() if isinstance(A, np.ndarray) and is_real(A)]
    return max((float(np.abs(A[np.isfinite(A)]).max(initial=0)) for A in arrays), default=0.0)


def _with_hints(small: Report, typical: Report) -> Report:
    """Take the hints from the typical input: on one entry, any slip looks like a factor."""
    is_wiring = typical.culprit and typical.culprit.wiring
    if small.fault or typical.fault or (small.mistake == typical.mistake and not is_wiring):
        return small
    hints = {array.name: array.mistake for array in typical.arrays if array.mistake}
    arrays = [
        replace(array, mistake=hints.get(array.name, array.mistake)) if array.mistake else array
        for array in small.arrays
    ]
    notes = (*small.notes, _LARGER)
    return replace(small, arrays=tuple(arrays), culprits=typical.culprits, notes=notes)
