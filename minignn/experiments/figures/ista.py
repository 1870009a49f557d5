"""How many steps of ISTA does learning its weights save?"""

from itertools import islice

import numpy as np
from matplotlib.figure import Figure

from minignn import plots
from minignn.arrays import Dense
from minignn.models.ista import LISTA, fista_iterates, ista_iterates, lasso_objective

M, D, LAM = 20, 40, 0.05  # measurements, unknowns, and the L1 strength
STEPS = 1000


def draw(*, updates: int = 2000) -> Figure:
    rng = np.random.default_rng(0)
    B = rng.standard_normal((M, D)) / np.sqrt(M)
    signals = rng.standard_normal((5200, D)) * (rng.random((5200, D)) < 0.1)
    X, X_train = signals[:200], signals[200:]  # both methods are scored on unseen signals
    Y = X @ B.T

    def error(estimate: Dense) -> float:
        return float(((estimate - X) ** 2).sum() / (X**2).sum())

    objectives, errors = {}, {}
    for name, iterates in {"ISTA": ista_iterates, "FISTA": fista_iterates}.items():
        objectives[name], errors[name] = np.transpose(
            [
                (lasso_objective(estimate, Y, B=B, lam=LAM).mean(), error(estimate))
                for estimate in islice(iterates(Y, B=B, lam=LAM), STEPS)
            ]
        )
    model, lista = LISTA(steps=10), []
    params = model.train(model.init(B, LAM), X_train @ B.T, X_train, rng, updates=updates)
    model.forward(params, Y, watch=lambda kind, step, estimate: lista.append(error(estimate)))

    def needed(name: str) -> str:
        matched = np.flatnonzero(errors[name] <= lista[-1])
        return str(matched[0] + 1) if matched.size else f"more than {STEPS:,}"

    fig, (left, right) = plots.figure(
        1,
        2,
        title=f"{model.steps} learned steps recover a signal as well as {needed('ISTA')} steps of "
        f"ISTA, or {needed('FISTA')} of FISTA",
        note=f"Measured on {len(X)} unseen sparse signals: {M} measurements of {D} unknowns.",
    )
    steps = np.arange(1, STEPS + 1)
    plots.lines(steps, objectives, ax=left, xlabel="step", ylabel="LASSO objective")
    plots.lines(steps, errors, ax=right, xlabel="step", ylabel="relative squared error")
    plots.lines(steps[: model.steps], {"LISTA": lista}, ax=right)
    for ax in (left, right):
        ax.set_xscale("log")
    return fig
