"""The figures of the gallery. Each module draws one, and loads when it is asked to.

fig = FIGURES["spectrum"].draw(None)  # on its bundled graph; or pass any Dataset
"""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from minignn.datasets import Dataset, load

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class FigureSpec(NamedTuple):
    """What a figure shows, roughly how long it takes on its default graph, and how to draw it."""

    summary: str
    seconds: float
    draw: Callable[..., "Figure"]  # of a Dataset or None, and any options of the module's `draw`
    takes_several: bool  # whether `draw` takes more data sets, and gives each a row of panels


def _spec(name: str, graph: str | None, seconds: float, summary: str) -> FigureSpec:
    def draw(data: Dataset | None = None, *more: Dataset, **options: Any) -> "Figure":
        module = import_module(f"{__name__}.{name.replace('-', '_')}")
        graphs = (data or load(graph), *more) if graph else ()
        return module.draw(*graphs, **options)

    summary += f" (default {graph})" if graph else " (no graph)"
    return FigureSpec(summary, seconds, draw, takes_several=name in ("best-depth", "degree"))


FIGURES: dict[str, FigureSpec] = {
    row[0]: _spec(*row)
    for row in [
        ("spectrum", "cora", 3, "the spectrum with and without self-loops"),
        ("filters", "cora", 3, "each linear model's filter over the spectrum"),
        ("lazy-walk", "cora", 2, "Theorem 1: the lazy walk's error and its bounds"),
        ("best-depth", "cora", 5, "accuracy against depth, predicted and measured"),
        ("degree", "cora", 4, "the same for each degree: do hubs over-smooth first?"),
        ("polynomials", "karate", 1, "Theorem 2: GCNII realises any polynomial filter"),
        ("karate", "karate", 2, "an untrained GCN's embeddings by depth"),
        ("smoothing", "cora", 90, "measures of over-smoothing against depth, over five seeds"),
        ("oono-suzuki", "cora", 2, "Oono and Suzuki's bound over a GCN"),
        ("identity-mapping", "cora", 20, "singular values and gradients by layer"),
        ("identity-trains", "cora", 20, "why a deep linear network trains from the identity"),
        ("soft-threshold", None, 1, "the soft-threshold beside ReLU"),
        ("ista", None, 3, "how fast ISTA, FISTA and LISTA converge"),
        ("graph-lasso", "karate", 2, "GCNII's layer as ISTA, on the nodes of a graph"),
        ("memory", "cora", 8, "memory against depth for three backward passes"),
    ]
}
