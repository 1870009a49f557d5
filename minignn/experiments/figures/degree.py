"""GCNII's conjecture: do hubs, the nodes of high degree, over-smooth first?"""

from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from minignn import analysis, plots
from minignn.arrays import Dense
from minignn.datasets import Dataset
from minignn.errors import InputError
from minignn.experiments.figures.propagated_scores import (
    DEPTHS,
    DRAWS,
    POWERS,
    SPLITS,
    at_most,
    class_scores,
    fitted_signal,
    is_right,
    listed,
    short_name,
    simulated,
)
from minignn.graph import propagation_matrix, symmetrise

GROUPS = {"1": (1, 1), "2–3": (2, 3), "4–7": (4, 7), "8–15": (8, 15), "16+": (16, np.inf)}
FEWEST = 10  # nodes in a group that is drawn
WORK = 1_000_000_000  # the most nodes in a group, times the entries of P: all of Pubmed's fit


class Group(NamedTuple):
    """The accuracy of the nodes of some degrees, in per cent, at each of DEPTHS."""

    degrees: str
    nodes: int
    predicted: Dense  # (depths,)
    connected: Dense  # (depths,): predicted, in the largest component alone if it has any
    simulated: Dense  # (depths,)
    measured: Dense  # (splits, depths)


def by_degree(data: Dataset) -> list[Group]:
    """A Group for each range of degrees that has enough labelled nodes, the lowest first."""
    P, labels = propagation_matrix(data.adjacency), data.labels
    right = np.array([is_right(P, Z, labels, train) for Z, train in class_scores(data)])
    signal = fitted_signal(right[:, 0], data)
    drawn, degrees = simulated(P, labels, signal), np.diff(symmetrise(data.adjacency).indptr)
    largest = analysis.components(data.adjacency)[0]

    groups = []
    for name, (low, high) in GROUPS.items():
        members = np.flatnonzero(data.labelled & (low <= degrees) & (degrees <= high))
        nodes = at_most(members, max(WORK // P.nnz, 100))
        scored = right[:, :, nodes]  # (splits, depths, nodes)
        if len(nodes) >= FEWEST and np.isfinite(scored).any(axis=2).all():
            predicted = analysis.expected_accuracy(P, labels, POWERS, signal=signal, nodes=nodes)
            inside = np.isin(nodes, largest)
            connected = predicted[:, inside] if inside.any() else predicted
            curves = (
                np.nanmean(each, -1) for each in (predicted, connected, drawn[:, nodes], scored)
            )
            groups.append(Group(name, len(nodes), *(100 * curve for curve in curves)))
    if len(groups) < 2:
        raise InputError(
            f"this figure needs two ranges of degrees with {FEWEST} labelled nodes, in {data.name}"
        )
    return groups


def best_depth(curves: Dense) -> Dense:
    """The first depth at which a curve is at its highest, to a tenth of a point."""
    return DEPTHS[curves.round(1).argmax(axis=-1)]


def fall(group: Group, curves: Dense) -> Dense:
    """The points lost between the group's predicted best depth and the last.

    A measured curve's own highest point would flatter a small group, whose curve is noisy.
    """
    return np.asarray(curves[..., group.predicted.argmax()] - curves[..., -1])


def compared(low: Group, high: Group, kind: str) -> Dense:
    """Whether the hubs' curves of this kind peak sooner, and fall further by over a point."""
    others, hubs = getattr(low, kind), getattr(high, kind)
    return np.array(
        [best_depth(hubs) < best_depth(others), fall(high, hubs) > fall(low, others) + 1]
    )


def finding(graphs: list[tuple[str, list[Group]]]) -> str:
    """On which graphs the formula has the hubs peak sooner, and on which fall further.

    Nodes of low degree are often in small components, which never mix with the rest. So a finding
    must hold inside the largest component too.
    """
    found = [
        (name, *compared(low, high, "predicted") & compared(low, high, "connected"))
        for name, (low, *_, high) in graphs
    ]
    sooner = [name for name, is_sooner, _ in found if is_sooner]
    further = [name for name, _, is_further in found if is_further]
    peak = f"sooner on {listed(sooner)}" if sooner else "no sooner"
    end = f"further on {listed(further)}" if further else "no further"
    return f"Hubs are predicted to peak {peak}, and to fall {end}"


def draw(*graphs: Dataset) -> Figure:
    rows = [(short_name(data), by_degree(data)) for data in graphs]
    fig, axes = plots.figure(
        len(rows),
        2,
        title=finding(rows),
        note="Hubs are the highest degrees drawn, and are compared with the lowest. A node's class "
        "is its largest entry of P^K Z.\nLeft: Z is the class plus noise. Lines are the formula, "
        f"stars its peaks, and dots the mean of {DRAWS} draws of the noise.\nThe dashed line is "
        "the lowest degree, in the largest component alone.\nRight: Z is a logistic "
        f"regression's scores on the graph's own features. A band spans {SPLITS} splits.",
        panel=(7.4, 3.9),
    )
    for (name, groups), left, right in zip(rows, axes[::2], axes[1::2], strict=True):
        low, high = groups[0], groups[-1]
        predicted = (
            f"{name}, predicted: hubs peak at K = {best_depth(high.predicted)} and fall "
            f"{fall(high, high.predicted):.0f} points;\ndegree {low.degrees} peaks at K = "
            f"{best_depth(low.predicted)} and falls {fall(low, low.predicted):.0f}"
        )
        sooner, further = compared(low, high, "measured").sum(axis=1)
        measured = (
            f"{name}, measured: hubs peak sooner in {sooner} of {SPLITS} splits,\n"
            f"and fall further in {further}"
        )
        plots.axes(left, "steps K", "accuracy (%)", predicted)
        plots.axes(right, "steps K", "accuracy (%)", measured)
        for group in groups:
            _draw_group(group, left, right)
        left.plot(DEPTHS, low.connected, "--", color=left.lines[0].get_color(), linewidth=1.2)
        limits = np.array([left.get_ylim(), right.get_ylim()])
        for ax in (left, right):
            ax.set_ylim(limits.min(), min(limits.max(), 101))
        right.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=11, frameon=False)
    return fig


def _draw_group(group: Group, left: Axes, right: Axes) -> None:
    colour = colormaps["viridis"](0.21 * list(GROUPS).index(group.degrees))
    name = f"degree {group.degrees} ({group.nodes:,} nodes)"
    look: dict[str, Any] = {"color": colour, "marker": "", "xlabel": "", "legend": False}
    plots.against_depth(DEPTHS, {name: group.predicted}, ax=left, **look)
    left.plot(DEPTHS, group.simulated, ".", color=colour)
    left.plot(best_depth(group.predicted), group.predicted.max(), "*", color=colour, ms=14, mec="k")
    measured = {name: group.measured.mean(axis=0)}
    band = {name: (group.measured.min(axis=0), group.measured.max(axis=0))}
    plots.against_depth(DEPTHS, measured, spread=band, ax=right, **look)
