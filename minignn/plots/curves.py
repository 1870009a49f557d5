"""Lines, one for each name. A line named after a model takes that model's colour and marker."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter, MaxNLocator
from numpy.typing import ArrayLike

from minignn.arrays import Dense
from minignn.plots import style

Series = Mapping[str, ArrayLike]


class _PlainMinorLabels(LogFormatter):
    """0.3 for 3 × 10⁻¹, on a logarithmic axis too short to do without such labels."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}" if super().__call__(x, pos) else ""


def lines(
    x: ArrayLike,
    series: Series,
    *,
    ax: Axes | None = None,
    spread: Series | None = None,
    xlabel: str = "",
    ylabel: str = "",
    title: str = "",
    log_y: bool = False,
    legend: bool = True,
    looks: Mapping[str, Mapping[str, Any]] | None = None,
    **common: Any,
) -> Axes:
    """Draw each series against x. A NaN leaves a gap, and so does a 0 on a logarithmic axis.

    `spread[name]` shades a band: ± one array, or between the two rows of (low, high).
    `looks[name]` holds Matplotlib's options for one line, and `common` those for all.
    """
    ax, x = style.axes(ax, xlabel, ylabel, title), np.asarray(x)
    drawn = sum(line.get_gid() == "named" for line in ax.lines)
    for index, (name, values) in enumerate(series.items(), drawn):
        y = np.asarray(values, float)
        options = {"linewidth": 2, "markersize": 6 if len(x) <= 20 else 0, "gid": "named"}
        options |= {**style.look(name, index), **common, **(looks or {}).get(name, {})}
        (line,) = ax.plot(x, y, **options)  # type: ignore[arg-type]
        if spread and name in spread:
            band = np.asarray(spread[name], float)
            low, high = band if band.ndim == 2 else (y - band, y + band)
            ax.fill_between(x, low, high, color=line.get_color(), alpha=0.18, linewidth=0)
    if log_y and any((np.asarray(line.get_ydata()) > 0).any() for line in ax.lines):
        ax.set_yscale("log", nonpositive="mask")
        ax.yaxis.set_minor_formatter(_PlainMinorLabels(labelOnlyBase=False))
    if x.dtype.kind in "iu" and ax.get_xscale() == "linear":
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if legend:
        style.legend(ax)
    return ax


def against_depth(
    depths: Sequence[int] | Dense, series: Series, *, xlabel: str = "layers", **options: Any
) -> Axes:
    """`lines`, for depths such as 2, 4, 8, 16: doublings are evenly spaced.

    Each depth has a tick. If there are more than 12, only 0 and the powers of 2 have.
    """
    ax = lines(depths, series, xlabel=xlabel, **options)
    if min(depths) > 0:
        ax.set_xscale("log", base=2)
    else:
        ax.set_xscale("symlog", base=2, linthresh=1, linscale=0.5)  # 0 is as far from 1 as 2 is
        ax.autoscale(axis="x")
    ticks = [K for K in depths if len(depths) <= 12 or K == 0 or np.log2(K).is_integer()]
    ax.set_xticks(ticks, [str(K) for K in ticks])
    ax.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
    return ax


def dots(
    names: Sequence[str],
    values: ArrayLike,
    *,
    ax: Axes | None = None,
    spread: ArrayLike | None = None,
    xlabel: str = "",
    title: str = "",
    **look: Any,
) -> Axes:
    """A dot for each name, from the top down. `spread` has the rows (low, high) of their bars."""
    ax, places = style.axes(ax, xlabel, title=title), np.arange(len(names))
    (line,) = ax.plot(np.asarray(values, float), places, linestyle="", **{"marker": "o", **look})
    if spread is not None:
        low, high = np.asarray(spread, float)
        ax.hlines(places, low, high, color=line.get_color(), linewidth=7, alpha=0.3)
    ax.set_yticks(places, names, parse_math=False)
    ax.set_ylim(len(names) - 0.5, -0.5)
    return ax


def degree_bins(low: Sequence[int] | Dense, series: Series, **options: Any) -> Axes:
    """`lines`, for the bins [low, 2 low) of `analysis.accuracy_by_degree`."""
    ax = lines(np.arange(len(low)), series, **{"xlabel": "degree", **options})
    names = [str(first) if first < 2 else f"{first}–{2 * first - 1}" for first in low]
    ax.set_xticks(range(len(low)), names, rotation=40 if len(low) > 6 else 0)
    return ax
