"""Is a gradient that fails the check a mistake, or an approximation that training can use?"""

from functools import partial

import numpy as np

from minignn.arrays import Params
from minignn.datasets import Dataset
from minignn.gradcheck import Report, centred_difference
from minignn.models import Model
from minignn.training.objectives import loss_function

NEVER_MEANT = ("transpose", "order", "mask", "upstream")  # kinds of mistake
APPROXIMATE = "The gradient is approximate: {}. If you did not mean that, mend it first."


def approximation(report: Report, model: Model, data: Dataset) -> str:
    """How the failed gradients approximate the true ones on `data`; "" if they are just wrong."""
    if report.nearly_right:
        return APPROXIMATE.format("it is nearly right")
    rng = np.random.default_rng(0)
    X, P = data.features.astype(np.float64), model.operator(data.adjacency.astype(np.float64))
    start = model.init(data.n_features, data.n_classes, rng, np.float64)
    loss = partial(loss_function(model), labels=data.labels, nodes=data.splits[0].train)
    logits, backward = model.forward(start, X, P)
    grads = backward(loss(logits)[1]())

    def loss_along(move: Params, t: float) -> float:
        params = {name: W + t * move.get(name, 0) for name, W in start.items()}
        return float(loss(model.forward(params, X, P)[0])[0])

    # The loss's slopes along random moves. Take medians, since a few moves may cross a kink.
    failed = [array.name for array in report.arrays if array.verdict == "wrong"]
    moves = [{name: rng.normal(0, 0.1, start[name].shape) for name in failed} for _ in range(31)]
    claimed = np.array([sum(np.vdot(grads[name], move[name]) for name in move) for move in moves])
    true = np.array([centred_difference(partial(loss_along, move)) for move in moves])
    if not (size := np.median(abs(true))):  # as with a straight-through estimator
        return APPROXIMATE.format("it stands in for a true gradient of 0") if claimed.any() else ""
    # An exact multiple is a lost factor, or else a mistake that this graph hides.
    ratios = claimed[true != 0] / true[true != 0]
    is_multiple = np.median(abs(ratios - np.median(ratios))) < 1e-5
    is_aligned = claimed @ true > 0.7 * np.linalg.norm(claimed) * np.linalg.norm(true)  # 45 degrees
    if is_multiple or not is_aligned or report.mistake and report.mistake.kind in NEVER_MEANT:
        return ""
    error = 100 * np.median(abs(claimed - true)) / size
    return APPROXIMATE.format(f"here it is off by roughly {float(f'{error:.1g}'):g}%")
