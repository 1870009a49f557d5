import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

from minignn.course.exercise import catalogue

nbformat = pytest.importorskip("nbformat")
jupytext = pytest.importorskip("jupytext")
pytest.importorskip("nbclient")

from tutorials import build_notebooks  # noqa: E402
from tutorials.build_notebooks import LESSONS, TUTORIALS, notebook_path, read_lesson  # noqa: E402

each_lesson = pytest.mark.parametrize("lesson", LESSONS.values(), ids=lambda path: path.stem)
PAGES = [*TUTORIALS.rglob("*.md"), *LESSONS.values(), *map(notebook_path, LESSONS.values())]
EXERCISES = {name: one for name, one in catalogue().items() if one.lesson}
FORM = ["Predict", "By pencil", "Derive", "Experiment", "Your prediction", "Exercises"]


def cells(notebook):
    return [(cell.id, cell.cell_type, cell.source) for cell in notebook.cells]


def code_cells(lesson):
    built = nbformat.read(notebook_path(lesson), 4)
    return [cell for cell in built.cells if cell.cell_type == "code"]


def shown(lesson, kind):
    forms = (output.get("data", {}) for cell in code_cells(lesson) for output in cell.outputs)
    return [form[kind] for form in forms if kind in form]


def test_every_notebook_has_a_lesson():
    assert set(TUTORIALS.glob("notebooks/*.ipynb")) == set(map(notebook_path, LESSONS.values()))


@each_lesson
def test_the_notebook_has_the_cells_of_its_source(lesson):
    built = nbformat.read(notebook_path(lesson), 4)
    assert cells(built) == cells(read_lesson(lesson)), "run python tutorials/build_notebooks.py"


@each_lesson
def test_the_notebook_was_run_and_is_small_and_portable(lesson):
    text = notebook_path(lesson).read_text(encoding="utf-8")
    code = code_cells(lesson)
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    pages = [json.dumps(page) for page in shown(lesson, "text/html") if "<iframe" in page]
    assert shown(lesson, "image/png") and all(len(page) < 250_000 for page in pages)
    assert len(text) - sum(map(len, pages)) < 200_000
    assert not re.search(r"""["' ]/(home|Users|root|tmp|work)/|iopub""", text)


@pytest.mark.parametrize("exercise", EXERCISES.values(), ids=list(EXERCISES))
def test_the_exercise_is_marked_in_its_notebook_and_not_yet_passed(exercise):
    (cell,) = [
        cell for cell in code_cells(LESSONS[exercise.lesson]) if cell.source == exercise.cell
    ]
    status = "wrong" if exercise.name.startswith("debug") else "not started"
    assert cell.outputs[0].data["text/plain"].startswith(f"{exercise.name}: {status}")


@each_lesson
def test_every_numbered_exercise_has_an_answer(lesson):
    questions = lesson.read_text(encoding="utf-8").partition("# ## Exercises")[2]
    answers = (TUTORIALS / "solutions" / "README.md").read_text(encoding="utf-8")
    own = answers.partition(f"## Lesson {int(lesson.name[:2])}\n")[2].partition("\n## ")[0]
    assert re.findall(r"^# (\d)\. ", questions, re.M) == re.findall(r"^(\d)\. ", own, re.M) != []


@each_lesson
def test_the_lesson_has_its_parts_in_order(lesson):
    text = lesson.read_text(encoding="utf-8")
    headings = re.findall(r"^# ## ([^:\n]+)", text, re.MULTILINE)
    assert [heading for heading in headings if heading in FORM] == FORM


def prose(page):
    """A page's Markdown. A lesson's code is left out, since `f(x)[1](dx)` looks like a link."""
    if page.suffix == ".md":
        return page.read_text(encoding="utf-8")
    return "\n".join(c.source for c in jupytext.read(page).cells if c.cell_type == "markdown")


@pytest.mark.parametrize("page", PAGES, ids=lambda path: str(path.relative_to(TUTORIALS)))
def test_links_lead_somewhere(page):
    for target, anchor in build_notebooks.LOCAL_LINK.findall(prose(page)):
        assert (page.parent / target).exists(), target
        if anchor:
            text = (page.parent / target).read_text(encoding="utf-8").lower()
            assert f"## {anchor[1:].replace('-', ' ')}\n" in text, anchor


def test_the_comparison_behind_every_lesson_can_fail():
    from minignn.course import same

    assert same([1, 2], [1, 2 + 1e-9]) and same([3, 3], 3)
    assert not same([1e-9], [2e-9])
    assert not same(np.ones((2, 1)), np.ones(2))
    assert not same([np.nan], [np.nan]) and not same([np.inf], [1])


@pytest.mark.slow
@each_lesson
def test_the_lesson_runs_alone_on_a_windows_stream_and_leaves_nothing(lesson, tmp_path):
    """The lesson's code and its answer cells, in a folder that holds nothing else."""
    script = tmp_path / lesson.name
    script.write_text("\n\n".join(cell.source for cell in code_cells(lesson)), encoding="utf-8")
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252", "MPLBACKEND": "agg"}
    command = [sys.executable, "-B", script]
    result = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, timeout=600
    )
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    assert list(tmp_path.iterdir()) == [script]


@pytest.mark.slow
def test_a_build_gives_the_same_bytes_twice_and_gives_no_bug_away(tmp_path):
    for name in "ab":
        build_notebooks.build(LESSONS[2], tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert b"image/png" in (tmp_path / "a").read_bytes()
    built = nbformat.read(tmp_path / "a", 4)
    (cell,) = [cell for cell in built.cells if cell.source == EXERCISES["debug_clip"].cell]
    (output,) = cell.outputs
    verdict, advice = output.data["text/plain"].splitlines()
    assert verdict == "debug_clip: wrong" and advice.startswith("Look for the bug first")
