"""The ops."""

from functools import partial

import numpy as np
import scipy.sparse as sp

from minignn import engine
from minignn.course.compare import same
from minignn.course.exercise import TYPICAL, Task, Work
from minignn.course.marker import Mark, judge_backward

PROPAGATE = Task(engine.propagate, lambda case: {"H": case.normal(case.n, case.d), "P": case.P})
LINEAR = Task(
    engine.linear,
    lambda case: {
        "H": case.normal(case.n, case.d),
        "W": case.normal(case.d, case.k),
        "b": case.normal(case.k),
    },
)
RELU = Task(engine.relu, lambda case: {"Z": case.normal(case.n, case.d)})
DROPOUT = Task(
    engine.dropout,
    lambda case: {"H": case.normal(case.n, case.d), "rate": case.alpha, "rng": case.rng},
    is_output_fixed=False,
)


def check_op(name: str, task: Task, work: Work) -> Mark:
    return judge_backward(task, work[name])


def check_linear(work: Work) -> Mark:
    if not (result := judge_backward(LINEAR, work["linear"])):
        return result
    H, W, b = LINEAR.inputs(TYPICAL)[0].values()
    hint = "It must also take a sparse H, as the features are. Multiply with @ alone."
    try:
        Z, backward = work["linear"](sp.csr_array(H), W, b)
        is_right = same(Z, H @ W + b) and same(backward(Z)[1], H.T @ Z)
    except (TypeError, ValueError, NotImplementedError):
        is_right = False
    return result if is_right else Mark("wrong", hint, "sparse")


def check_dropout(work: Work) -> Mark:
    """Any way of drawing the mask will do, so this tests what dropout promises."""
    dropout, rng, H = work["dropout"], np.random.default_rng(0), np.full((100, 100), 3.0)
    if not (result := judge_backward(DROPOUT, dropout)):
        return result
    Z, again = dropout(H, rate=0.25, rng=rng)[0], dropout(H, rate=0.25, rng=rng)[0]
    if abs(np.mean(Z == 0) - 0.25) > 0.03:
        hint = f"At rate 0.25 it should zero a quarter of the entries, not {np.mean(Z == 0):.0%}."
        return Mark("wrong", hint, "rate")
    if not same(Z[Z != 0], 4):
        return Mark("wrong", "Divide the entries that are kept by 1 - rate.", "factor")
    if same(Z, again) or same(Z[0], Z[1]) or same(Z[:, 0], Z[:, 1]):
        return Mark("wrong", "Draw from rng for every entry, at every call.", "randomness")
    Z, backward = dropout(H, rate=0.25, rng=None)
    if not (same(Z, H) and same(backward(H), H)):
        hint = "With rng=None, both passes must return what they are given."
        return Mark("wrong", hint, "evaluation")
    return result


CHECKS = {
    "propagate": partial(check_op, "propagate", PROPAGATE),
    "linear": check_linear,
    "relu": partial(check_op, "relu", RELU),
    "dropout": check_dropout,
}
