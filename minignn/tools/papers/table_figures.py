"""A study's results as a figure for a slide: our means in colour, and the paper's as rings."""

import math
from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from minignn import plots
from minignn.arrays import Dense
from minignn.tools.papers.studies.study import Study
from minignn.tools.papers.tables import Result, Rows, by_panel, graph_of, title_and_exceptions

RING: dict[str, Any] = {
    "marker": "o",
    "markersize": 11,
    "markerfacecolor": "none",
    "markeredgewidth": 1.4,
}


def as_figure(study: Study, results: list[Result]) -> Figure | None:
    """Curves if the study has an x axis, and otherwise a dot a row. None if too few ran."""
    title, exceptions = title_and_exceptions(study, results)
    results = [result for result in results if not study.drawn or result.cell.row in study.drawn]
    points = Counter((graph_of(r), r.cell.quantity.name, r.cell.row) for r in results if r.values)
    least = 2 if study.x_axis else 1  # points that make a row worth drawing
    rows_in = Counter((data, name) for (data, name, _), count in points.items() if count >= least)
    # A lone curve, from runs that another table made, compares nothing beside a full panel.
    is_comparison = bool(study.x_axis) and max(rows_in.values(), default=0) > 1
    panels = {panel for panel, count in rows_in.items() if count > 1 or not is_comparison}
    shown = [r for r in results if (graph_of(r), r.cell.quantity.name) in panels]
    if not shown:
        return None
    tables = by_panel(r._replace(cell=r.cell._replace(panel=graph_of(r))) for r in shown)

    rows = math.ceil(len(tables) / 4)
    columns = math.ceil(len(tables) / rows)
    height = 4.6 if study.x_axis else 1.3 + 0.3 * len({result.cell.row for result in shown})
    note = f"{exceptions}\n{_key(shown)}".strip()
    figure, axes = plots.figure(
        rows, columns, title=title, note=note, panel=(2.2 + 7.8 / columns, height)
    )
    chances = {}
    for ax, ((panel, quantity), table) in zip(axes, tables.items(), strict=False):
        name, own = study.proper_name(panel), [r for row in table.values() for r in row.values()]
        if study.x_axis:
            _curves(plots.axes(ax, study.x_axis, quantity, name, own_note=_key(own)), table)
        else:
            _dots(plots.axes(ax, quantity, title=name, own_note=_key(own)), table)
            ax.tick_params(labelleft=ax in axes[::columns])
        if "accuracy" in quantity and own[0].data in study.classes:
            chances[ax] = 100 / study.classes[own[0].data]
    for ax in axes[len(tables) :]:
        ax.set_axis_off()
    if study.x_axis:
        _share_scales(axes[: len(tables)])
        plots.legend(axes[0], panel=figure)
    for ax, chance in chances.items():
        mark_chance(ax, chance, is_level=bool(study.x_axis))
    return figure


def mark_chance(ax: Axes, chance: float, *, is_level: bool = True) -> None:
    """A line at the accuracy of a random guess, unless that is far below all that is drawn."""
    low, high = ax.get_ylim() if is_level else ax.get_xlim()
    if chance < low - 10:
        return
    limits = min(low, chance - 4), max(high, chance + 4)
    look: dict[str, Any] = {"color": plots.GREY, "linestyle": "--", "linewidth": 1, "zorder": 1}
    words: dict[str, Any] = {"color": plots.GREY, "fontsize": 11, "va": "bottom"}
    if is_level:
        ax.axhline(chance, **look)
        ax.text(0.01, chance, "chance", transform=ax.get_yaxis_transform(), **words)
        ax.set_ylim(*limits)
    else:
        ax.axvline(chance, **look)
        ax.text(chance, 0.01, " chance", transform=ax.get_xaxis_transform(), **words)
        ax.set_xlim(*limits)


def _share_scales(axes: list[Axes]) -> None:
    """Panels of one quantity get one vertical scale, so that they can be compared by eye."""
    for ax in axes:
        limits = [other.get_ylim() for other in axes if other.get_ylabel() == ax.get_ylabel()]
        ax.set_ylim(np.min(limits), np.max(limits))


def _key(results: list[Result]) -> str:
    counts = [len(result.values) for result in results if result.values]
    runs = f"{min(counts)} to {max(counts)}" if min(counts) < max(counts) else max(counts)
    key = f"Measured: means of {runs} runs, shaded to ± one standard deviation."
    if max(counts) == 1:
        key = "Measured: one run each."
    if diverged := sum(result.diverged for result in results):
        key += f" Runs that diverged ({diverged}) are left out."
    return key + " Rings: published." * any(result.cell.published for result in results)


def _numbers(results: Iterable[Result]) -> tuple[Dense, Dense, Dense]:
    """The means, the (2, k) ends of their bands, and the published figures. NaN is a gap."""
    numbers = np.transpose(
        [(r.mean_and_sd[0], *r.band, float(r.cell.published.rstrip("†") or "nan")) for r in results]
    )
    return numbers[0], numbers[1:3], numbers[3]


def _curves(ax: Axes, table: Rows) -> None:
    x: list[Any] = list(next(iter(table.values())))
    doubles = x[-1] >= 8 * x[0]
    plot: Any = partial(plots.against_depth, xlabel="") if doubles else plots.lines
    for index, (name, row) in enumerate(table.items()):
        (means, band, published), look = _numbers(row.values()), plots.look(name, index)
        if ", " in name:  # one model at several settings has one colour
            settings = [other for other in table if other.split(", ")[0] == name.split(", ")[0]]
            look["linestyle"] = ("-", "--", ":")[(len(settings) - 1 - settings.index(name)) % 3]
        plot(x, {name: means}, spread={name: band}, ax=ax, legend=False, **look)
        if not np.isnan(published).all():
            ax.plot(x, published, ":", color=look["color"], linewidth=1, **RING)


def _dots(ax: Axes, table: Rows) -> None:
    names = [plots.look(name)["label"] for name in table]
    means, band, published = _numbers(result for row in table.values() for result in row.values())
    plots.dots(names, published, ax=ax, color=plots.GREY, **RING)
    plots.dots(names, means, spread=band, ax=ax, color=plots.PALETTE[0])
