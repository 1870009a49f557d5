"""One look for every figure. It is set on each axes, so Matplotlib's rcParams never change."""

from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from minignn.errors import InputError
from minignn.training.outputs import replacing

FORMATS = ("png", "svg", "pdf")
GREY = "#666666"

# Okabe and Ito's colours, then Paul Tol's: both sets are made for colour-blind readers.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#332288", "#999933")
MARKERS = "os^Dv<>PX"

# Each model's printed name, colour and marker. The marker tells like colours apart.
# A model that is not listed takes its turn from PALETTE and MARKERS.
_MODELS = {
    "gcnii": ("GCNII", "#0072B2", "o"),
    "gcn": ("GCN", "#D55E00", "s"),
    "gcn-identity": ("GCN, identity start", "#7B3FA0", "D"),
    "appnp": ("APPNP", "#009E73", "^"),
    "resgcn": ("ResGCN", "#E69F00", "D"),
    "roptv": ("ROPTV", "#CC79A7", "v"),
    "implicit": ("Implicit", "#000000", "X"),
    "gin": ("GIN", "#EE3377", "X"),
    "gcnii-star": ("GCNII*", "#56B4E9", "*"),
    "mlp": ("MLP", "#888888", "P"),
    "sgc": ("SGC", "#882255", "<"),
    "jknet": ("JKNet", "#332288", ">"),
    "incep": ("IncepGCN", "#999933", "p"),
    "ppnp": ("PPNP", "#117733", "h"),
    "dagnn": ("DAGNN", "#44AA99", "d"),
    "cheb": ("ChebNet", "#AA4499", "P"),
    "gat": ("GAT", "#CC6677", "o"),
    "sage": ("GraphSAGE", "#6699CC", "s"),
    "ngcn": ("N-GCN", "#997700", "^"),
    "fastgcn": ("FastGCN", "#661100", "v"),
}
COLOURS = {name: colour for name, (_, colour, _) in _MODELS.items()}


def look(name: str, index: int = 0) -> dict[str, Any]:
    """The label, colour and marker of a model, or else of the `index`-th line of a plot.

    A model's name may end in "-dropedge", which is dashed, and have a remark after a comma.
    """
    model, comma, remark = name.partition(", ")
    if model.removesuffix("-dropedge") not in _MODELS:
        colour, marker = PALETTE[index % len(PALETTE)], MARKERS[index % len(MARKERS)]
        return {"label": name, "color": colour, "marker": marker}
    label, colour, marker = _MODELS[model.removesuffix("-dropedge")]
    style = {"color": colour, "marker": marker}
    if model.endswith("-dropedge"):
        label, style = f"{label} + DropEdge", style | {"linestyle": "--"}
    return {"label": label + comma + remark, **style}


def figure(
    rows: int = 1,
    columns: int = 1,
    *,
    title: str = "",
    note: str = "",
    panel: tuple[float, float] = (5.6, 4.2),
) -> tuple[Figure, list[Axes]]:
    """A figure and its axes, row by row. `note` goes below, and `panel` is each one's inches."""
    size = panel[0] * columns, panel[1] * rows + 0.6
    fig = Figure(figsize=size, layout=ConstrainedLayoutEngine(h_pad=0.08, w_pad=0.08))
    if title:
        fig.suptitle(_literal(title), fontsize=15, fontweight="bold", wrap=True)
    if note:
        fig.supxlabel(_literal(note), fontsize=11, color=GREY, wrap=True)
    return fig, list(fig.subplots(rows, columns, squeeze=False).flat)


def axes(
    ax: Axes | None, xlabel: str = "", ylabel: str = "", title: str = "", *, own_note: str = ""
) -> Axes:
    """Style and label `ax`. None makes a new pyplot figure, which a notebook will show.

    `own_note` takes the place of the figure's note when `panels` shows this panel by itself.
    """
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    for text, put in ((xlabel, ax.set_xlabel), (ylabel, ax.set_ylabel), (title, ax.set_title)):
        if text:
            put(_literal(text), fontsize=13)
    if own_note:
        ax.set_label(_literal(own_note))
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(which="both", labelsize=11)
    ax.grid(color="#E8E8E8")
    ax.set_axisbelow(True)
    return ax


def legend(ax: Axes, *, panel: Axes | Figure | None = None) -> None:
    """Name what `ax` shows: inside it, or in a spare panel, or at the right of a whole figure."""
    handles = [item for item in (*ax.lines, *ax.collections) if item.get_gid() == "named"]
    labels = [_literal(str(item.get_label())) for item in handles]
    if not handles:
        return
    if isinstance(panel, Figure):
        panel.legend(handles, labels, loc="outside right center", fontsize=12, frameon=False)
    elif panel is not None:
        panel.set_axis_off()
        panel.legend(handles, labels, loc="center", fontsize=12, frameon=False)
    else:
        ax.legend(handles, labels, fontsize=11, edgecolor="none")


def _literal(text: str) -> str:
    """Names come from users' files, so a dollar sign must not start a formula."""
    return text.replace("$", r"\$")


def save(fig: Figure | Axes, path: str | Path, *, dpi: int = 110, title: str = "") -> Path:
    """Write a figure, or the figure of some axes, in the format that the file's name ends in.

    `title` goes into the file's metadata. If drawing or writing fails, an old file stays whole.
    """
    path = Path(path).expanduser()
    file_format = path.suffix[1:].lower()
    if file_format not in FORMATS:
        raise InputError(f"cannot save a figure as {path.name}; end it in .png, .svg or .pdf")
    path.parent.mkdir(parents=True, exist_ok=True)
    whole: Any = fig.figure
    metadata: dict[str, str | None] = {"Title": title} if title else {}
    if file_format == "svg":  # with no date and no random ids, the same figure gives the same file
        metadata["Date"] = None
    with replacing(path) as draft, rc_context({"svg.hashsalt": "minignn"}):
        whole.savefig(draft, format=file_format, dpi=dpi, metadata=metadata)
    return path
