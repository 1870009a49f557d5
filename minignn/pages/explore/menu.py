"""The models that the explorer offers."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass, replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from minignn import analysis
from minignn.arrays import Dense
from minignn.errors import InputError
from minignn.models import APPNP, GCN, GCNII, MLP, SGC

ALPHAS = (0.0, 0.1, 0.5)
LAMBDAS = (0.5, 1.5)
SMALL: dict[str, Any] = {"hidden": 16, "dropout": 0.0, "weight_decay": 5e-4, "lr": 0.01}


class Choice(NamedTuple):
    """A model at one position of the page's controls. `alpha` and `lam` are None if unused."""

    name: str
    equation: str
    model: Any  # a dataclass with the fields `layers` and `epochs`
    linear_filter: Callable[[Dense, int], Dense] | None = None  # of eigenvalues and depth
    alpha: float | None = None
    lam: float | None = None
    is_users: bool = False  # so its backward pass is checked first


PLAIN_GCN = Choice("GCN", "H ← σ(P H W)", GCN(**SMALL), analysis.gcn_filter)


def built_in_models() -> Iterator[Choice]:
    yield PLAIN_GCN
    for alpha, lam in product(ALPHAS, LAMBDAS):
        yield _gcnii(alpha, lam)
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


def menu_with(models: list[Any]) -> list[Choice]:
    """GCN, a user's models and GCNII. Each goes by its class, with a number if that is taken."""
    choices, classes = [], ["GCN", "GCNII"]
    for model in models:
        if isinstance(model, type):
            raise InputError(f"give a model, such as {model.__name__}(), and not its class")
        name = type(model).__name__
        if not is_dataclass(model) or {"layers", "epochs"} - {f.name for f in fields(model)}:
            raise InputError(
                f"cannot set the depth of a {name}; "
                "make it a dataclass with the fields layers and epochs, or a subclass of Base"
            )
        classes.append(name)
        number = f" ({classes.count(name)})" if classes.count(name) > 1 else ""
        # A dataclass with no docstring is given its signature as one.
        summary = inspect.cleandoc(type(model).__doc__ or "").partition("\n")[0]
        summary = "" if summary.startswith(f"{name}(") else summary.replace("`", "")
        choices.append(Choice(name + number, summary, model, is_users=True))
    return [PLAIN_GCN, *choices, _gcnii(0.1, 0.5)._replace(alpha=None, lam=None)]


def _gcnii(alpha: float, lam: float) -> Choice:
    model = GCNII(alpha=alpha, lam=lam, **SMALL)
    equation = "H ← σ(((1 − α) P H + α H₀) ((1 − β) I + β W)),  β = ln(λ/l + 1)"
    return Choice("GCNII", equation, model, partial(_gcnii_filter, model=model), alpha, lam)


def _gcnii_filter(eigenvalues: Dense, layers: int, *, model: GCNII) -> Dense:
    """GCNII with no σ and W = 0, where layer l multiplies by 1 - β_l."""
    gains = [1 - model.coefficients(l)[1] for l in range(1, layers + 1)]
    return analysis.gcnii_filter(eigenvalues, gains, model.alpha)
