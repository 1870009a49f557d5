"""Marking in a notebook, marking a class, and a lecturer's own exercises."""

import cProfile
import csv
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from minignn import InputError
from minignn.course import answers, gradebook, mark, workers
from minignn.course.exercise import catalogue

TUTORIALS = Path(__file__).parents[2] / "tutorials"
EXERCISES = catalogue()
TANH = EXERCISES["write_tanh"]
BLANK = "raise NotImplementedError  # return dZ"
IMPORTS = "import numpy as np\nfrom minignn.course import mark"


def answer(gradient):
    """The answer cell, without its last line, which calls `mark`."""
    return TANH.cell.replace(BLANK, f"return {gradient}").removesuffix("mark(tanh)")


RIGHT, WRONG, MARK = answer("dH * (1 - H**2)"), answer("dH * (H**2 - 1)"), "mark(tanh)"
WITH_SLOPE, SLOPE = answer("dH * slope(H)"), "slope = lambda H: 1 - H**2"


def command(*arguments, cwd):
    line = [sys.executable, "-B", TUTORIALS / "mark.py", *arguments]
    env = os.environ | {"MPLBACKEND": "svg"}  # in place of a desktop's, which opens windows
    text = {"encoding": "utf-8", "errors": "replace"}
    return subprocess.run(line, cwd=cwd, env=env, capture_output=True, **text)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def notebook(path, *sources):
    cells = [{"cell_type": "code", "source": source.splitlines(True)} for source in sources]
    return write(path, json.dumps({"cells": cells}))


def script(cell):
    return "import numpy as np\n" + cell


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def marks_of(path, *names, seconds=60):
    settings = answers.Settings([EXERCISES[name] for name in names], EXERCISES, seconds)
    return [row.mark for row in gradebook.mark_all({"al": [path]}, settings).rows]


@pytest.mark.parametrize(
    "cell, shown",
    [(TANH.cell, "not started"), (RIGHT + MARK, "passed"), (WRONG + MARK, "finite differences")],
    ids=["blank", "right", "wrong"],
)
def test_an_answer_cell_shows_its_mark(capsys, cell, shown):
    exec(script(cell), {"mark": mark})
    assert shown in capsys.readouterr().out


def test_an_answer_can_be_marked_under_a_profiler():
    work = {}
    exec(script(RIGHT), work)
    assert cProfile.Profile().runcall(mark, work["tanh"]).status == "passed"


def test_calling_the_answer_in_place_of_passing_it_is_explained():
    with pytest.raises(InputError, match="no brackets"):
        mark((1, 2))


# Each notebook's status, and its cells after the imports. TRACE is a file that must not be written.
COLAB = 'import sys\nif "google.colab" not in sys.modules:\n    !echo > TRACE\n%pip install x\n'
NOTEBOOKS = {
    "shell commands": ("passed", COLAB + "x = !echo > TRACE\n" + RIGHT + MARK),
    "a helper used again": ("passed", SLOPE, WITH_SLOPE + MARK, "slope = abs"),
    "a helper mended too late": ("wrong", "slope = abs", WITH_SLOPE + MARK, SLOPE),
    "another name": ("passed", RIGHT.replace("def tanh", "def mine") + 'mark(mine, "write_tanh")'),
    "untidy": (
        "passed",
        RIGHT.replace("(dH):", "(dH)"),
        "np.tanh?",
        "raise SystemExit",
        "input()",
        "%load_ext autoreload\n%autoreload 2\nt = %timeit -o np.tanh(1)\n" + RIGHT + MARK,
        "from numpy import *",
    ),
    "the last mark counts": ("wrong", RIGHT + MARK, WRONG + MARK, RIGHT),
    "marks another exercise": ("passed", RIGHT, EXERCISES["debug_clip"].cell),
    "not run": (
        "wrong",
        WRONG + MARK,
        *(f"%%{magic}\n{RIGHT}{MARK}" for magic in ["writefile a.py", "script false", "markdown"]),
        "%%bash\necho > TRACE",
    ),
    "run": ("passed", f"%%time\n{SLOPE}", f"%%capture\n{WITH_SLOPE}", f"%time {MARK}", WRONG),
    "timeit keeps nothing": ("wrong", WRONG, f"%%timeit\n{RIGHT}"),
    "its own module": (
        "passed",
        f"%%writefile own.py\n{SLOPE}",
        "from own import *",
        WITH_SLOPE + MARK,
    ),
    "no window": ("passed", f"from matplotlib import *\nassert get_backend() == 'agg'\n{RIGHT}"),
    "a crash": ("passed", RIGHT + "import os\nos._exit(1)", MARK),
    "a syntax error": ("error", RIGHT.replace("(dH):", "(dH)") + MARK),
    "only an import": ("missing", "from numpy import tanh"),
}


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    """A class, marked once: its rows by student, and what the command printed."""
    top = tmp_path_factory.mktemp("class")
    room = top / "room"
    for name, (_, *cells) in NOTEBOOKS.items():
        cells = [cell.replace("TRACE", str(top / "trace")) for cell in cells]
        notebook(room / f"{name}.ipynb", IMPORTS, *cells)
    write(room / "=1+1" / "write_tanh.py", script(RIGHT))
    notebook(room / "Ng, Zoë" / "week 1" / "02 (copy).ipynb", IMPORTS, WRONG)
    write(room / "crash" / "write_tanh.py", "import os\nos._exit(3)")
    write(room / "damaged" / "write_tanh.ipynb", "{")
    write(room / "meddler" / "write_tanh.py", script(RIGHT) + "np.isfinite = np.abs = None")
    nudging = answer("dH * (np.tanh(Z + 1e-6) - np.tanh(Z - 1e-6)) / 2e-6")
    write(room / "nudger" / "write_tanh.py", script(nudging))
    noisy = "import sys\nassert sys.stdout is not sys.__stdout__\nprint('noise \\udc80')\n"
    write(room / "writer" / "write_tanh.py", script(RIGHT) + noisy + "open('litter', 'w')")
    write(room / "copy" / "write_tanh (1).py", script(RIGHT))
    write(room / "capitals" / "al-Write_Tanh.PY", script(RIGHT))
    for name in ["solutions/write_tanh.py", "tanh.py", "work.zip", "broken.ipynb", "essay.pdf"]:
        write(room / "elsewhere" / name, script(RIGHT))
    write(room / "stray.rar", "")
    before = set(top.rglob("*"))

    result = command("write_tanh", "--class", "room", "--csv", "marks.csv", cwd=top)
    assert result.returncode == 0, result.stderr
    assert set(top.rglob("*")) - before == {top / "marks.csv"}
    return {row["student"]: row for row in rows_of(top / "marks.csv")}, result


@pytest.mark.slow
@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_gets_the_mark_that_its_student_saw(room, name):
    rows, _ = room
    assert rows[name]["status"] == NOTEBOOKS[name][0], rows[name]["hint"]


@pytest.mark.slow
def test_a_class_is_marked_from_files_and_notebooks(room):
    rows, result = room
    assert {name: row["status"] for name, row in rows.items() if name not in NOTEBOOKS} == {
        "'=1+1": "passed",
        "Ng, Zoë": "wrong",
        "capitals": "passed",
        "copy": "passed",
        "crash": "error",
        "damaged": "error",
        "elsewhere": "missing",
        "meddler": "error",
        "nudger": "flagged",
        "writer": "passed",
    }
    assert "  write_tanh: " in result.stdout and "noise" not in result.stdout
    assert "nudger: write_tanh (finite differences)" in result.stdout
    assert rows["a syntax error"]["hint"].startswith("Cell 2 failed: line ")


@pytest.mark.slow
def test_no_file_is_passed_over_in_silence(room):
    rows, result = room
    for name in ["solutions", "tanh.py", "work.zip", "broken.ipynb", "essay.pdf"]:
        assert name in rows["elsewhere"]["hint"] and f"\n  {name}" in result.stdout
    assert "stray.rar: in no student's folder" in result.stdout


@pytest.mark.slow
def test_a_lessons_cells_are_skipped_only_if_unchanged_and_not_needed(tmp_path):
    (path,) = TUTORIALS.glob("notebooks/02_*.ipynb")
    cells = list(answers.code_cells(path).values())
    assert sum(map(answers.is_lessons_own, cells)) > 5
    watch = "import matplotlib.pyplot as plt\nplt.show = lambda: open(%r, 'w')"
    watch %= str(shown := tmp_path / "shown")

    skipped = notebook(tmp_path / "a.ipynb", watch, *cells, RIGHT + MARK)
    assert marks_of(skipped, "write_tanh")[0].status == "passed" and not shown.exists()

    i = next(i for i, cell in enumerate(cells) if answers.is_lessons_own(cell))
    cells[i] = f"np.tanh = np.sinh\n{cells[i]}"
    changed = notebook(tmp_path / "b.ipynb", *cells[: i + 1], IMPORTS, RIGHT + MARK)
    assert marks_of(changed, "write_tanh")[0].status == "wrong"


@pytest.mark.slow
def test_an_answer_may_use_what_the_lesson_defines(tmp_path):
    (path,) = TUTORIALS.glob("notebooks/02_*.ipynb")
    cells = list(answers.code_cells(path).values())
    own = "\n".join(filter(answers.is_lessons_own, cells))
    name = own.partition("\ndef ")[2].partition("(")[0]
    # The student's own value is replaced by the lesson's function, as it would be in Jupyter.
    uses = answer(f"dH * (callable({name}) - H**2)")
    path = notebook(tmp_path / "a.ipynb", f"{name} = 0", *cells, uses + MARK)
    assert marks_of(path, "write_tanh")[0].status == "passed"


@pytest.mark.slow
def test_a_notebook_handed_out_by_version_0_3_gets_the_marks_that_it_got_then(tmp_path):
    """These are the code cells of its lesson 7, which is now lesson 10."""
    path = Path(__file__).with_name("released") / "0.3.0-07_gcnii.ipynb"
    names = "write_gcnii_layer", "debug_gcnii_star"
    blank, buggy = marks_of(path, *names)
    assert (blank.status, buggy.status, list(buggy.wrong)) == ("not started", "wrong", ["H0"])

    gradients = """dZ = dout * (Z > 0)
        return (1 - alpha) * (P.T @ dZ @ M.T), alpha * (dZ @ M.T), beta * (S.T @ dZ)"""
    blank_line = "raise NotImplementedError  # return dH, dH0, dW"
    cells = [
        cell.replace(blank_line, gradients).replace("(dZ @ M2)", "(dZ @ M2.T)")
        for cell in answers.code_cells(path).values()
    ]
    solved = marks_of(notebook(tmp_path / "07_gcnii.ipynb", *cells), *names)
    assert [one.status for one in solved] == ["passed", "passed"]


def test_marking_a_notebook_without_ipython_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "IPython", None)
    with pytest.raises(InputError, match="a.ipynb needs IPython: pip install ipython"):
        marks_of(notebook(tmp_path / "a.ipynb", IMPORTS, RIGHT + MARK), "write_tanh")


@pytest.mark.parametrize("path", sorted(TUTORIALS.glob("notebooks/*")), ids=lambda path: path.stem)
def test_the_gradebook_knows_each_lessons_cells(path):
    answer_cells = {one.cell for one in EXERCISES.values() if not one.is_stage}
    _imports, *cells = answers.code_cells(path).values()
    own = [cell for cell in cells if cell not in answer_cells and "import mark" not in cell]
    assert all(map(answers.is_lessons_own, own)), "run python tutorials/build_notebooks.py"


@pytest.mark.slow
@pytest.mark.parametrize("marking", ["mark('stage4')", "for i in (1, 3): mark(f'stage{i}')"])
def test_the_assignment_is_marked_under_any_name(tmp_path, marking):
    source = (TUTORIALS / "solutions" / "my_gcnii.py").read_text("utf-8").partition("if __name")[0]
    path = notebook(tmp_path / "week 4.ipynb", IMPORTS, source, marking)
    assert all(marks_of(path, "stage1", "stage3", "stage4"))


@pytest.mark.slow
def test_an_endless_loop_in_a_notebook_costs_only_its_own_mark(tmp_path):
    looping = "def clip(*arrays, **constants):\n    while True: pass\nmark(clip)"
    path = notebook(tmp_path / "a.ipynb", IMPORTS, looping, f"{RIGHT}while True: pass\n{MARK}")
    marks = marks_of(path, "debug_clip", "write_tanh", seconds=4)
    assert [one.status for one in marks] == ["timeout", "passed"]


@pytest.mark.slow
@pytest.mark.parametrize("start", sorted({workers.START, "spawn"}))
def test_an_answer_that_fills_the_memory_is_stopped(tmp_path, monkeypatch, start):
    monkeypatch.setattr(workers, "START", start)
    monkeypatch.setattr(workers, "GIGABYTES", 0.4)
    greedy = "import time\nx = b'x' * 500_000_000, time.sleep(100)\n"
    assert "memory" in marks_of(write(tmp_path / "write_tanh.py", greedy), "write_tanh")[0].hint
    assert marks_of(notebook(tmp_path / "a.ipynb", IMPORTS, greedy, RIGHT), "write_tanh")[0]


@pytest.mark.slow
@pytest.mark.parametrize("loop", ["while True: pass", "sum(range(10**14))"])
def test_an_answer_ends_with_the_marker(tmp_path, loop):
    if "sum" in loop and sys.platform != "linux":
        pytest.skip("only Linux can end a loop in C")
    said = tmp_path / "pid"
    source = f"import os, pathlib\npathlib.Path({str(said)!r}).write_text(str(os.getpid()))\n{loop}"
    line = [sys.executable, "-B", TUTORIALS / "mark.py", write(tmp_path / "write_tanh.py", source)]
    with subprocess.Popen(line, cwd=tmp_path) as marker:
        while marker.poll() is None and not (said.exists() and said.read_text()):
            time.sleep(0.1)
        student = psutil.Process(int(said.read_text()))
        marker.kill()
    _, alive = psutil.wait_procs([student], timeout=5)
    running = [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]
    for process in running:
        process.kill()
    assert not running


def test_the_marks_are_not_written_over_an_answer(tmp_path):
    path = write(tmp_path / "room" / "al" / "write_tanh.py", script(RIGHT))
    result = command("--class", "room", "--csv", path, cwd=tmp_path)
    assert result.returncode == 2 and path.read_text("utf-8") == script(RIGHT)


@pytest.mark.slow
def test_the_exercise_in_the_lecturers_guide_is_handed_out_and_marked(tmp_path):
    guide = (TUTORIALS / "marking.md").read_text("utf-8")
    write(tmp_path / "mine" / "write_huber.py", guide.split("```python\n")[1].split("```")[0])
    command("write_huber", "--exercises", "mine", "--hand-out", "room/al", cwd=tmp_path)
    starter = (tmp_path / "room" / "al" / "write_huber.py").read_text("utf-8")
    assert "inputs" not in starter
    solved = starter.replace(BLANK, "return dH * np.clip(Z, -delta, delta)")
    write(tmp_path / "room" / "bo" / "write_huber.py", solved)
    marking = 'mark(huber, "write_huber.py")'
    notebook(tmp_path / "room" / "cy.ipynb", IMPORTS, solved, marking, starter)

    command("write_huber", "--exercises", "mine", "--class", "room", "--csv", "m.csv", cwd=tmp_path)
    statuses = [row["status"] for row in rows_of(tmp_path / "m.csv")]
    assert statuses == ["not started", "passed", "passed"]


def test_a_lecturers_faulty_exercise_is_refused(tmp_path):
    write(tmp_path / "write_tanh.py", TANH.handout)
    with pytest.raises(InputError, match="is not an exercise"):
        catalogue(tmp_path)


@pytest.mark.slow
def test_the_repositorys_command_writes_a_starter_once_and_marks_it(tmp_path):
    line = [sys.executable, "-B", shutil.copy(TUTORIALS / "mark.py", tmp_path), "write_tanh"]
    assert "not started" in subprocess.run(line, capture_output=True, text=True).stdout
    (starter,) = (tmp_path / "exercises").iterdir()
    assert starter.read_text("utf-8") == TANH.handout
    write(starter, script(RIGHT))
    assert subprocess.run(line, capture_output=True).returncode == 0
