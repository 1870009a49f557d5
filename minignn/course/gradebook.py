"""A mark for each student and exercise, and the names of the files that were not marked."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from minignn.course import answers
from minignn.course.answers import Settings
from minignn.course.exercise import Exercise
from minignn.course.marker import Mark
from minignn.course.workers import Job, Marks, run_jobs
from minignn.errors import InputError

BEST_FIRST = ["passed", "flagged", "wrong", "forward changed", "error", "timeout", "not started"]
# What a notebook's worker needs: the shell, and the slowest of the lessons' imports.
_FOR_NOTEBOOKS = [
    "minignn.course.notebooks",
    "minignn.course.drawing",
    "minignn.tools.explain",
    "hypothesis",
    "IPython.core.completerlib",
]


class GradebookRow(NamedTuple):
    student: str
    exercise: Exercise
    mark: Mark
    file: str


class Gradebook(NamedTuple):
    rows: list[GradebookRow]
    not_marked: dict[str, list[Path]]  # by student


def mark_all(handed_in: dict[str, list[Path]], settings: Settings) -> Gradebook:
    """Mark each student's files. Of several answers to one exercise, the best counts."""
    files = [path for paths in handed_in.values() for path in paths]
    marks = _mark_files([path for path in files if answers.may_answer(path, settings)], settings)
    book = Gradebook([], {})
    for student, paths in handed_in.items():
        unmarked = book.not_marked[student] = [path for path in paths if not marks.get(path)]
        for exercise in settings.exercises:
            found = [path for path in paths if exercise in marks.get(path, {})]
            tried = [
                GradebookRow(student, exercise, marks[path][exercise], str(path)) for path in found
            ]
            hint = f"There is no {exercise.file_name}.py, and no notebook that answers it."
            missing = GradebookRow(student, exercise, Mark("missing", hint), "")
            row = min(tried, key=lambda row: BEST_FIRST.index(row.mark.status), default=missing)
            book.rows.append(row if row.mark else _naming(unmarked, row, settings))
    return book


def _mark_files(paths: list[Path], settings: Settings) -> dict[Path, Marks]:
    notebooks = [path for path in paths if answers.is_notebook(path)]
    if notebooks and find_spec("IPython") is None:
        raise InputError(f"marking {notebooks[0].name} needs IPython: pip install ipython")
    jobs: dict[Job, Path] = {}
    for path in paths:
        is_notebook = answers.is_notebook(path)
        run = import_module(_FOR_NOTEBOOKS[0]).mark_notebook if is_notebook else answers.mark_script
        jobs[partial(run, path.absolute(), settings)] = path
    imports = [answers.__name__, *(_FOR_NOTEBOOKS if notebooks else [])]
    marks = {}
    for job, result in tqdm(run_jobs([*jobs], imports), total=len(jobs), leave=False, disable=None):
        if isinstance(result, Mark):  # the file as a whole failed
            named = set(answers.named_for(jobs[job], settings.known)) & set(settings.exercises)
            result = dict.fromkeys(named, result)
        marks[jobs[job]] = result
    return marks


def _naming(unmarked: list[Path], row: GradebookRow, settings: Settings) -> GradebookRow:
    """The row, with a hint that names the unmarked files in which a better answer might be."""
    names: list[str] = []
    for path in unmarked:
        named_for = answers.named_for(path, settings.known)
        is_unused = not named_for and not path.name.startswith((".", "__"))
        is_code = path.suffix.lower() in (".py", ".ipynb", ".zip") or path.name == "solutions"
        if row.exercise in named_for:
            names.insert(0, path.name)
        elif is_unused and (is_code or row.mark.status == "missing"):
            names.append(path.name)
    hint = f"{row.mark.hint}\nNot marked: {_some(names, 8)}.".strip()
    return row._replace(mark=replace(row.mark, hint=hint)) if names else row


def _some(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def summary(book: Gradebook) -> list[str]:
    """How each exercise went, the commonest mistakes, the flags, and the files not marked."""
    statuses, mistakes, owners = defaultdict(list), defaultdict(list), defaultdict(list)
    flagged = []
    for student, exercise, mark, _ in book.rows:
        statuses[exercise.name].append(mark.status)
        if mark.status in ("wrong", "forward changed"):
            hint = mark.hint.partition("\n")[0]
            mistakes[exercise.name, mark.kind or hint].append(hint)
        elif mark.status == "flagged":
            flagged.append(f"  {student}: {exercise.name} ({mark.kind})")
    for student, paths in book.not_marked.items():
        for name in dict.fromkeys(path.name + "/" * path.is_dir() for path in paths):
            owners[name].append(student)

    lines = []
    for name, given in statuses.items():
        counts = (f"{count} {status}" for status, count in Counter(given).most_common())
        lines.append(f"{name:<24} {', '.join(counts)}")
    commonest = sorted(mistakes.items(), key=lambda item: -len(item[1]))[:10]
    sections = {
        "The commonest mistakes, by the number of students:": [
            f"{len(hints):>4}  {name}: {Counter(hints).most_common(1)[0][0]}"
            for (name, _), hints in commonest
        ],
        "Flagged, for you to read:": flagged,
        "Not marked:": [f"  {name}: {_some(owners[name], 8)}" for name in sorted(owners)],
    }
    for heading, entries in sections.items():
        lines += ["", heading, *entries] if entries else []
    return lines
