"""Run a study or draw a figure by name, and write the result to a folder."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure

from minignn import plots
from minignn.datasets import Dataset
from minignn.errors import InputError, require_count, unknown
from minignn.experiments.figures import FIGURES
from minignn.experiments.records import describe, model_key, read_records
from minignn.experiments.sweeps import Job, Measure, repeat, sweep
from minignn.models import Base
from minignn.tools.papers.studies import STUDIES
from minignn.tools.papers.studies.study import Cell, Study
from minignn.tools.papers.table_figures import as_figure
from minignn.tools.papers.tables import Result, as_csv, as_markdown, collect, escaped
from minignn.training.outputs import replacing, require_writable

PAPERS_DATA = {data for study in STUDIES.values() for data in study.datasets}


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
    panels: str | None = None,
    inputs: Sequence[str | Path | None] = (),
) -> list[Path]:
    """Write the table or figure `name` into the folder `out`, and return the files' paths.

    A table's runs are kept in out/runs.jsonl, so a second call trains only what is missing.
    `full` asks for the paper's data sets and number of runs; `data` and `runs` override either.
    `panels`, such as "svg", also writes each of the figure's panels by itself, in out/panels.
    `inputs` are the files that `data` came from, which no output may replace.
    """
    if name not in STUDIES and name not in FIGURES:
        raise unknown("table or figure", name, [*STUDIES, *FIGURES])
    _require_formats(file_format, panels)
    if name in FIGURES:
        if runs is not None or full or epochs is not None:
            raise InputError(f"{name} is a figure: it takes no --runs, --full or --epochs")
        if len(data) > 1 and not FIGURES[name].takes_several:
            raise InputError(f"{name} is a figure of one data set")
        (path,) = outputs(out, name, [file_format], inputs)
        options = {"workers": workers} if name == "smoothing" else {}  # the rest use one core
        figure = FIGURES[name].draw(*data, **options)
        return [plots.save(figure, path), *save_panels(figure, path, panels)]

    study = STUDIES[name]
    if runs is None:
        runs = study.paper_runs if full else study.laptop_runs
    require_count("runs", runs)
    paths = outputs(out, name, ["md", "csv", file_format], inputs)
    default_data = study.datasets if full else study.laptop_datasets
    data = _named_apart(data) or [study.load(each) for each in default_data]
    cells = [(each, cell) for each in data for cell in study.cells(each.name)]
    if not cells:
        raise InputError(f"{name} makes its own graphs; leave out --data")
    if epochs is not None:
        method = f"{study.method} Shortened to at most {epochs} epochs."
        study = replace(study, method=method, claim=None)  # short runs need not bear out the claim
        cells = [(d, cell._replace(model=replace(cell.model, epochs=epochs))) for d, cell in cells]
    jobs = jobs_for([(each, cell) for each, cell in cells if full or not cell.costly], runs)
    records = sweep(jobs, Path(out) / "runs.jsonl", workers=workers)
    results = collect([(each.name, cell) for each, cell in cells], records)
    splits = [_split_used(each, runs) for each in data if each.name not in study.datasets]
    return _write(paths, study, results, panels, splits)


def jobs_for(cells: Iterable[tuple[Dataset, Cell]], runs: int) -> list[Job]:
    """The jobs that fill these cells. Cells with the same model share its runs."""
    measures: dict[tuple[Base, Dataset], list[Measure]] = defaultdict(list)
    for data, cell in cells:
        wanted, measure = measures[cell.model, data], cell.quantity.measure
        wanted += [measure] if measure and measure not in wanted else []
    return [job for key, wanted in measures.items() for job in repeat(*key, runs, measures=wanted)]


def redraw(
    records: str | Path,
    out: str | Path,
    name: str | None = None,
    *,
    file_format: str = "png",
    panels: str | None = None,
) -> list[Path]:
    """Write one table, or all of them, from a file of recorded runs. Nothing is trained."""
    if name is not None and name not in STUDIES:
        raise unknown("table", name, STUDIES)
    _require_formats(file_format, panels)
    recorded, written = read_records(Path(records).expanduser()), []
    names = _distinct_names(
        (record["data"], record["fingerprint"])
        for record in recorded
        if record["data"] not in PAPERS_DATA
    )
    for record in recorded:
        record["data"] = names.get((record["data"], record["fingerprint"]), record["data"])

    for each in [name] if name else STUDIES:
        study, paths = STUDIES[each], outputs(out, each, ["md", "csv", file_format], [records])
        data_names = [*study.datasets, *sorted(names.values())]
        cells = [(data, cell) for data in data_names for cell in study.cells(data)]
        results = collect(cells, recorded)
        shown = {*study.datasets, *(result.data for result in results if result.values)}
        written += _write(paths, study, [r for r in results if r.data in shown], panels)
    return written


def unused_runs(records: str | Path) -> int:
    """How many of a file's runs have settings that are in no table."""
    recorded = read_records(Path(records).expanduser())
    in_tables = {
        (data, model_key(describe(cell.model)))
        for data in {record["data"] for record in recorded}
        for study in STUDIES.values()
        for cell in study.cells(data)
    }
    return sum((record["data"], model_key(record)) not in in_tables for record in recorded)


def _distinct_names(graphs: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """A name for each (name, fingerprint). Graphs that share one get part of their fingerprint."""
    graphs = set(graphs)
    count = Counter(name for name, _ in graphs)
    return {
        (name, fingerprint): name if count[name] == 1 else f"{name} ({fingerprint[:6]})"
        for name, fingerprint in graphs
    }


def _named_apart(data: Sequence[Dataset]) -> list[Dataset]:
    """Cells find their runs and their published figures by name, so a name must mean one graph."""
    graphs = {}
    for each in data:
        is_lookalike = each.name in PAPERS_DATA and (each.is_user_graph or each.recipe.nodes)
        graphs[f"your {each.name}" if is_lookalike else each.name, each.fingerprint()] = each
    names = _distinct_names(graphs)
    return [replace(each, name=names[key]) for key, each in graphs.items()]


def _split_used(data: Dataset, runs: int) -> str:
    """Which nodes the runs on `data` were trained and scored on, as a sentence."""
    first, used = data.splits[0], min(runs, len(data.splits))
    sizes = f"{len(first.train):,} training, {len(first.val):,} validation"
    sizes += f" and {len(first.test):,} test nodes"
    if used == 1:
        text = f"On {data.name}, every run has the same split ({first.name}): {sizes}."
    else:
        text = f"On {data.name}, the runs take turns on {used} splits. The first has {sizes}."
    return text + " Its scores are micro-F1." * data.is_multilabel


def _require_formats(*formats: str | None) -> None:
    for each in formats:
        if each is not None and each not in plots.FORMATS:
            raise unknown("figure format", each, plots.FORMATS)


def outputs(
    out: str | Path, name: str, suffixes: list[str], inputs: Sequence[str | Path | None]
) -> list[Path]:
    """The files to be written, checked before any long work."""
    folder = Path(out).expanduser()
    if folder.suffix[1:].lower() in (*plots.FORMATS, "md", "csv", "jsonl") and not folder.is_dir():
        raise InputError(f"{out} looks like a file; name a folder, and {name} is saved inside it")
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{name}.{suffix}" for suffix in suffixes]
    for path in paths:
        require_writable(path, *inputs)
    return paths


def _write(
    paths: list[Path],
    study: Study,
    results: list[Result],
    panels: str | None,
    splits: Sequence[str] = (),
) -> list[Path]:
    """Write the Markdown, the CSV and, if there is anything to draw, the figure and its panels."""
    markdown_path, csv_path, figure_path = paths
    markdown, table = as_markdown(study, results, splits), as_csv(study, results)
    written, links = [markdown_path, csv_path], [f"[the table as CSV]({csv_path.name})"]
    if figure := as_figure(study, results):
        # A figure carries the hash of its words and numbers, so that a stale one can be found.
        contents = figure.get_suptitle() + figure.get_supxlabel() + table
        stamp = hashlib.sha256(contents.encode()).hexdigest()
        title = f"{figure_path.stem} {stamp}"
        written.append(plots.save(figure, figure_path, title=title))
        for path, name in save_panels(figure, figure_path, panels, title).items():
            written.append(path)
            links.append(f"[{escaped(name)}](panels/{path.name})")
        markdown += f"\n![{escaped(plots.describe(figure))}]({figure_path.name})\n"
    markdown += f"\nFor slides: {'; '.join(links)}.\n"
    for path, text in ((markdown_path, markdown), (csv_path, table)):
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8", newline="\n")
    return written


def save_panels(
    figure: Figure, whole: Path, file_format: str | None, title: str = ""
) -> dict[Path, str]:
    """Each panel's file, in a folder beside the `whole` figure, and what the panel shows."""
    saved = {}
    for number, panel in enumerate(plots.panels(figure) if file_format else (), 1):
        path = whole.parent / "panels" / f"{whole.stem}-{number}.{file_format}"
        saved[plots.save(panel, path, title=title)] = plots.describe(panel)
    return saved
