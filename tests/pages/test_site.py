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
    names = ["build", "checks", "course", "live", "reference"]
    build, checks, course, live, reference = map(import_module, names)

LESSON = "# 1. Lesson\n\n[back](../README.md), and the [answers](../solutions/README.md#one)"
PAGES = {
    "README.md": "# Top\n\n[code](code/op.py), [folder](code/), [part](docs/manual.md#a-part)\n",
    "code/op.py": "markup = '<b>'\n",
    "data/my_students.csv": "LECTURERS_OWN",
    "docs/manual.md": "# Manual\n\n## A part\n",
    "docs/results/table.md": "# Table\n",
    "tests/tutorials/test_bugs.py": "SECRET = 1\n",
    "tutorials/01.py": "# [answers](solutions/README.md#one)\n",
    "tutorials/README.md": (
        "# Course\n\n[lesson](notebooks/01.ipynb), [solutions](solutions), [exercises](exercises), "
        "[tests](../tests/tutorials/test_bugs.py)\n\n"
        "| | lesson |\n|---|---|\n| | **A theme** |\n| 1 | Lesson |\n"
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
    for folder, solutions in [("with", True), ("without", False)]:
        course.gather(root, tmp_path / folder, solutions=solutions)
        course.add_project(root, tmp_path / folder, solutions=solutions)
    assert holding("SECRET", tmp_path / "with") == ["README.md", "test_bugs.py", "write_tanh.py"]
    assert holding("SECRET", tmp_path / "without") == []
    assert holding("answers (withheld)", tmp_path / "without") == ["01.ipynb", "01.py"]
    assert holding("LECTURERS_OWN", tmp_path / "with") == []


@pytest.mark.slow
def test_one_option_withholds_the_solutions_from_the_site_and_the_archive(tmp_path, quickly):
    root = repository(tmp_path, {"docs/api.md": "# API\n"})
    site = build.build(root, tmp_path / "scratch", solutions=False, computed=False)
    shutil.unpack_archive(site / "downloads" / "minignn-course.zip", site / "unpacked")
    assert holding("SECRET", site) == holding("secret", site) == []  # the search's is lower case
    assert holding("The solutions are withheld", site) == ["setup.html", "setup.md"]


@pytest.mark.slow
def test_a_lost_page_file_picture_or_heading_fails(tmp_path, quickly):
    links = "[a](gone.md) [b](../code/gone.py) ![c](gone.png) [d](../README.md#gone-part)"
    root = repository(tmp_path, {"docs/api.md": f"# Other\n\n{links}\n"})
    with pytest.raises(SystemExit) as stop:
        build.build(root, tmp_path / "scratch", computed=False)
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


@pytest.mark.slow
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


def test_every_function_says_what_it_returns():
    entries = {entry.path: entry for entry in reference.entries() if not entry.same_as}
    functions = [e for e in entries.values() if reference.kind(e) in ("function", "method")]
    assert all(":returns: " in reference.directive(entry) for entry in functions)
    for path, words in {
        "minignn.fit": "a `Run`",
        "minignn.engine.relu": "(the output, `backward`)",
        "minignn.engine.softmax": "(n, c)",
        "minignn.training.save_model": "nothing",
        "minignn.experiments.repeat": "a list, in which each item is a `Job`",
    }.items():
        assert words in reference.returned(entries[path])
    described = {f"{module}.{name}" for module, own in reference.RETURNS.items() for name in own}
    assert described <= set(entries)


def test_the_glossary_and_the_manual_name_only_what_exists():
    entries = reference.entries()
    for scope, meanings in reference.GLOSSARY.items():
        within = [
            e for e in entries if scope == "everywhere" or f"{e.path}.".startswith(f"{scope}.")
        ]
        used = {p.name for e in within for p in reference.parameters(e)} | {e.name for e in within}
        assert set(meanings) <= used, (scope, set(meanings) - used)

    rows = re.findall(
        r"(?m)^\| `(minignn[\w.]*)` \|(.*)", (ROOT / "docs/api.md").read_text("utf-8")
    )
    assert [module for module, _ in rows] == reference.MODULES
    named = {f"{module}.{name}" for module, row in rows for name in re.findall(r"`(\w+)", row)}
    assert named <= {entry.path for entry in entries}


# ---- The real site

ADDRESS = "http://site.test/course/"
PHONE = {"width": 390, "height": 844}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if "MINIGNN_SITE" in os.environ:
        return Path(os.environ["MINIGNN_SITE"])
    pytest.importorskip("myst_nb")
    return build.build(ROOT, tmp_path_factory.mktemp("site"))


@pytest.fixture
def tab(browser, site):
    """A tab with no network, in which ADDRESS answers with the site's files."""

    def serve(route):
        assert route.request.url.startswith(ADDRESS)
        route.fulfill(path=site / urlsplit(route.request.url).path.removeprefix("/course/"))

    with browser.new_context(offline=True) as context:
        context.set_default_timeout(180_000)
        context.route(re.compile("^http"), serve)
        errors = []
        context.on("weberror", lambda error: errors.append(error.error))
        yield context.new_page()
    assert not errors


@pytest.fixture(params=["from a server", "from disk"])
def address(request, site):
    return ADDRESS if request.param == "from a server" else f"{site.as_uri()}/"


@pytest.mark.slow
def test_the_first_screen_has_a_live_backward_step_and_three_ways_in(tab, site, screen):
    tab.set_viewport_size(screen)
    tab.goto((site / "index.html").as_uri())
    walk = tab.frame_locator("iframe")
    assert "backward" in walk.locator("#heading").inner_text().lower()
    starts = [tab.get_by_role("link", name=who) for who in ("Student", "Lecturer", "Reader of")]
    for part in (tab.locator("h1"), *starts, walk.locator("#flow")):
        box = part.bounding_box()
        assert box["y"] + box["height"] <= screen["height"]
    assert tab.evaluate("document.documentElement.scrollWidth") <= screen["width"]

    before = walk.locator("#trace").inner_text()
    walk.locator("#flow .output td:not(.chosen)").first.click()
    assert walk.locator("#trace").inner_text() != before
    equation = walk.locator("#heading .equations").inner_text()
    tab.get_by_role("link", name="Open the whole pass").click()
    assert tab.inner_text("#heading .equations") == equation
    tab.get_by_role("link", name="← minignn").click()
    starts[0].click()
    tab.wait_for_url("**/01_*.html")


@pytest.mark.slow
def test_each_live_page_is_one_click_from_the_front_page_and_one_back(tab, address):
    tab.set_viewport_size(PHONE)
    tab.goto(f"{address}index.html")
    for page in live.PAGES:
        tab.locator("#live").get_by_role("link", name=page.title).click()
        tab.wait_for_url(f"**/explorers/{page.name}.html*")
        tab.get_by_role("link", name="← minignn").click()
        tab.wait_for_url(f"{address}index.html")


@pytest.mark.slow
def test_every_picture_of_a_page_leads_to_the_live_page(site):
    picture = r'(?:<a [^>]*href="([^"]*)">)?<img [^>]*src="[^"]*_images/(?:expl|diagnos)[^"]*"'
    targets = [to for p in site.rglob("*.html") for to in re.findall(picture, p.read_text("utf-8"))]
    assert len(targets) >= 3 and all("explorers/" in to for to in targets)


@pytest.mark.slow
def test_the_site_offers_the_panels_that_a_clone_does_not_hold(site):
    for page, panel in [("results/depth", "depth-3.svg"), ("gallery", "spectrum-2.svg")]:
        assert any(to.endswith(panel) for to in checks.Page(site / f"docs/{page}.html").links)


@pytest.mark.slow
def test_the_sidebar_has_the_syllabuss_themes_and_a_lesson_has_one_next(tab, site):
    syllabus = (ROOT / "tutorials" / "README.md").read_text("utf-8")
    rows = re.findall(r"(?m)^\| \| \*\*(.+?)\*\*|^\| (\d+) \| \[.*?\]\(notebooks/", syllabus)
    tab.goto((site / "setup.html").as_uri())
    sidebar = tab.locator(".sidebar-tree :is(.caption, a)").all_text_contents()
    shown = "|".join(text.partition(". ")[0] for text in sidebar)
    assert len(rows) > 20 and "|".join(map("".join, rows)) in shown

    pages = sorted(site.glob("tutorials/notebooks/*.html"))
    for page, following in zip(pages, [*pages[1:], Path("../reading.html")], strict=True):
        nexts = re.findall(
            r'(?s)(?:Next:|class="next-page").*?href="(.*?)"', page.read_text("utf-8")
        )
        assert [Path(to).name for to in nexts] == [following.name], page.name


CUT_OFF = Path(__file__).with_name("cut_off.js").read_text("utf-8")


@pytest.mark.slow
def test_no_formula_is_cut_off_on_a_phone(tab, site):
    tab.set_viewport_size(PHONE)
    pages = [path for path in site.rglob("*.html") if "tex-svg" in path.read_text("utf-8")]
    assert len(pages) > 20
    cut = {}
    for page in pages:
        tab.goto(page.as_uri())
        tab.wait_for_selector("html.fitted article mjx-container > svg")
        assert tab.locator("[data-mjx-error]").count() == 0, page.name
        cut[page.name] = tab.evaluate(CUT_OFF)
    assert {name: parts for name, parts in cut.items() if parts} == {}

    tab.goto(next(site.glob("tutorials/notebooks/10_*.html")).as_uri())
    tab.wait_for_selector("html.fitted")
    tab.add_style_tag(
        content="svg { max-width: none !important } ::before { content: none !important }"
    )
    assert tab.evaluate(CUT_OFF), "with no shrinking and no sign, the test must find something"


@pytest.mark.slow
@pytest.mark.parametrize("page", live.PAGES, ids=lambda page: page.name)
def test_no_formula_of_a_live_page_is_cut_off_on_a_phone(tab, site, page):
    tab.set_viewport_size(PHONE)
    tab.goto((site / "explorers" / f"{page.name}.html").as_uri())
    every_step = f"""() => {{
      const cutOff = {CUT_OFF}, cut = cutOff(), next = document.getElementById("next");
      while (next && !next.disabled) {{ next.click(); cut.push(...cutOff()); }}
      return cut;
    }}"""
    assert tab.evaluate(every_step) == []


def search(tab, words, address=ADDRESS):
    """Each result's title and snippet."""
    tab.goto(f"{address}search.html?q={words}")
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
def test_search_puts_the_page_for_a_common_task_first(tab, address):
    firsts = {
        "install": "Setup",
        "installation": "Setup",
        "setup": "Setup",
        "colab": "Setup",
        "marking": "Marking a class",
        "assignment": "Build your own GCNII",
    }
    for words, title in firsts.items():
        assert search(tab, words, address)[0].startswith(title), words


@pytest.mark.slow
def test_an_entry_has_its_equations_shapes_and_source(tab, site):
    for entry in reference.entries():
        page = (site / "reference" / f"{entry.module}.html").read_text("utf-8")
        assert f'id="{entry.path}"' in page
    tab.goto(f"{ADDRESS}reference/minignn.engine.html")
    entry = tab.locator("dl:has(> [id='minignn.engine.propagate'])")
    for words in ("Z = P^steps H", "(n, d) embeddings", "(n, n) operator", "dH = (Pᵀ)^steps dZ"):
        assert words in entry.inner_text()
    assert "(the output, backward)" in entry.inner_text()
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
    notebooks = sorted(tmp_path.glob("*/tutorials/notebooks/*.ipynb"))
    assert [path.stem for path in notebooks] == lessons
    for lesson in lessons:
        page = (site / "tutorials" / "notebooks" / f"{lesson}.html").read_text("utf-8")
        assert 'href="../../setup.html"' in page.partition("<article")[2].partition("</article")[0]
    for notebook in notebooks:
        links = {urlsplit(link).path for link in checks.Page(notebook).links if ":" not in link}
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
        install += "\npip install --force-reinstall --no-deps ."  # as the README and the course do
    else:  # A folder that a .pth file names is searched, but its own .pth files are not.
        environment["PIP_NO_INDEX"] = "1"
        mine = sysconfig.get_path("purelib")
        borrow = f'echo "{mine}" > "$(echo .venv/lib/*/site-packages)/borrowed.pth"\n'
        install = install.replace("pip install", f"{borrow}pip install --force-reinstall --no-deps")
    then = f"""
        (cd tutorials && python -c "import minignn; print(minignn.__file__)")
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
