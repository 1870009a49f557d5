"""From a study's cells and the recorded runs to Markdown and CSV."""

import csv
import io
import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import NamedTuple

from minignn import plots
from minignn.experiments.records import Record, describe, model_key, same_code
from minignn.tools.papers.studies.study import Cell, Means, Study
from minignn.training import mean_and_sd
from minignn.training.outputs import as_text


class Result(NamedTuple):
    """A cell, the value from each of its finished runs, and how many more diverged."""

    cell: Cell
    data: str
    values: list[float]
    diverged: int
    undefined: int = 0  # runs with no such value, as MADGap on a graph with no remote pairs
    splits: int = 1  # how many different splits the runs were on

    @property
    def mean_and_sd(self) -> tuple[float, float]:
        return mean_and_sd(self.values) if self.values else (math.nan, math.nan)

    @property
    def band(self) -> tuple[float, float]:
        """One standard deviation either side of the mean, but never outside what is possible."""
        (mean, sd), (least, most) = self.mean_and_sd, self.cell.quantity.limits
        return max(mean - sd, least), min(mean + sd, most)


Rows = dict[str, dict[Hashable, Result]]  # by row, then by column


def collect(cells: Iterable[tuple[str, Cell]], records: list[Record]) -> list[Result]:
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
        values = [value for value in values if not math.isnan(value)]
        diverged, undefined = len(unique) - len(finished), len(measured) - len(values)
        splits = len({split for _, split in unique})
        results.append(Result(cell, data, values, diverged, undefined, splits))
    return results


def graph_of(result: Result) -> str:
    """The graph or task that a result is of: its panel, or in a table of one panel its column."""
    return result.cell.panel or result.data


def verdicts(study: Study, results: list[Result]) -> dict[str, bool]:
    """Whether the study's claim holds on each graph that has the runs to test it."""
    if study.claim is None:
        return {}
    means: dict[str, Means] = defaultdict(dict)
    results = [r for r in results if r.values and r.cell.quantity.name == study.claim.quantity]
    for result in results:
        # Splits differ in difficulty, so a mean over only some of them is no evidence.
        if all(result.splits >= other.splits for other in results if other.data == result.data):
            row = means[graph_of(result)].setdefault(result.cell.row, {})
            row[result.cell.column] = result.mean_and_sd[0]
    found = {}
    for graph, table in means.items():
        with suppress(LookupError):
            found[study.proper_name(graph)] = study.claim.holds(table)
    return found


def finding(study: Study, results: list[Result]) -> str:
    """The study's claim, for the graphs on which it holds; or "" if it holds nowhere."""
    holds = [graph for graph, is_true in verdicts(study, results).items() if is_true]
    return f"On {_listed(holds, 'and')}, {_claim(study)}" if holds else ""


def title_and_exceptions(study: Study, results: list[Result]) -> tuple[str, str]:
    """A sentence that says what holds, and one for the caption that says where it does not."""
    found = verdicts(study, results)
    if not found:
        return study.title, ""
    if not any(found.values()):
        return f"These runs do not show that {_claim(study)}", ""
    graphs = dict.fromkeys(study.proper_name(graph_of(r)) for r in results if r.values)
    fails = [graph for graph in found if not found[graph]]
    untested = [graph for graph in graphs if graph not in found]
    exceptions = [f"This does not hold on {_listed(fails, 'or')}."] if fails else []
    if untested:
        exceptions.append(f"There are too few runs to tell on {_listed(untested, 'or')}.")
    return finding(study, results), " ".join(exceptions)


def _claim(study: Study) -> str:
    """The claim as part of a longer sentence. Only a name, such as GCNII, keeps its capital."""
    text = study.claim.text if study.claim else ""
    return re.sub(r"^[A-Z](?=[a-z]*\b)", lambda first: first[0].lower(), text)


def _listed(names: list[str], last: str) -> str:
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def by_panel(results: Iterable[Result]) -> dict[tuple[str, str], Rows]:
    """The table of each (panel, quantity)."""
    panels: dict[tuple[str, str], Rows] = {}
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
    parts += [f"{result.undefined} undefined"] if result.undefined else []
    published = f" [{result.cell.published}]" if result.cell.published else ""
    return (", ".join(parts) or "not run") + published


def escaped(text: str) -> str:
    """Names come from users' files, so they must not become links, tags or formulas."""
    return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", " ".join(text.split()))


def as_markdown(study: Study, results: list[Result], splits: Iterable[str] = ()) -> str:
    """`splits` are sentences on the splits of data sets that are not the paper's."""
    has_papers_data = any(result.data in study.datasets for result in results)
    about = [study.split * has_papers_data, *map(escaped, splits), study.method]
    key = "Each cell is **measured mean** ± standard deviation (number of runs)."
    if any(result.cell.published for result in results):
        key += " [Published figures] are in brackets; † marks one not confirmed against a source."
    lines = [f"# {study.title}", "", " ".join(filter(None, about)), "", key]
    if study.claim and (found := verdicts(study, results)):
        answers = [f"{escaped(graph)}: {'yes' if found[graph] else 'no'}" for graph in found]
        lines += ["", f"Claim tested on these means: {study.claim.text}. {'; '.join(answers)}."]
    for (panel, quantity), rows in by_panel(results).items():
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        table = [[study.x_axis, *(escaped(study.proper_name(column)) for column in columns)]]
        table += [["---"] * (len(columns) + 1)]
        for name, row in rows.items():
            table += [[escaped(plots.look(name)["label"]), *(_text(row[c]) for c in columns)]]
        heading = f"{escaped(study.proper_name(panel))}: {quantity}" if panel else quantity
        lines += ["", f"## {heading}", ""]
        lines += ["| " + " | ".join(row) + " |" for row in table]
    return "\n".join(lines) + "\n"


def as_csv(study: Study, results: list[Result]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    headers = ["data", "quantity", "model", study.x_axis or "graph"]
    writer.writerow([*headers, "runs", "diverged", "mean", "sd", "published"])
    for result in results:
        cell, n = result.cell, len(result.values)
        mean, sd = (f"{x:.4f}" for x in result.mean_and_sd)
        where = (result.data, cell.quantity.name, cell.row, study.proper_name(cell.column))
        names = map(as_text, where)
        writer.writerow([*names, n, result.diverged, mean * (n > 0), sd * (n > 1), cell.published])
    return text.getvalue()
