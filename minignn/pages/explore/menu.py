"""The models that the explorer offers."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from minignn import analysis
from minignn.arrays import Dense
from minignn.models import APPNP, GCN, GCNII, MLP, SGC

ALPHAS = (0.0, 0.1, 0.5)
LAMBDAS = (0.5, 1.5)
SMALL: dict[str, Any] = {"hidden": 16, "dropout": 0.0, "weight_decay": 5e-4, "lr": 0.01}


class Choice(NamedTuple):
    """A model at one position of the page's controls. `alpha` and `lam` are None if unused."""

    name: str
    equation: str
    model: Any  # a dataclass with the field `layers`
    linear_filter: Callable[[Dense, int], Dense] | None = None  # of eigenvalues and depth
    alpha: float | None = None
    lam: float | None = None


PLAIN_GCN = Choice("GCN", "H ← σ(P H W)", GCN(**SMALL), analysis.gcn_filter)


def built_in_models() -> Iterator[Choice]:
    yield PLAIN_GCN
    for alpha, lam in product(ALPHAS, LAMBDAS):
        gcnii = GCNII(alpha=alpha, lam=lam, **SMALL)
        equation = "H ← σ(((1 − α) P H + α H₀) ((1 − β) I + β W)),  β = ln(λ / l + 1)"
        yield Choice("GCNII", equation, gcnii, partial(_gcnii_filter, model=gcnii), alpha, lam)
    yield PLAIN_GCN._replace(
        name="GCN, identity start",
        equation="H ← σ(P H W), where each square W starts near I",
        model=replace(PLAIN_GCN.model, start="identity"),
    )
    for alpha in ALPHAS:
        appnp, response = APPNP(alpha=alpha, **SMALL), partial(analysis.appnp_filter, alpha=alpha)
        yield Choice("APPNP", "H ← (1 − α) P H + α H₀", appnp, response, alpha)
    yield Choice("SGC", "H ← P H: smoothing, with no stack of weights", SGC(), analysis.gcn_filter)
    yield Choice("MLP", "H ← σ(H W + b): a stack of weights, with no graph", MLP(**SMALL))


def _gcnii_filter(eigenvalues: Dense, layers: int, *, model: GCNII) -> Dense:
    """GCNII with no σ and W = 0, where layer l multiplies by 1 - β_l."""
    gains = [1 - model.coefficients(l)[1] for l in range(1, layers + 1)]
    return analysis.gcnii_filter(eigenvalues, gains, model.alpha)
