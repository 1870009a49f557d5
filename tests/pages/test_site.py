"""The site's builder on a repository of a few pages, and then the real site as a student meets it.

MINIGNN_SITE may name a site that is built already. With MINIGNN_ONLINE set, the student's fresh
environment downloads the wheel's dependencies; otherwise it borrows this one's.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from importlib import import_module
from pathlib import Path
from urllib.parse import urlsplit

import pytest

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "docs" / "site" / "build.py"
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(BUILD.parent)
    names = ["build", "checks", "course", "reference"]
    build, checks, course, reference = map(import_module, names)

LESSON = "# Lesson\n\n[back](../README.md), and the [answers](../solutions/README.md#one)"
PAGES = {
    "README.md": "# Top\n\n[code](code/op.py), [folder](code/), [part](docs/manual.md#a-part)\n",
    "code/op.py": "markup = '<b>'\n",
    "docs/manual.md": "# Manual\n\n## A part\n",
    "docs/results/table.md": "# Table\n",
    "tests/tutorials/test_bugs.py": "SECRET = 1\n",
    "tutorials/01.py": "# [answers](solutions/README.md#one)\n",
    "tutorials/README.md": (
        "# Course\n\n[lesson](notebooks/01.ipynb), [solutions](solutions), [exercises](exercises), "
        "[tests](../tests/tutorials/test_bugs.py)\n"
    ),
    "tutorials/assignment.md": "# Assignment\n",
    "tutorials/exercises/README.md": "# Exercises\n",
    "tutorials/exercises/write_tanh.py": "LECTURERS_OWN_ANSWER = 1\n",
    "tutorials/notebooks/01.ipynb": json.dumps(
        {
            "cells": [{"cell_type": "markdown", "id": "a", "metadata": {}, "source": LESSON}],
            "metadata": {"language_info": {"name": "python"}},
            "nbformat": 4,
            "nbformat_minor": 5,
        }
    ),
    "tutorials/solutions/README.md": "# Answers\n\n## One\n\nSECRET\n",
    "tutorials/solutions/write_tanh.py": "SECRET = 2\n",
}


def repository(folder, changes=()):
    for name, text in (PAGES | dict(changes)).items():
        course.write(folder / "root" / name, text)
    return folder / "root"


@pytest.fixture
def quickly(monkeypatch):
    """Builds leave out the reference, which is most of a small site."""
    pytest.importorskip("myst_nb")
    monkeypatch.setattr(reference, "pages", dict)


def holding(word, folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return sorted(path.name for path in files if word.encode() in path.read_bytes())


def test_solutions_are_gathered_unless_withheld_and_answers_never_are(tmp_path):
    root = repository(tmp_path)
    course.gather(root, tmp_path / "with", solutions=True)
    course.gather(root, tmp_path / "without", solutions=False)
    assert holding("SECRET", tmp_path / "with") == ["README.md", "test_bugs.py", "write_tanh.py"]
    assert holding("SECRET", tmp_path / "without") == []
    assert holding("answers (withheld)", tmp_path / "without") == ["01.ipynb", "01.py"]
    assert holding("LECTURERS_OWN", tmp_path / "with") == []


@pytest.mark.slow
def test_one_option_withholds_the_solutions_from_the_site_and_the_archive(tmp_path, quickly):
    root = repository(tmp_path, {"docs/api.md": "# API\n"})
    site = build.build(root, tmp_path / "scratch", solutions=False, explorers=False)
    shutil.unpack_archive(site / "downloads" / "minignn-course.zip", site / "unpacked")
    assert holding("SECRET", site) == holding("secret", site) == []  # the search's is lower case
    assert holding("The solutions are withheld", site) == ["setup.html", "setup.md"]


@pytest.mark.slow
def test_a_lost_page_file_picture_or_heading_fails(tmp_path, quickly):
    links = "[a](gone.md) [b](../code/gone.py) ![c](gone.png) [d](../README.md#gone-part)"
    root = repository(tmp_path, {"docs/api.md": f"# Other\n\n{links}\n"})
    with pytest.raises(SystemExit) as stop:
        build.build(root, tmp_path / "scratch", explorers=False)
    assert all(name in str(stop.value) for name in ["gone.md", "gone.py", "gone.png", "gone-part"])


def test_the_built_pages_are_checked_too(tmp_path):
    right = '<a href="b.html#here"></a><a href="https://example.org"></a><a href="#"></a>'
    wrong = '<a href="b.html#gone"></a><img src="gone.png"><script src="//example.org/x.js">'
    (tmp_path / "a.html").write_text(right + wrong)
    (tmp_path / "b.html").write_text('<p id="here">')
    (tmp_path / "c.ipynb").write_text(PAGES["tutorials/notebooks/01.ipynb"])
    assert checks.faults(tmp_path) == [
        "a.html has no alt text for gone.png",
        "a.html loads //example.org/x.js from the web",
        "a.html has a broken link: b.html#gone",
        "a.html has a broken link: gone.png",
        "c.ipynb has a broken link: ../README.md",
        "c.ipynb has a broken link: ../solutions/README.md#one",
    ]


def test_a_folder_of_other_files_is_refused(tmp_path):
    pytest.importorskip("myst_nb")
    (tmp_path / "index.html").write_text("mine")
    run = subprocess.run([sys.executable, BUILD, "--out", tmp_path], capture_output=True, text=True)
    assert run.returncode == 1 and "choose a new or an empty folder" in run.stderr
    assert (tmp_path / "index.html").read_text() == "mine"


# ---- The reference


def test_every_public_name_and_argument_is_explained():
    """Give a new argument a line in docs/site/glossary.toml, or name it in its docstring."""
    entries = [entry for entry in reference.entries() if not entry.same_as]
    assert {"minignn.engine.propagate", "minignn.Walk.save"} <= {entry.path for entry in entries}
    assert [entry.path for entry in entries if not reference.description(entry)] == []
    assert {e.path: names for e in entries if (names := reference.unexplained(e))} == {}

    def new_op(H, mystery, *, named):
        """Z = `named` H"""

    assert reference.unexplained(reference.Entry("minignn.engine", "new", new_op)) == ["mystery"]


def test_the_glossary_and_the_manual_name_only_what_exists():
    entries = reference.entries()
    for scope, meanings in reference.GLOSSARY.items():
        within = [
            e for e in entries if scope == "everywhere" or f"{e.path}.".startswith(f"{scope}.")
        ]
        used = {p.name for e in within for p in reference.parameters(e)} | {e.name for e in within}
        used |= {"overwrite"}  # described ahead of the functions that will take it
        assert set(meanings) <= used, (scope, set(meanings) - used)

    rows = re.findall(
        r"(?m)^\| `(minignn[\w.]*)` \|(.*)", (ROOT / "docs/api.md").read_text("utf-8")
    )
    assert [module for module, _ in rows] == reference.MODULES
    named = {f"{module}.{name}" for module, row in rows for name in re.findall(r"`(\w+)", row)}
    assert named <= {entry.path for entry in entries}


# ---- The real site

ADDRESS = "http://site.test/course/"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if "MINIGNN_SITE" in os.environ:
        return Path(os.environ["MINIGNN_SITE"])
    pytest.importorskip("myst_nb")
    return build.build(ROOT, tmp_path_factory.mktemp("site"), explorers=False)


@pytest.fixture
def tab(browser, site):
    """A tab with no network, in which ADDRESS answers with the site's files."""

    def serve(route):
        assert route.request.url.startswith(ADDRESS)
        route.fulfill(path=site / urlsplit(route.request.url).path.removeprefix("/course/"))

    with browser.new_context(offline=True) as context:
        context.set_default_timeout(180_000)
        context.route("**/*", serve)
        yield context.new_page()


def search(tab, words):
    """Each result's title and snippet."""
    tab.goto(f"{ADDRESS}search.html?q={words}")
    tab.wait_for_selector("text=Search finished")
    tab.wait_for_load_state("networkidle")
    return tab.locator("#search-results li").all_inner_texts()


@pytest.mark.slow
def test_search_finds_entries_and_lessons_and_quotes_only_prose(tab):
    for name in ("propagate", "fit", "soft_threshold", "GCNII"):
        assert re.match(rf"minignn\.(\w+\.)?{name} ", search(tab, name)[0])
    assert re.match(r"\d+\. Over-smoothing", search(tab, "oversmoothing")[0])
    results = search(tab, "eigenvalue")
    assert len(results) > 5 and sum("\n" in one for one in results) > 5
    assert not re.search(r"\\[a-z(\[]|(-?\d\.\d+\s+){3}", " ".join(results))


@pytest.mark.slow
def test_an_entry_has_its_equations_shapes_and_source(tab, site):
    for entry in reference.entries():
        page = (site / "reference" / f"{entry.module}.html").read_text("utf-8")
        assert f'id="{entry.path}"' in page
    tab.goto(f"{ADDRESS}reference/minignn.engine.html")
    entry = tab.locator("dl:has(> [id='minignn.engine.propagate'])")
    for words in ("Z = P^steps H", "(n, d) embeddings", "(n, n) operator", "dH = (Pᵀ)^steps dZ"):
        assert words in entry.inner_text()
    entry.get_by_text("[source]").click()
    assert "def propagate(H" in tab.inner_text("#propagate")


@pytest.mark.slow
def test_a_lesson_fits_the_screen_draws_its_maths_and_enlarges_its_figures(tab, screen):
    tab.set_viewport_size(screen)
    tab.goto(f"{ADDRESS}tutorials/notebooks/01_graphs_as_matrices.html")
    tab.wait_for_selector("mjx-container[display] svg")
    assert tab.evaluate("document.documentElement.scrollWidth") <= screen["width"]
    tab.locator("article img").first.click()
    tab.wait_for_url("**/*.png")


@pytest.mark.slow
def test_every_lesson_links_to_the_setup_page_and_the_archives_links_work(site, tmp_path):
    shutil.unpack_archive(site / "downloads" / "minignn-course.zip", tmp_path)
    lessons = sorted(path.stem for path in ROOT.glob("tutorials/[0-9]*.py"))
    assert sorted(path.stem for path in tmp_path.rglob("*.ipynb")) == lessons
    for lesson in lessons:
        page = (site / "tutorials" / "notebooks" / f"{lesson}.html").read_text("utf-8")
        assert 'href="../../setup.html"' in page.partition("<article")[2].partition("</article")[0]
    for notebook in tmp_path.rglob("*.ipynb"):
        links = {urlsplit(link).path for link in checks.Page(notebook).links if ":" not in link}
        assert "../../setup.md" in links
        assert [link for link in links if not (notebook.parent / link).exists()] == []


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("bash"), reason="the setup page's commands are for bash")
def test_a_student_starts_from_the_site_alone(tab, site, tmp_path):
    def download(text):
        with tab.expect_download() as started:
            tab.locator("article").get_by_role("link", name=text).click()
        started.value.save_as(tmp_path / started.value.suggested_filename)
        return tmp_path / started.value.suggested_filename

    tab.goto(f"{ADDRESS}tutorials/notebooks/02_backpropagation.html")
    notebook = download("Download this notebook")
    cells = json.loads(notebook.read_text("utf-8"))["cells"]
    prose = "".join(line for c in cells if c["cell_type"] == "markdown" for line in c["source"])
    links = re.findall(r"\]\(([^\s()#]+\.html)", prose)
    assert len(links) > 3 and all((site / to.removeprefix(ADDRESS)).is_file() for to in links)
    assert all(to.startswith(ADDRESS) for to in links)

    tab.get_by_role("link", name="Set up minignn").click()
    tab.wait_for_url("**/setup.html")
    install, start_jupyter = tab.locator("#on-a-laptop pre").all_inner_texts()
    wheel = tab.get_by_role("link", name="The library alone").get_attribute("href")
    assert tab.inner_text("#on-colab pre").split() == ["%pip", "install", Path(wheel).name]
    assert not any("solutions" in name for name in zipfile.ZipFile(site / wheel).namelist())
    archive = tab.get_by_role("link", name="The course archive").get_attribute("href")
    shutil.copy(site / archive, tmp_path)

    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= {"MPLBACKEND": "Agg", "PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
    if "MINIGNN_ONLINE" in os.environ:
        install += "\n" + start_jupyter.splitlines()[0]
    else:  # A folder that a .pth file names is searched, but its own .pth files are not.
        environment["PIP_NO_INDEX"] = "1"
        mine = sysconfig.get_path("purelib")
        borrow = f'echo "{mine}" > "$(echo .venv/lib/*/site-packages)/borrowed.pth"\n'
        install = install.replace("pip install", f"{borrow}pip install --force-reinstall --no-deps")
    then = f"""
        python -c "import minignn; print(minignn.__file__)"
        python -c "from nbclient.cli import main; main()" ../{notebook.name}
        python tutorials/mark.py write_tanh || true
    """
    run = subprocess.run(
        ["bash", "-ec", install + then],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    assert str(tmp_path / "minignn-course" / ".venv") in run.stdout
    assert re.search(r"write_tanh\s+not started", run.stdout)
