"""Run the lessons and write them, with their output, to tutorials/notebooks/."""

import argparse
import base64
import io
import os
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

try:
    import jupytext
    import nbformat
    from nbclient import NotebookClient
except ImportError as error:
    sys.exit(f'{error.name} is missing; install it with: pip install ".[notebooks]"')
from PIL import Image

from minignn.course import answers
from minignn.course.exercise import catalogue

TUTORIALS = Path(__file__).resolve().parent
NOTEBOOKS = TUTORIALS / "notebooks"
LESSON_CELLS = TUTORIALS.parent / "minignn" / "course" / answers.LESSON_CELLS.name
LESSONS = {int(path.name[:2]): path for path in sorted(TUTORIALS.glob("[0-9][0-9]_*.py"))}

METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
CELL_FILE = re.compile(r'[^"\n]*ipykernel_\d+.\d+\.py')  # a cell's file has a new name in each run
LOCAL_LINK = re.compile(r"\]\(([\w./-]+)(#[\w-]+)?\)")


def notebook_path(lesson: Path) -> Path:
    return NOTEBOOKS / f"{lesson.stem}.ipynb"


def relink(link: re.Match) -> str:
    """A lesson's link, as seen from the notebooks' folder. Lessons lead to their notebooks."""
    target = TUTORIALS / link[1]
    moved = notebook_path(target).name if target in LESSONS.values() else f"../{link[1]}"
    return f"]({moved}{link[2] or ''})"


def answer_cells(lesson: Path) -> list[nbformat.NotebookNode]:
    """A cell for each of the lesson's exercises. They need nothing from the cells above them."""
    sources = [one.cell for one in catalogue().values() if LESSONS.get(one.lesson) == lesson]
    if sources:
        sources.insert(0, "import numpy as np\n\nfrom minignn.course import mark")
    return [nbformat.v4.new_code_cell(source) for source in sources]


def read_lesson(lesson: Path) -> nbformat.NotebookNode:
    """The lesson as a notebook that has not been run, with its exercises before its last cell."""
    notebook = jupytext.read(lesson, fmt="py:percent")
    notebook.cells[-1:-1] = answer_cells(lesson)
    for number, cell in enumerate(notebook.cells, 1):
        cell.id, cell.metadata = f"cell-{number}", {}
        if cell.cell_type == "markdown":
            cell.source = LOCAL_LINK.sub(relink, cell.source)
    notebook.metadata = nbformat.from_dict(METADATA)
    return notebook


def shrink(png: str) -> str:
    """A base64 PNG in 128 colours: about a third of the size, and no different to the eye."""
    image, smaller = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB"), io.BytesIO()
    image.quantize(128, Image.Quantize.MAXCOVERAGE).save(smaller, "png", optimize=True)
    return base64.b64encode(smaller.getvalue()).decode()


def hide_the_bug(cell: nbformat.NotebookNode) -> None:
    """The report on a debug exercise names its bug, so the notebook keeps only its first line."""
    verdict = cell.outputs[0].data["text/plain"].partition("\n")[0]
    text = f"{verdict}\nLook for the bug first. Running this cell shows the checker's hint."
    cell.outputs = [nbformat.v4.new_output("display_data", {"text/plain": text})]


def build(lesson: Path, destination: Path) -> None:
    notebook = read_lesson(lesson)
    client = NotebookClient(notebook, record_timing=False, coalesce_streams=True)
    # Any other backend that the environment names would leave the figures out.
    environment = {**os.environ, "MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    with TemporaryDirectory() as empty:  # a notebook must need no file beside it
        client.execute(cwd=empty, env=environment)
    notebook.metadata = nbformat.from_dict(METADATA)  # without this machine's versions
    with_bugs = {one.cell for one in catalogue().values() if one.name.startswith("debug_")}
    for cell in notebook.cells:
        if cell.source in with_bugs:
            hide_the_bug(cell)
        if cell.cell_type == "code":
            # Standard error holds only progress bars and warnings, which name local paths.
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            for output in cell.outputs:
                if "text" in output:
                    output.text = CELL_FILE.sub("<cell>", output.text)
            for data in (output.get("data", {}) for output in cell.outputs):
                if "image/png" in data:
                    data["image/png"] = shrink(data["image/png"])
                if "<iframe" in data.get("text/html", ""):  # its long text would repeat the page
                    data["text/plain"] = "An interactive page. Run this cell to see it."
    nbformat.write(notebook, destination)


def record_cells(lesson: Path) -> None:
    """Tell the gradebook which cells are the lesson's own, so that it may skip them.

    The first is left out: it holds the imports, which students use in cells of their own.
    """
    cells = jupytext.read(lesson, fmt="py:percent").cells
    code = [cell.source for cell in cells if cell.cell_type == "code"][1:]
    if new := [answers.fingerprint(cell) for cell in code if not answers.is_lessons_own(cell)]:
        with LESSON_CELLS.open("a", encoding="ascii", newline="\n") as file:
            print(*new, file=file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numbers", nargs="*", type=int, metavar="N", help="lessons (default: all)")
    numbers = parser.parse_args().numbers or LESSONS
    if not set(numbers) <= set(LESSONS):
        parser.error(f"the lessons are numbered 1 to {max(LESSONS)}")
    for number in numbers:
        path = notebook_path(LESSONS[number])
        build(LESSONS[number], path)
        record_cells(LESSONS[number])
        print(f"{path.name}: {path.stat().st_size / 1000:.0f} kB", flush=True)


if __name__ == "__main__":
    main()
