"""The models that the explorer offers."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass, replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple, cast

from minignn import analysis
from minignn.arrays import Dense
from minignn.errors import InputError
from minignn.models import APPNP, GCN, GCNII, MLP, SGC
from minignn.tools.pages.rendering import with_values

ALPHAS = (0.0, 0.1, 0.5)
LAMBDAS = (0.5, 1.5)
SMALL: dict[str, Any] = {"hidden": 16, "dropout": 0.0, "weight_decay": 5e-4, "lr": 0.01}
# Models with an initial residual train as well in half the epochs at thrice the rate. GCNs do not.
EPOCHS = 50
QUICK: dict[str, Any] = SMALL | {"lr": 0.03, "epochs": EPOCHS // 2}
# What each built-in model's name stands for, and the symbols in its equation.
ABOUT = {
    "GCN": "A graph convolutional network. Each layer mixes neighbours' rows (P), multiplies by "
    "weights that start at random (W), and sets negative numbers to 0 (σ).",
    "GCN, identity start": "The same GCN, but each square W starts near the identity matrix, I.",
    "GCNII": "A GCN whose layer l adds back a share α of the first embeddings, H₀, and mixes a "
    "share β of W with the identity matrix, I. A larger λ gives W more say.",
    "APPNP": "Approximate personalised propagation of neural predictions. It scores each node "
    "alone (H₀), and then only mixes neighbours' rows (P), adding back a share α of H₀.",
    "SGC": "Simple graph convolution. After one matrix of weights, its layers only mix "
    "neighbours' rows (P).",
    "MLP": "A multilayer perceptron: weights (W), a bias (b) and ReLU (σ). It ignores the edges.",
}


class MenuItem(NamedTuple):
    """A model at one position of the page's controls. `alpha` and `lam` are None if unused."""

    name: str
    equation: str | None  # None for the first line of the model's docstring
    model: Any  # a dataclass with the fields `layers` and `epochs`
    linear_filter: Callable[[Dense, int], Dense] | None = None  # of eigenvalues and depth
    alpha: float | None = None
    lam: float | None = None
    is_users: bool = False  # so its backward pass is checked first

    def at_depth(self, layers: int) -> Any:
        """The model with so many layers. One that refuses, as PPNP does, stays as it is."""
        try:
            return replace(self.model, layers=layers)
        except InputError:
            return self.model

    def caption(self, layers: int) -> str:
        """The equation, with the values of the settings that it names."""
        cls = type(self.model)
        summary = self.equation or inspect.cleandoc(cls.__doc__ or "").partition("\n")[0]
        if summary.startswith(f"{cls.__name__}("):  # a dataclass's default docstring
            return ""
        model = self.at_depth(layers)
        settings = {field.name: getattr(model, field.name) for field in fields(model)}
        return with_values(summary, settings).replace("`", "")


PLAIN_GCN = MenuItem("GCN", "H ← σ(P H W)", GCN(epochs=EPOCHS, **SMALL), analysis.gcn_filter)


def built_in_models() -> Iterator[MenuItem]:
    yield PLAIN_GCN
    for alpha, lam in product(ALPHAS, LAMBDAS):
        yield _gcnii(alpha, lam)
    identity = replace(PLAIN_GCN.model, start="identity")
    yield PLAIN_GCN._replace(name="GCN, identity start", model=identity)
    for alpha in ALPHAS:
        appnp, response = APPNP(alpha=alpha, **QUICK), partial(analysis.appnp_filter, alpha=alpha)
        yield MenuItem("APPNP", "H ← (1 − α) P H + α H₀", appnp, response, alpha)
    sgc, mlp = SGC(epochs=EPOCHS), MLP(epochs=EPOCHS, **SMALL)
    yield MenuItem("SGC", "H ← P H", sgc, analysis.gcn_filter)
    yield MenuItem("MLP", "H ← σ(H W + b)", mlp)


def menu_with(models: list[Any]) -> list[MenuItem]:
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
        brief = replace(cast(Any, model), epochs=EPOCHS)
        choices.append(MenuItem(name + number, None, brief, is_users=True))
    return [PLAIN_GCN, *choices, _gcnii(0.1, 0.5)._replace(alpha=None, lam=None)]


def _gcnii(alpha: float, lam: float) -> MenuItem:
    model = GCNII(alpha=alpha, lam=lam, **QUICK)
    equation = "H ← σ(((1 − α) P H + α H₀) ((1 − β) I + β W)),  β = ln(λ/l + 1)"
    return MenuItem("GCNII", equation, model, partial(_gcnii_filter, model=model), alpha, lam)


def _gcnii_filter(eigenvalues: Dense, layers: int, *, model: GCNII) -> Dense:
    """GCNII with no σ and W = 0, where layer l multiplies by 1 - β_l."""
    gains = [1 - model.coefficients(l)[1] for l in range(1, layers + 1)]
    return analysis.gcnii_filter(eigenvalues, gains, model.alpha)
