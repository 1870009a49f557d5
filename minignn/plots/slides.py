"""A figure taken apart for slides, and put into words for those who cannot see it."""

import pickle
from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec

from minignn.plots import style


def panels(figure: Figure) -> Iterator[Figure]:
    """Each panel of `figure` as a figure of its own, with its legend and its note."""
    for index in range(len(_drawn(figure))):
        alone = pickle.loads(pickle.dumps(figure))  # a deepcopy would still alter the original
        ax = _drawn(alone)[index]
        for other in (*alone.axes, *alone.legends, ax.get_legend()):
            if other is not None and other is not ax:
                other.remove()
        ax.set_subplotspec(GridSpec(1, 1, figure=alone)[0])
        ax.tick_params(labelleft=True)  # a row of panels may have shared the first one's
        alone.suptitle("")
        if own_note := ax.get_label():
            alone.supxlabel(str(own_note), fontsize=11, color=style.GREY, wrap=True)
        alone.set_size_inches(8.5, max(4.8, 1.3 + 0.3 * len(ax.get_yticks())))
        style.legend(ax, panel=alone)
        yield alone


def describe(figure: Figure) -> str:
    """Text to stand for the picture: its title, and what each panel plots against what."""
    shown: dict[str, list[str]] = {}
    for ax in _drawn(figure):
        plotted = " against ".join(filter(None, [ax.get_ylabel(), ax.get_xlabel()]))
        shown.setdefault(plotted, []).extend(filter(None, [ax.get_title()]))
    parts = [": ".join(filter(None, [", ".join(titles), what])) for what, titles in shown.items()]
    text = ". ".join(filter(None, [figure.get_suptitle().replace("\n", " "), "; ".join(parts)]))
    return text.replace(r"\$", "$")


def _drawn(figure: Figure) -> list[Axes]:
    """The panels, without those that are blank or hold only a legend."""
    return [ax for ax in figure.axes if ax.has_data()]
