"""The operator."""

import numpy as np
import scipy.sparse as sp

from minignn import graph
from minignn.arrays import Dense, Sparse
from minignn.course.compare import same
from minignn.course.exercise import CASES, TYPICAL, Case, Work
from minignn.course.marker import Mark, borrowing, plain


def check_operator(work: Work) -> Mark:
    answer = work["propagation_matrix"]
    for case in CASES[1:]:  # on one node alone, most mistakes do not show
        A, expected = Case(case).A, Case(case).P
        P, shown = answer(A), {"A": plain(Case(case).A)}
        if not sp.issparse(P):
            return Mark("wrong", f"P must be a sparse matrix, not {type(P).__name__}.", "dense")
        if not same(A, Case(case).A):
            return Mark("wrong", "It changes A. Make a new matrix.", "mutation", (), shown)
        if not same(P, expected):
            slip = _slip(Case(TYPICAL).A, answer(Case(TYPICAL).A))
            hint = f"It gives {plain(P)}, and should give {plain(expected)}. {slip}"
            return Mark("wrong", hint.strip(), "output", (), shown)
    return borrowing(lambda: answer(A), "minignn.graph")


def _slip(A: Sparse, P: Sparse) -> str:
    """The common slip that gives P, if there is one."""
    I, with_loops = np.eye(A.shape[0]), graph.add_loops(A).toarray()
    slips: dict[str, Dense] = {
        "Add the loops.": graph.normalise(A),
        "Add the loops before you take the degrees.": graph.normalise(A) + I,
        "Scale the columns as well as the rows.": graph.random_walk_matrix(A),
        "A degree is the sum of a row, not of a column.": graph.propagation_matrix(A.T).T,
        "Between sparse arrays, * goes entry by entry. Use @.": I / with_loops.sum(axis=1),
    }
    return next((hint for hint, result in slips.items() if same(P, result)), "")


CHECKS = {"propagation_matrix": check_operator}
