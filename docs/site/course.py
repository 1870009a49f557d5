"""The course as files: the pages, all that they link to, the wheel and the setup page.

The files keep their places in the repository, so their links work as they are. The site is made
from this folder. The archive is this folder and the rest of the project, so that every command
works there as it does in a clone.
"""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

PAGES = [
    "*.md",
    "docs/*.md",
    "docs/results/*.md",
    "tutorials/*.md",
    "tutorials/notebooks/*.ipynb",
    "tutorials/[0-9]*.py",
    "tutorials/mark.py",
]
# Named one by one, so that a lecturer's own files, such as students' work, stay out of the archive.
PROJECT = [
    ".ci/*",
    "CITATION.cff",
    "LICENSE",
    "benchmarks/**/*",
    "data/README.md",
    "data/build_bundled.py",
    "data/example/*",
    "data/runs.jsonl",
    "docs/figures/*.png",
    "docs/results/*",
    "docs/site/**/*",
    "minignn/**/*",
    "pyproject.toml",
    "tests/**/*",
    "tutorials/build_notebooks.py",
]
SOLUTIONS = ["tutorials/solutions", "tests/tutorials"]  # the tests name each planted bug
ARCHIVE = "minignn-course"
# To a file, as in [text](file) or [text](file#part).
LINK = re.compile(r"\[(?P<text>[^\[\]]*)\]\((?P<file>[^\s():#]+)(?P<part>#[^\s()]*)?\)")
TARGET = re.compile(r"\]\(([^\s():#]+)[#)]")  # the same, whatever the text


class Lesson(NamedTuple):
    number: int
    title: str
    page: str  # on the site, without its suffix


class Theme(NamedTuple):
    name: str
    lessons: list[Lesson]


def themes(course: Path) -> list[Theme]:
    """The lessons under the syllabus's headings. A theme runs from its first lesson to the next."""
    syllabus = (course / "tutorials" / "README.md").read_text("utf-8")
    headings = re.findall(r"(?m)^\| \| \*\*(.+)\*\* \|.*\n\| (\d+) \|", syllabus)
    by_start = {int(first): Theme(name, []) for name, first in headings}
    for notebook in sorted(course.glob("tutorials/notebooks/*.ipynb")):
        opening = "".join(json.loads(notebook.read_text("utf-8"))["cells"][0]["source"])
        number, _, title = opening.splitlines()[0].removeprefix("# ").partition(". ")
        theme = by_start[max(start for start in by_start if start <= int(number))]
        theme.lessons.append(Lesson(int(number), title, f"tutorials/notebooks/{notebook.stem}"))
    return list(by_start.values())


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def edit_prose(path: Path, change: Callable[[str], str]) -> None:
    """Change a page's text, or that of each Markdown cell of a notebook."""
    text = path.read_text("utf-8")
    if path.suffix != ".ipynb":
        return write(path, change(text))
    notebook = json.loads(text)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown":
            cell["source"] = change("".join(cell["source"])).splitlines(keepends=True)
    write(path, json.dumps(notebook, indent=1, ensure_ascii=False) + "\n")


def listed_files(folder: Path) -> list[Path]:
    """What a link to a folder stands for. A README speaks for a folder of students' answers."""
    if folder.parts[-2:] == ("tutorials", "exercises"):
        return sorted(folder.glob("README.md"))
    return sorted(file for file in folder.iterdir() if file.suffix in (".py", ".md"))


def gather(root: Path, course: Path, *, solutions: bool) -> None:
    """Copy the pages, and all that they link to. A link to what is withheld becomes plain text."""
    withheld = [] if solutions else [root / folder for folder in SOLUTIONS]

    def is_withheld(path: Path) -> bool:
        return any(path.resolve().is_relative_to(folder) for folder in withheld)

    waiting = [path for pattern in PAGES for path in root.glob(pattern)]
    waiting += [path for path in [root / SOLUTIONS[0]] if solutions and path.exists()]
    seen = set(waiting)
    while waiting:
        path, targets = waiting.pop(), set()
        copy = course / path.relative_to(root)
        if path.is_dir():
            copy.mkdir(parents=True, exist_ok=True)
            targets = set(listed_files(path))
        else:
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
        if path.suffix in (".md", ".ipynb") or path.match("tutorials/[0-9]*.py"):

            def unlink(link: re.Match[str], folder: Path = path.parent) -> str:
                return (
                    f"{link['text']} (withheld)" if is_withheld(folder / link["file"]) else link[0]
                )

            edit_prose(copy, lambda text: LINK.sub(unlink, text))
            links = TARGET.findall(copy.read_text("utf-8"))
            targets = {(path.parent / unquote(link)).resolve() for link in links}
        new = {one for one in targets - seen if one.exists() and root in one.parents}
        waiting += [one for one in new if not is_withheld(one)]
        seen |= new


def add_project(root: Path, course: Path, *, solutions: bool) -> None:
    """Copy the files that no page links to, but that its commands need."""
    for path in (path for pattern in PROJECT for path in root.glob(pattern)):
        name = path.relative_to(root)
        is_withheld = not solutions and any(map(name.is_relative_to, SOLUTIONS))
        if path.is_file() and "__pycache__" not in name.parts and not is_withheld:
            (course / name).parent.mkdir(parents=True, exist_ok=True)
            if not (course / name).exists():  # a page may have had a link taken out
                shutil.copy(path, course / name)


def add_setup(root: Path, course: Path, *, solutions: bool) -> None:
    """Build the wheel, and write the setup page."""
    hatch = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", course / "downloads"]
    subprocess.run(hatch, cwd=root, check=True, capture_output=True)
    (wheel,) = (course / "downloads").glob("*.whl")
    sentence = "It has the solutions too." if solutions else "The solutions are withheld."
    template = Path(__file__).with_name("setup.md").read_text("utf-8")
    write(course / "setup.md", template.format(wheel=wheel.name, solutions=sentence))


def link_to_setup(source: Path) -> None:
    """A visitor may arrive at any lesson, so each links to the setup page."""

    def add_link(path: Path, setup: str) -> None:
        note = f"*First time here? [Set up minignn]({setup}) on a laptop or on Colab.*"
        headings = []

        def after_title(heading: re.Match[str]) -> str:
            headings.append(heading)
            return f"{heading[0]}\n\n{note}" if len(headings) == 1 else heading[0]

        edit_prose(path, lambda text: re.sub(r"\A# .*", after_title, text))

    for notebook in source.glob("tutorials/notebooks/*.ipynb"):
        add_link(notebook, "../../setup.md")
    add_link(source / "tutorials" / "README.md", "../setup.md")
    add_link(source / "README.md", "setup.md")


def add_downloads(course: Path, source: Path, site: Path) -> None:
    """The wheel, the archive, and beside each lesson's page a notebook that links to the site."""
    shutil.copytree(course / "downloads", site / "downloads")
    for notebook in source.glob("tutorials/notebooks/*.ipynb"):
        folder = notebook.parent.relative_to(source)

        def to_page(link: re.Match[str], folder: Path = folder) -> str:
            file = Path(link["file"])
            if not (course / folder / file).exists():  # such as backs[1](dZ), quoted as code
                return link[0]
            if file.suffix in (".md", ".ipynb"):
                page = file.with_suffix(".html").as_posix()
            elif file.suffix in (".py", ""):
                page = f"{file.as_posix()}.html"
            else:
                page = link["file"]
                (site / folder / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(course / folder / file, site / folder / file)
            return f"[{link['text']}]({page}{link['part'] or ''})"

        shutil.copyfile(notebook, site / folder / notebook.name)
        edit_prose(site / folder / notebook.name, lambda text: LINK.sub(to_page, text))

    # The archive cannot hold itself.
    edit_prose(course / "setup.md", lambda text: re.sub(r"\[([^]]*)\]\(\S*\.zip\)", r"\1", text))
    shutil.make_archive(str(site / "downloads" / ARCHIVE), "zip", course.parent, course.name)
