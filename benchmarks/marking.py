"""Time the marking of a made-up class, and check every mark against what was handed in."""

import argparse
import csv
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from minignn.course.exercise import catalogue

TUTORIALS = Path(__file__).parents[1] / "tutorials"
EXERCISES = [one for one in catalogue().values() if not one.is_stage]
FAULTS = {"timeout": "while True: pass", "error": "import os; os._exit(1)"}


def answer(exercise, rng):
    """The source of an answer, and the status that it should get."""
    chance = rng.random()
    if chance < 0.7:
        return (TUTORIALS / "solutions" / exercise.path.name).read_text("utf-8"), "passed"
    if chance < 0.99:
        return exercise.handout, "wrong" if exercise.name.startswith("debug") else "not started"
    status = "timeout" if chance > 0.998 else "error"
    return f"def {exercise.function}(*arrays, **constants):\n    {FAULTS[status]}\n", status


def hand_in(folder, rng, *, as_notebooks):
    """Write one student's work: a file for each exercise, or each lesson's notebook."""
    folder.mkdir()
    answers = {exercise: answer(exercise, rng) for exercise in EXERCISES}
    for lesson in TUTORIALS.glob("notebooks/*.ipynb") if as_notebooks else []:
        notebook = json.loads(lesson.read_bytes())
        for exercise, (source, _) in answers.items():
            if exercise.lesson == int(lesson.name[:2]):
                cell = {"cell_type": "code", "source": f"{source}\nmark({exercise.function})"}
                notebook["cells"].append(cell)
        (folder / lesson.name).write_text(json.dumps(notebook), "utf-8")
    for exercise, (source, _) in {} if as_notebooks else answers.items():
        (folder / exercise.path.name).write_text(source, "utf-8")
    return {(folder.name, exercise.name): status for exercise, (_, status) in answers.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=100)
    rng, expected = random.Random(0), {}
    with tempfile.TemporaryDirectory() as scratch:
        for i in range(parser.parse_args().students):
            expected |= hand_in(Path(scratch, f"student {i}"), rng, as_notebooks=i % 2)
        marks, start = Path(scratch, "marks.csv"), time.perf_counter()
        command = [sys.executable, TUTORIALS / "mark.py", "--class", scratch, "--csv", marks]
        subprocess.run(command, check=True)
        seconds = time.perf_counter() - start
        rows = csv.DictReader(marks.read_text("utf-8").splitlines())
        given = {(row["student"], row["exercise"]): row["status"] for row in rows}
    print(f"{len(given)} answers in {seconds:.0f} s: {dict(Counter(given.values()))}")
    if given != expected:
        sys.exit(f"marks that are not as expected: {sorted(given.items() - expected.items())}")


if __name__ == "__main__":
    main()
