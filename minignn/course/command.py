"""Mark the exercises of one student, or of a whole class."""

import argparse
import csv
import io
import json
import os
import sys
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from textwrap import indent

from minignn.course import answers, gradebook
from minignn.course.display import present
from minignn.course.exercise import Exercise, catalogue, select
from minignn.course.gradebook import GradebookRow
from minignn.errors import InputError, require_suffix
from minignn.training import outputs

SECONDS, SECONDS_IN_CLASS = 60, 10  # for one answer; a right one takes a fraction of a second


def main(default_folder: Path, *, with_starters: bool = False) -> int:
    """Run the command. `with_starters` first writes any starter that the default folder lacks."""
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    what = "exercises, lessons' numbers, or assignment (default: every exercise)"
    option("names", nargs="*", metavar="NAME", help=what)
    whose = parser.add_mutually_exclusive_group().add_argument
    whose("--folder", type=Path, metavar="DIR", help=f"the answers (default: {default_folder})")
    whose("--class", type=Path, metavar="DIR", dest="students", help="a folder for each student")
    whose("--hand-out", type=Path, metavar="DIR", help="mark nothing, and write the starters here")
    option("--csv", type=Path, metavar="FILE", help="write a row for each student and exercise")
    option("--overwrite", action="store_true", help="replace that file even if it has been edited")
    option("--json", action="store_true", help="print one object, for a gradebook")
    option("--exercises", type=Path, metavar="DIR", help="exercises of your own, one file each")
    limits = f"{SECONDS}, or {SECONDS_IN_CLASS} with --class"
    option("--timeout", type=float, help=f"seconds for each answer (default: {limits})")
    try:
        return _run(parser.parse_intermixed_args(), default_folder, with_starters)
    except InputError as error:
        parser.exit(2, f"mark.py: {error}\n")
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _run(args: argparse.Namespace, default_folder: Path, with_starters: bool) -> int:
    for folder in (args.folder, args.students, args.exercises):
        if folder and not folder.is_dir():
            raise InputError(f"there is no folder {folder}")
    if args.timeout is not None and not args.timeout > 0:
        raise InputError("--timeout must be more than 0 seconds")
    known = catalogue(args.exercises)
    exercises = list(dict.fromkeys(one for name in args.names for one in select(name, known)))
    exercises = exercises or [one for one in known.values() if not one.is_stage]
    if args.hand_out:
        present(f"starters written to {args.hand_out}: {_hand_out(exercises, args.hand_out)}")
        return 0
    if with_starters and not (args.students or args.folder):
        _hand_out(exercises, default_folder)

    strays: list[Path] = []
    if args.students:
        handed_in, strays = _students(args.students)
    else:
        named = {Path(name).stem: Path(name) for name in args.names if Path(name).is_file()}
        folder = args.folder or default_folder
        others = [path for path in sorted(folder.iterdir()) if path.stem not in named]
        is_all_named = len(named) == len(exercises) and not args.folder
        handed_in = {folder.resolve().name: [*named.values(), *([] if is_all_named else others)]}
    if args.csv:
        require_suffix(args.csv, ".csv")
        code = (path for files in handed_in.values() for path in files if path.suffix != ".csv")
        inputs = *code, *(one.path for one in exercises)
        outputs.require_writable(args.csv, *inputs, kind=outputs.UNEDITED, overwrite=args.overwrite)

    usual = SECONDS_IN_CLASS if args.students else SECONDS
    book = gradebook.mark_all(handed_in, answers.Settings(exercises, known, usual, args.timeout))
    book.not_marked["in no student's folder"] = strays
    rows = book.rows
    if args.csv:
        outputs.write_text(args.csv, _as_csv(rows), outputs.UNEDITED, args.overwrite)
    passed = sum(bool(row.mark) for row in rows)
    if args.json:
        marks = [_as_object(row, with_student=bool(args.students)) for row in rows]
        not_marked = [str(path) for paths in book.not_marked.values() for path in paths]
        totals = {"passed": passed, "total": len(rows)}
        print(json.dumps({**totals, "exercises": marks, "not_marked": not_marked}))
    else:
        lines = gradebook.summary(book) if args.students else map(_as_text, rows)
        present("\n".join([*lines, "", f"{passed} of {len(rows)} passed"]))
    return 0 if args.students or passed == len(rows) else 1


def _hand_out(exercises: list[Exercise], folder: Path) -> int:
    """Write each starter that is not there yet, so that nobody's work is overwritten."""
    if folder.is_file():
        raise InputError(f"{folder} is a file; --hand-out needs a folder")
    folder.mkdir(parents=True, exist_ok=True)
    new = [one for one in exercises if not one.is_stage and not (folder / one.path.name).exists()]
    for exercise in new:
        outputs.write_text(folder / exercise.path.name, exercise.handout)
    return len(new)


def _students(folder: Path) -> tuple[dict[str, list[Path]], list[Path]]:
    """Each student's files: those in a folder, or one notebook, named after them. And the rest."""
    handed_in: dict[str, list[Path]] = defaultdict(list)
    strays = []
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith(".") or entry.name in ("__MACOSX", "__pycache__"):
            continue
        if entry.is_dir():
            handed_in[entry.name] += answers.files_below(entry)
        elif answers.is_notebook(entry):
            handed_in[entry.stem].append(entry)
        elif entry.suffix != ".csv":
            strays.append(entry)
            print(f"not marked, since it is in no student's folder: {entry.name}", file=sys.stderr)
    if not handed_in:
        raise InputError(f"{folder} needs a folder for each student; for one student, use --folder")
    return handed_in, strays


def _as_csv(rows: list[GradebookRow]) -> str:
    """The first row ends in the whole table's checksum, by which an edit is noticed."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["student", "exercise", "status", "kind", "hint", "file", "checksum"])
    for k, row in enumerate(rows):
        writer.writerow([*_cells(row), "" if k else outputs.BLANK_CHECKSUM])
    return outputs.with_checksum(text.getvalue())


def _cells(row: GradebookRow) -> list[str]:
    mark = row.mark
    hint = mark.hint.replace("\n", " ")
    cells = [row.student, row.exercise.name, mark.status, mark.kind or "", hint, row.file]
    return [outputs.as_text(cell.encode("utf-8", "replace").decode()) for cell in cells]


def _as_object(row: GradebookRow, *, with_student: bool) -> dict[str, object]:
    who = {"student": row.student} if with_student else {}
    return {**who, "name": row.exercise.name, "lesson": row.exercise.lesson, **asdict(row.mark)}


def _as_text(row: GradebookRow) -> str:
    lesson = f"lesson {row.exercise.lesson:<2}  " if row.exercise.lesson else ""
    headline = f"{lesson}{row.exercise.name:<24} {row.mark.status}"
    return "\n".join([headline, *(indent(line, "    ") for line in row.mark.details())])
