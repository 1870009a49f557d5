"""Run a study or draw a figure by name, and write the result to a folder."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from minignn.datasets import Dataset, load
from minignn.errors import InputError, require_count, unknown
from minignn.experiments.figures import FIGURES
from minignn.experiments.records import read_records
from minignn.experiments.studies import STUDIES
from minignn.experiments.studies.study import Cell, Study
from minignn.experiments.sweeps import Job, Measure, repeat, sweep
from minignn.experiments.tables import Result, as_csv, as_figure, as_markdown, collect
from minignn.models import Base


def reproduce(
    name: str,
    out: str | Path,
    *,
    data: Sequence[Dataset] = (),
    runs: int | None = None,
    full: bool = False,
    epochs: int | None = None,
    workers: int | None = None,
    file_format: str = "png",
) -> list[Path]:
    """Write the table or figure `name` into the folder `out`, and return the files' paths.

    A table's runs are kept in out/runs.jsonl, so a second call trains only what is missing.
    `full` asks for the paper's data sets and number of runs; `data` and `runs` override either.
    """
    if name not in STUDIES and name not in FIGURES:
        raise unknown("table or figure", name, [*STUDIES, *FIGURES])
    out = Path(out)
    if name in FIGURES:
        from minignn import plots

        if len(data) > 1 or runs is not None or full or epochs is not None:
            raise InputError(f"{name} is a figure: it takes one data set, and no runs or epochs")
        out.mkdir(parents=True, exist_ok=True)
        figure = FIGURES[name].draw(data[0] if data else None)
        return [plots.save(figure, out / f"{name}.{file_format}")]

    study = STUDIES[name]
    if runs is None:
        runs = study.paper_runs if full else study.laptop_runs
    require_count("runs", runs)
    data = data or [load(each) for each in (study.datasets if full else study.laptop_datasets)]
    cells = [(each, cell) for each in data for cell in study.cells(each.name)]
    if epochs is not None:
        study = replace(study, method=f"{study.method} Shortened to at most {epochs} epochs.")
        cells = [(d, cell._replace(model=replace(cell.model, epochs=epochs))) for d, cell in cells]
    jobs = jobs_for([(each, cell) for each, cell in cells if full or not cell.costly], runs)
    records = sweep(jobs, out / "runs.jsonl", workers=workers)
    results = collect([(each.name, cell) for each, cell in cells], records)
    return _write(name, study, results, out, file_format)


def jobs_for(cells: Iterable[tuple[Dataset, Cell]], runs: int) -> list[Job]:
    """The jobs that fill these cells. Cells with the same model share its runs."""
    measures: dict[tuple[Base, Dataset], list[Measure]] = defaultdict(list)
    for data, cell in cells:
        wanted, measure = measures[cell.model, data], cell.quantity.measure
        wanted += [measure] if measure and measure not in wanted else []
    return [job for key, wanted in measures.items() for job in repeat(*key, runs, measures=wanted)]


def redraw(
    records: str | Path, out: str | Path, name: str | None = None, *, file_format: str = "png"
) -> list[Path]:
    """Write one table, or all of them, from a file of recorded runs. Nothing is trained."""
    if name is not None and name not in STUDIES:
        raise unknown("table", name, STUDIES)
    recorded, paths = read_records(records), []
    papers = {data for study in STUDIES.values() for data in study.datasets}
    others = sorted({record["data"] for record in recorded} - papers)
    for each in [name] if name else STUDIES:
        study = STUDIES[each]
        names = [*study.datasets, *others]
        results = collect([(data, cell) for data in names for cell in study.cells(data)], recorded)
        shown = {*study.datasets, *(result.data for result in results if result.values)}
        results = [result for result in results if result.data in shown]
        paths += _write(each, study, results, Path(out), file_format)
    return paths


def _write(name: str, study: Study, results: list[Result], out: Path, suffix: str) -> list[Path]:
    out.mkdir(parents=True, exist_ok=True)
    paths, markdown, table = (
        [out / f"{name}.md", out / f"{name}.csv"],
        as_markdown(study, results),
        as_csv(results),
    )
    if figure := as_figure(study, results):
        # A figure carries the hash of its numbers, so that a stale one can be found.
        stamp = hashlib.sha256(table.encode()).hexdigest()
        paths.append(out / f"{name}.{suffix}")
        figure.savefig(paths[-1], dpi=100, metadata={"Title": f"{name} {stamp}"})
        markdown += f"\n![{study.title}]({paths[-1].name})\n"
    for path, text in zip(paths, (markdown, table), strict=False):
        path.write_text(text, encoding="utf-8", newline="\n")
    return paths
