"""From a study's cells and the recorded runs to Markdown, CSV and curves."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from minignn.experiments.records import Record, describe, model_key, same_code
from minignn.experiments.studies.study import Cell, Study
from minignn.training import mean_and_sd
from minignn.training.outputs import as_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result(NamedTuple):
    """A cell, the value from each of its finished runs, and how many more diverged."""

    cell: Cell
    data: str
    values: list[float]
    diverged: int

    @property
    def mean_and_sd(self) -> tuple[float, float]:
        return mean_and_sd(self.values) if self.values else (math.nan, math.nan)


def collect(cells: Iterable[tuple[str, Cell]], records: Iterable[Record]) -> list[Result]:
    """Match each (data set, cell) with every run of exactly its settings."""
    runs: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for record in records:
        runs[record["data"], model_key(record)].append(record)

    results = []
    for data, cell in cells:
        found = runs[data, model_key(describe(cell.model))]
        # Never average over two versions of the code or the data: the latest stands.
        unique = {
            (r["seed"], r["split"]): r
            for r in found
            if same_code(r, found[-1]) and r["fingerprint"] == found[-1]["fingerprint"]
        }
        finished = [r for _, r in sorted(unique.items()) if not r["diverged"]]
        measure = cell.quantity.measure
        measured = [r for r in finished if measure is None or measure.__name__ in r["measures"]]
        values = [value for value in map(cell.quantity.read, measured) if value is not None]
        results.append(Result(cell, data, values, len(unique) - len(finished)))
    return results


def _panels(results: list[Result]) -> dict[tuple[str, str], dict[str, dict[str | int, Result]]]:
    """{(panel, quantity): {row: {column: result}}}"""
    panels: dict[tuple[str, str], dict[str, dict[str | int, Result]]] = {}
    for result in results:
        cell = result.cell
        rows = panels.setdefault((cell.panel, cell.quantity.name), {})
        rows.setdefault(cell.row, {})[cell.column] = result
    return panels


def _text(result: Result) -> str:
    (mean, sd), digits, n = result.mean_and_sd, result.cell.quantity.digits, len(result.values)
    spread = f" ± {sd:.{digits}f}" if n > 1 else ""
    parts = [f"**{mean:.{digits}f}**{spread} ({n})"] if n else []
    parts += [f"{result.diverged} diverged"] if result.diverged else []
    published = f" [{result.cell.published}]" if result.cell.published else ""
    return (", ".join(parts) or "not run") + published


def as_markdown(study: Study, results: list[Result]) -> str:
    key = "Each cell is **measured mean** ± standard deviation (number of runs)."
    if any(result.cell.published for result in results):
        key += " [Published figures] are in brackets; † marks one not confirmed against a source."
    lines = [f"# {study.title}", "", study.method, "", key]
    for (panel, quantity), rows in _panels(results).items():
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        table = [[study.x_axis, *map(str, columns)], ["---"] * (len(columns) + 1)]
        table += [[name, *(_text(row[c]) for c in columns)] for name, row in rows.items()]
        lines += ["", f"## {panel}: {quantity}" if panel else f"## {quantity}", ""]
        lines += [
            "| " + " | ".join(text.replace("|", r"\|") for text in row) + " |" for row in table
        ]
    return "\n".join(lines) + "\n"


def as_csv(results: list[Result]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(
        ["data", "quantity", "row", "column", "runs", "diverged", "mean", "sd", "published"]
    )
    for result in results:
        cell, n = result.cell, len(result.values)
        mean, sd = (f"{x:.4f}" for x in result.mean_and_sd)
        names = [
            as_text(str(name)) for name in (result.data, cell.quantity.name, cell.row, cell.column)
        ]
        writer.writerow([*names, n, result.diverged, mean * (n > 0), sd * (n > 1), cell.published])
    return text.getvalue()


def as_figure(study: Study, results: list[Result]) -> "Figure | None":
    """A panel of curves for each table with a curve to draw, shaded to one standard deviation."""
    from minignn import plots

    panels = {
        name: rows
        for name, rows in _panels(results).items()
        if any(sum(bool(result.values) for result in row.values()) > 1 for row in rows.values())
    }
    if not study.x_axis or not panels:
        return None
    figure, axes = plots.figure(
        1, len(panels), title=study.title, panel=(4.6 + 3.4 / len(panels), 4.4)
    )
    for ax, ((panel, quantity), rows) in zip(axes, panels.items(), strict=True):
        columns = list(next(iter(rows.values())))
        means, sds = (
            {name: [result.mean_and_sd[i] for result in row.values()] for name, row in rows.items()}
            for i in (0, 1)
        )
        looks = {name: _look(name) for name in rows}
        options = {"ax": ax, "spread": sds, "looks": looks, "legend": False, "title": panel}
        plot: Any = plots.against_depth if study.x_axis == "layers" else plots.lines
        plot(columns, means, xlabel=study.x_axis, ylabel=f"{quantity}, measured", **options)
    plots.legend(axes[0], panel=figure)
    return figure


def _look(row: str) -> dict[str, Any]:
    """A model with DropEdge is dashed in the model's colour, and an ablation is dotted."""
    from minignn import plots

    model = row.removesuffix("-dropedge")
    if row in plots.COLOURS or row.endswith("layers"):
        return {}
    if model in plots.COLOURS:
        look = plots.look(model)
        return {**look, "label": f"{look['label']} + DropEdge", "linestyle": "--"}
    return {"linestyle": ":"}
