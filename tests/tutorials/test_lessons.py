import re
import subprocess
import sys

import numpy as np
import pytest

from minignn.course.exercise import catalogue

nbformat = pytest.importorskip("nbformat")
pytest.importorskip("jupytext")
pytest.importorskip("nbclient")

from tutorials import build_notebooks  # noqa: E402
from tutorials.build_notebooks import LESSONS, TUTORIALS, notebook_path, read_lesson  # noqa: E402

each_lesson = pytest.mark.parametrize("lesson", LESSONS.values(), ids=lambda path: path.stem)
PAGES = [*TUTORIALS.rglob("*.md"), *LESSONS.values(), *map(notebook_path, LESSONS.values())]
EXERCISES = {name: one for name, one in catalogue().items() if one.lesson in LESSONS}
FORM = ["Predict", "By pencil", "Derive", "Experiment", "Your prediction", "Exercises"]


def cells(notebook):
    return [(cell.id, cell.cell_type, cell.source) for cell in notebook.cells]


def test_there_are_twelve_lessons_and_no_stray_notebook():
    assert list(LESSONS) == list(range(1, 13))
    assert set(TUTORIALS.glob("notebooks/*.ipynb")) == set(map(notebook_path, LESSONS.values()))


@each_lesson
def test_the_notebook_has_the_cells_of_its_source(lesson):
    built = nbformat.read(notebook_path(lesson), 4)
    assert cells(built) == cells(read_lesson(lesson)), "run python tutorials/build_notebooks.py"


@each_lesson
def test_the_notebook_was_run_and_is_small_and_portable(lesson):
    text = notebook_path(lesson).read_text(encoding="utf-8")
    code = [cell for cell in nbformat.reads(text, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert "image/png" in text and len(text.encode()) < 200_000
    assert not re.search(r"""["' ]/(home|Users|root|tmp|work)/|iopub""", text)


@each_lesson
def test_the_lesson_has_its_parts_in_order_and_sets_its_exercises(lesson):
    text = lesson.read_text(encoding="utf-8")
    headings = re.findall(r"^# ## ([^:\n]+)", text, re.MULTILINE)
    assert [heading for heading in headings if heading in FORM] == FORM
    own = {name for name, exercise in EXERCISES.items() if LESSONS[exercise.lesson] == lesson}
    assert set(re.findall(r"exercises/(\w+)\.py", text)) == own


@pytest.mark.parametrize("page", PAGES, ids=lambda path: str(path.relative_to(TUTORIALS)))
def test_links_lead_somewhere(page):
    for target, anchor in build_notebooks.LOCAL_LINK.findall(page.read_text(encoding="utf-8")):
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
def test_the_lesson_runs_anywhere_and_leaves_nothing(lesson, tmp_path):
    command = [sys.executable, "-B", lesson]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=180)
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_building_twice_gives_the_same_bytes(tmp_path):
    for name in "ab":
        build_notebooks.build(LESSONS[2], tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert b"image/png" in (tmp_path / "a").read_bytes()
