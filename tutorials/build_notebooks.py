"""Run the lessons and write them, with their output, to tutorials/notebooks/."""

import argparse
import base64
import io
import os
import re
import sys
from pathlib import Path

try:
    import jupytext
    import nbformat
    from nbclient import NotebookClient
except ImportError as error:
    sys.exit(f'{error.name} is missing; install it with: pip install ".[notebooks]"')
from PIL import Image

TUTORIALS = Path(__file__).resolve().parent
NOTEBOOKS = TUTORIALS / "notebooks"
LESSONS = {int(path.name[:2]): path for path in sorted(TUTORIALS.glob("[0-9][0-9]_*.py"))}

METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
LOCAL_LINK = re.compile(r"\]\(([\w./-]+)(#[\w-]+)?\)")


def notebook_path(lesson: Path) -> Path:
    return NOTEBOOKS / f"{lesson.stem}.ipynb"


def relink(link: re.Match) -> str:
    """A lesson's link, as seen from the notebooks' folder. Lessons lead to their notebooks."""
    target = TUTORIALS / link[1]
    moved = notebook_path(target).name if target in LESSONS.values() else f"../{link[1]}"
    return f"]({moved}{link[2] or ''})"


def read_lesson(lesson: Path) -> nbformat.NotebookNode:
    """The lesson as a notebook that has not been run."""
    notebook = jupytext.read(lesson, fmt="py:percent")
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


def build(lesson: Path, destination: Path) -> None:
    notebook = read_lesson(lesson)
    client = NotebookClient(notebook, record_timing=False, coalesce_streams=True)
    # Any other backend that the environment names would leave the figures out.
    environment = {**os.environ, "MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    client.execute(cwd=str(NOTEBOOKS), env=environment)
    notebook.metadata = nbformat.from_dict(METADATA)  # without this machine's versions
    for cell in notebook.cells:
        if cell.cell_type == "code":
            # Standard error holds only progress bars and warnings, which name local paths.
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            for data in (output.get("data", {}) for output in cell.outputs):
                if "image/png" in data:
                    data["image/png"] = shrink(data["image/png"])
    nbformat.write(notebook, destination)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numbers", nargs="*", type=int, metavar="N", help="lessons (default: all)")
    numbers = parser.parse_args().numbers or LESSONS
    if not set(numbers) <= set(LESSONS):
        parser.error(f"the lessons are numbered 1 to {max(LESSONS)}")
    for number in numbers:
        path = notebook_path(LESSONS[number])
        build(LESSONS[number], path)
        print(f"{path.name}: {path.stat().st_size / 1000:.0f} kB", flush=True)


if __name__ == "__main__":
    main()
