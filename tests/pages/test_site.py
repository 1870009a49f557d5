"""The site's builder, on a repository of a few pages. CI builds the whole site."""

import importlib.util
import json
import subprocess
import sys
from pathlib import Path

import pytest

BUILD = Path(__file__).parents[2] / "docs" / "site" / "build.py"
build = importlib.util.module_from_spec(spec := importlib.util.spec_from_file_location("b", BUILD))
spec.loader.exec_module(build)

LESSON = (
    r"# Lesson"
    "\n\n"
    r"Eigenvalues: $\lambda_1$."
    "\n\n$$\n"
    r"P = \tilde A"
    "\n$$\n\n[back](../README.md)"
)
PAGES = {
    "README.md": "# Top\n\n[code](code/op.py), [folder](code/), [part](docs/manual.md#a-part)\n",
    "code/op.py": "markup = '<b>'\n",
    "docs/manual.md": "# Manual\n\n## A part\n",
    "docs/results/table.md": "# Table\n",
    "tutorials/README.md": "# Course\n\n[lesson](notebooks/01.ipynb)\n",
    "tutorials/assignment.md": "# Assignment\n",
    "tutorials/notebooks/01.ipynb": json.dumps(
        {
            "cells": [{"cell_type": "markdown", "id": "a", "metadata": {}, "source": LESSON}],
            "metadata": {"language_info": {"name": "python"}},
            "nbformat": 4,
            "nbformat_minor": 5,
        }
    ),
}


def built(folder, changes):
    pytest.importorskip("myst_nb")
    for name, text in (PAGES | changes).items():
        build.write(folder / "root" / name, text)
    build.gather(folder / "root", folder / "source")
    build.write(folder / "source" / "explorers.md", "# Explorers\n")
    build.add_contents(folder / "source")
    return build.render(folder / "source", folder / "site")


@pytest.mark.slow
def test_the_site_draws_maths_shows_code_and_searches_with_no_network(browser, tmp_path):
    assert built(tmp_path, {}) == [] and build.faults(tmp_path / "site") == []
    with browser.new_context(offline=True) as context:
        tab = context.new_page()
        tab.goto((tmp_path / "site" / "index.html").as_uri())
        tab.click("article >> text=code")
        assert "markup = '<b>'" in tab.inner_text("article")
        tab.fill("input[name=q]", "eigenvalue")
        tab.press("input[name=q]", "Enter")
        tab.click("#search-results >> text=Lesson")
        tab.wait_for_selector("mjx-container[display] svg")
        assert tab.locator("mjx-container > svg").count() == 2


@pytest.mark.slow
def test_a_lost_page_file_picture_or_heading_fails(tmp_path):
    links = "[a](gone.md) [b](../code/gone.py) ![c](gone.png) [d](../README.md#gone-part)"
    found = "\n".join(built(tmp_path, {"docs/other.md": f"# Other\n\n{links}\n"}))
    assert all(name in found for name in ["gone.md", "gone.py", "gone.png", "gone-part"]), found


def test_the_built_pages_are_checked_too(tmp_path):
    right = '<a href="b.html#here"></a><a href="https://example.org"></a><a href="#"></a>'
    wrong = '<a href="b.html#gone"></a><img src="gone.png"><script src="//example.org/x.js">'
    (tmp_path / "a.html").write_text(right + wrong)
    (tmp_path / "b.html").write_text('<p id="here">')
    assert build.faults(tmp_path) == [
        "a.html loads //example.org/x.js from the web",
        "a.html has a broken link: b.html#gone",
        "a.html has a broken link: gone.png",
    ]


def test_a_folder_of_other_files_is_refused(tmp_path):
    pytest.importorskip("myst_nb")
    (tmp_path / "index.html").write_text("mine")
    run = subprocess.run([sys.executable, BUILD, "--out", tmp_path], capture_output=True, text=True)
    assert run.returncode == 1 and "choose a new or an empty folder" in run.stderr
    assert (tmp_path / "index.html").read_text() == "mine"
