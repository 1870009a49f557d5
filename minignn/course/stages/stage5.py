"""The model and its reverse loop."""

from dataclasses import replace
from typing import Any

import numpy as np

from minignn.arrays import Backward, Dense
from minignn.course import stand_ins
from minignn.course.compare import same
from minignn.course.exercise import TYPICAL, Answer, Case, Task, Work
from minignn.course.marker import Mark, judge_backward
from minignn.errors import InputError

NAMES = ["W_in", "b_in", "W1", "W2", "W3", "W_out", "b_out"]


def as_op(model: Answer) -> Answer:
    """A model of three layers as an op, which takes its parameters one by one."""

    def gcnii(
        W_in: Dense,
        b_in: Dense,
        W1: Dense,
        W2: Dense,
        W3: Dense,
        W_out: Dense,
        b_out: Dense,
        *,
        X: Dense,
        **constants: Any,
    ) -> tuple[Dense, Backward]:
        params = dict(zip(NAMES, [W_in, b_in, W1, W2, W3, W_out, b_out], strict=True))
        returned = model(params, X, **constants)
        if not isinstance(returned, tuple) or len(returned) != 2:
            raise InputError("it must return two things: the logits, and backward")
        logits, model_back = returned

        def backward(dlogits: Dense) -> tuple[Dense, ...]:
            grads = model_back(dlogits)
            if not isinstance(grads, dict) or set(grads) != set(NAMES):
                raise InputError(f"backward must return a dict with the keys {', '.join(NAMES)}")
            return tuple(grads[name] for name in NAMES)

        return logits, backward

    return gcnii


def inputs(case: Case) -> dict[str, Any]:
    d, k, f = case.d, case.k, 2
    return {
        "W_in": case.normal(f, d),
        "b_in": np.abs(case.normal(d)),  # so that many units are active
        **{f"W{l}": case.normal(d, d) for l in (1, 2, 3)},
        "W_out": case.normal(d, k),
        "b_out": case.normal(k),
        "X": case.normal(case.n, f),
        "P": case.P,
        "alpha": case.alpha,
        "betas": [case.beta, 0.7, 0.2],
        "rate": 0.25,
        "rng": None,
    }


EVALUATION = Task(as_op(stand_ins.gcnii), inputs, off_limits=("minignn.models",))
TRAINING = replace(
    EVALUATION, make_inputs=lambda case: inputs(case) | {"rng": case.rng}, is_output_fixed=False
)


def check_model(work: Work) -> Mark:
    model = work["gcnii"]
    for task in (EVALUATION, TRAINING):
        if not (result := judge_backward(task, as_op(model))):
            return result

    # With the identity for its last layer, the model shows what dropout did to H.
    case, (arrays, constants) = Case(TYPICAL), EVALUATION.inputs(TYPICAL)
    params = arrays | {"W_out": np.eye(case.d), "b_out": np.zeros(case.d)}
    H = stand_ins.gcnii(params, **constants)[0]
    X = constants.pop("X")
    D = np.array([model(params, X, **constants | {"rng": case.rng})[0] for _ in range(20)])
    if not same(D, (D != 0) * H / 0.75) or same(D != 0, np.tile(H != 0, (20, 1, 1))):
        return Mark("wrong", "With an rng, drop out the last H, and nothing else.", "dropout")

    for layers in (1, 12):
        params = {name: W for name, W in arrays.items() if "_" in name}
        params |= {f"W{l}": case.normal(case.d, case.d) for l in range(1, layers + 1)}
        constants["betas"] = [0.5 / l for l in range(1, layers + 1)]
        (logits, backward), (expected, expected_back) = (
            function(params, X, **constants) for function in (model, stand_ins.gcnii)
        )
        grads, wanted = backward(expected), expected_back(expected)
        if not same(logits, expected) or not all(same(grads[key], wanted[key]) for key in wanted):
            return Mark("wrong", f"It is right for three layers, but not for {layers}.", "depth")
    return result


CHECKS = {"gcnii": check_model}
