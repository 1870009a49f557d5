import json
import subprocess
import sys
from pathlib import Path

import pytest

from minignn.course import marker
from minignn.course.answers import run_script
from minignn.course.exercise import BUILT_IN, catalogue

TUTORIALS = Path(__file__).parents[2] / "tutorials"
STARTERS, SOLUTIONS = BUILT_IN, TUTORIALS / "solutions"

EXERCISES = {name: one for name, one in catalogue().items() if not one.is_stage}
PLANTED = [name for name in EXERCISES if name.startswith("debug_")]


def judge(exercise, folder):
    try:
        return marker.judge(exercise, run_script(folder / exercise.path.name))
    except (Exception, SystemExit) as error:
        return marker.from_error(error)


def edited(folder, name, *changes, start=SOLUTIONS):
    """Write a copy of an exercise with each (old, new) replaced, and return its folder."""
    source = (start / f"{name}.py").read_text(encoding="utf-8")
    for old, new in changes:
        assert old in source
        source = source.replace(old, new)
    (folder / f"{name}.py").write_text(source, encoding="utf-8")
    return folder


def mark(*arguments, cwd):
    command = [sys.executable, "-B", TUTORIALS / "mark.py", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=120)


def test_each_exercise_has_a_solution_and_a_function_name_of_its_own():
    assert {path.stem for path in SOLUTIONS.glob("*.py")} - {"my_gcnii"} == set(EXERCISES)
    assert len({one.function for one in EXERCISES.values()}) == len(EXERCISES)


@pytest.mark.parametrize("name", EXERCISES)
def test_the_solution_passes(name):
    assert judge(EXERCISES[name], SOLUTIONS).status == "passed"


@pytest.mark.parametrize("name", [name for name in EXERCISES if name not in PLANTED])
def test_a_blank_starter_fails(name):
    assert judge(EXERCISES[name], STARTERS).status == "not started"


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_bug_gets_its_hint(name):
    result = judge(EXERCISES[name], STARTERS)
    assert (result.status, result.kind) == ("wrong", EXERCISES[name].contents["MISTAKE"])


def test_a_lost_transpose_shrinks_to_one_directed_edge():
    P = judge(EXERCISES["debug_two_hops"], STARTERS).smallest_input["P"]
    assert len(P) == 2 and (P[0][1] == 0) != (P[1][0] == 0)


@pytest.mark.parametrize(
    "name, change",
    [
        ("debug_dropout", ("H * keep / (1 - rate)", "H * keep")),
        ("debug_two_hops", ("P @ (P @ H)", "P.T @ (P @ H)")),
        ("debug_squared_error", ("np.mean", "np.sum")),
    ],
)
def test_bending_the_forward_pass_to_fit_the_bug_fails(tmp_path, name, change):
    folder = edited(tmp_path, name, change, start=STARTERS)
    assert judge(EXERCISES[name], folder).status == "forward changed"


def test_an_answer_that_fits_only_the_typical_input_fails(tmp_path):
    folder = edited(tmp_path, "debug_mixed_order", ("dH / (steps + 1)", "dH / 4"))
    result = judge(EXERCISES["debug_mixed_order"], folder)
    assert result.status == "wrong" and result.smallest_input["steps"] != 3


@pytest.mark.parametrize(
    "change, hint",
    [
        (("def backward(dH):", "def backward(dH)"), "line 12: SyntaxError"),
        (("return dH * (", "return dY * ("), "line 13: NameError"),
        (("import numpy as np", "import numpie as np"), "line 6: ModuleNotFoundError"),
        (("import numpy as np", "raise SystemExit(0)"), "SystemExit"),
        (("def tanh", "def other"), "must define the function tanh"),
        (("return H, backward", "return H"), "must return two things"),
    ],
)
def test_broken_code_gets_a_one_line_error(tmp_path, change, hint):
    result = judge(EXERCISES["write_tanh"], edited(tmp_path, "write_tanh", change))
    assert result.status == "error" and hint in result.hint and "\n" not in result.hint


def test_prints_are_shown_once_and_only_with_a_failure(tmp_path, capsys):
    chatter = ("def backward(dH):", "def backward(dH):\n        print('here')")
    right = judge(EXERCISES["debug_clip"], edited(tmp_path, "debug_clip", chatter))
    wrong = judge(EXERCISES["debug_clip"], edited(tmp_path, "debug_clip", chatter, start=STARTERS))
    assert (right.status, right.printed, wrong.printed) == ("passed", "", "here\n")
    assert capsys.readouterr() == ("", "")


@pytest.mark.slow
def test_the_command_prints_the_same_json_alone_and_among_others(tmp_path):
    edited(tmp_path, "debug_two_hops", start=STARTERS)
    edited(tmp_path, "debug_dropout", ("def dropout", "import os\nos.write(1, b'hi')\ndef dropout"))
    edited(tmp_path, "write_gcn_layer", ("def gcn_layer", "input()\ndef gcn_layer"))
    before = set(tmp_path.iterdir())
    names = ["write_cross_entropy", "write_gcn_layer", "debug_dropout", "debug_two_hops"]
    lesson = mark(*names, "--json", "--folder", tmp_path, cwd=tmp_path)
    alone = mark("debug_two_hops.py", "--json", cwd=tmp_path)

    book = json.loads(lesson.stdout)
    assert (lesson.returncode, book["passed"], book["total"]) == (1, 1, 4)
    assert [row["status"] for row in book["exercises"]] == ["missing", "error", "passed", "wrong"]
    assert json.loads(alone.stdout)["exercises"] == [book["exercises"][3]]
    assert set(tmp_path.iterdir()) == before


@pytest.mark.slow
def test_an_endless_loop_costs_only_its_own_mark(tmp_path):
    edited(tmp_path, "write_chebyshev", ("def chebyshev", "while True: pass\ndef chebyshev"))
    edited(tmp_path, "debug_high_pass")
    result = mark(
        "write_chebyshev",
        "debug_high_pass",
        "--json",
        "--timeout",
        "5",
        "--folder",
        tmp_path,
        cwd=tmp_path,
    )
    assert [row["status"] for row in json.loads(result.stdout)["exercises"]] == [
        "timeout",
        "passed",
    ]


@pytest.mark.slow
def test_a_pass_exits_with_0(tmp_path):
    result = mark("write_tanh", "--folder", SOLUTIONS, cwd=tmp_path)
    assert result.returncode == 0 and result.stdout.endswith("1 of 1 passed\n")


def test_a_misspelt_name_gets_one_line(tmp_path):
    result = mark("write_tan", cwd=tmp_path)
    assert result.returncode == 2
    assert result.stderr == "mark.py: unknown exercise 'write_tan'; did you mean 'write_tanh'?\n"
