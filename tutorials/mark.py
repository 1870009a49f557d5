"""Mark the exercises. Exits with 0 if all that were marked pass, and with 1 otherwise."""

import argparse
import json
import multiprocessing
import os
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from marking import EXERCISES, Exercise, Mark, judge

from minignn.errors import unknown


def select(name: str | None) -> list[Exercise]:
    """All the exercises, one lesson's, or the one with this name or file name."""
    if name is None:
        return list(EXERCISES.values())
    if name.isdecimal():
        chosen = [exercise for exercise in EXERCISES.values() if exercise.lesson == int(name)]
        if not chosen:
            raise ValueError(f"lesson {name} has no exercises that mark themselves")
        return chosen
    if Path(name).stem not in EXERCISES:
        raise unknown("exercise", name, EXERCISES)
    return [EXERCISES[Path(name).stem]]


def judge_by_name(name: str, folder: Path) -> Mark:
    return judge(EXERCISES[name], folder)


def marks(
    exercises: list[Exercise], folder: Path, timeout: float
) -> Iterator[tuple[Exercise, Mark]]:
    """Mark in a second process, so that an endless loop or a crash costs only its own mark."""
    waiting = list(exercises)
    while waiting:
        with multiprocessing.get_context("spawn").Pool(1) as worker:
            worker.apply(os.dup2, (2, 1))  # standard output is for the marks alone
            while waiting:
                exercise = waiting.pop(0)
                result = worker.apply_async(judge_by_name, (exercise.name, folder))
                try:
                    yield exercise, result.get(timeout)
                except multiprocessing.TimeoutError:
                    yield exercise, Mark("timeout", f"No result in {timeout:g} s: an endless loop?")
                    break


def as_text(exercise: Exercise, mark: Mark) -> str:
    details = [f"wrong gradient for: {', '.join(mark.wrong)}"] if mark.wrong else []
    if mark.hint:
        details.append(f"hint: {mark.hint}")
    if mark.smallest_input:
        details.append("smallest failing input:")
        details += [f"  {name} = {value}" for name, value in mark.smallest_input.items()]
    if mark.printed:
        details += ["on which your code prints:", textwrap.indent(mark.printed.rstrip(), "  ")]
    headline = f"lesson {exercise.lesson:<2}  {exercise.name:<24} {mark.status}"
    return "\n".join([headline, *(textwrap.indent(detail, "    ") for detail in details)])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="?", help="an exercise or a lesson's number (default: all)")
    parser.add_argument("--json", action="store_true", help="print one object, for a gradebook")
    parser.add_argument("--folder", type=Path, help="the answers (default: tutorials/exercises)")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for each (default: 60)")
    args = parser.parse_args()
    is_file = args.name is not None and Path(args.name).is_file()
    folder = args.folder or (
        Path(args.name).parent if is_file else Path(__file__).parent / "exercises"
    )
    try:
        exercises = select(args.name)
        if not folder.is_dir():
            raise ValueError(f"there is no folder {folder}")
    except ValueError as error:
        parser.exit(2, f"mark.py: {error}\n")

    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = scratch  # or it leaves a folder behind
        for exercise, mark in marks(exercises, folder, args.timeout):
            rows.append({"name": exercise.name, "lesson": exercise.lesson, **asdict(mark)})
            if not args.json:
                print(as_text(exercise, mark), flush=True)
    passed = sum(row["status"] == "passed" for row in rows)
    summary = {"passed": passed, "total": len(rows), "exercises": rows}
    print(json.dumps(summary) if args.json else f"\n{passed} of {len(rows)} passed")
    return int(passed < len(rows))


if __name__ == "__main__":
    sys.exit(main())
