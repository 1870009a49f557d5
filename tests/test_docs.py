"""The README and the docs run as written, name real options, and their links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path

import pytest

from minignn.tools.cli import COMMANDS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDES = sorted([*ROOT.glob("tutorials/*.md"), *ROOT.glob("docs/results/*.md")])
OPTION = r"(?<![\w-])--[a-z][a-z-]*"
OTHER_PROGRAMS = ["--nthreads", "--durations"]  # Dask's and pytest's
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.slow
@pages
def test_the_code_runs(page, tmp_path):
    """`sh` blocks run their minignn commands. A `console` block needs downloads or hours."""
    shutil.copytree(ROOT / "data", tmp_path / "data")
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        if line.startswith("minignn "):
            command = [sys.executable, "-m", *shlex.split(line, comments=True)]
            subprocess.run(command, cwd=tmp_path, check=True)
    (tmp_path / "page.py").write_text("".join(blocks(page, "python")), "utf-8")
    subprocess.run([sys.executable, "page.py"], cwd=tmp_path, check=True)


def options_of(command):
    parser = ArgumentParser()
    COMMANDS[command].add_arguments(parser)
    return set(re.findall(OPTION, parser.format_help()))


@pytest.fixture(scope="module")
def known_options():
    """Those of minignn's commands, of the project's scripts, and of other programs."""
    scripts = [*ROOT.glob("benchmarks/*.py"), *ROOT.glob("tutorials/*.py")]
    scripts += [*ROOT.glob("docs/site/*.py"), *ROOT.glob("minignn/course/*.py")]
    source = "".join(script.read_text("utf-8") for script in scripts)
    known = set(re.findall(f'"({OPTION})"', source))
    return known.union(*map(options_of, COMMANDS), OTHER_PROGRAMS, ["--version"])


@pytest.mark.parametrize("page", PAGES + GUIDES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_option_exists(page, known_options):
    text = page.read_text("utf-8").replace("\\\n", " ")
    assert set(re.findall(OPTION, text)) - known_options == set()
    for command, rest in re.findall(rf"minignn ({'|'.join(COMMANDS)}) ([^`#\n]*)", text):
        assert set(re.findall(OPTION, rest)) <= options_of(command), f"minignn {command} {rest}"


@pages
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.S)
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
        assert (page.parent / target).exists(), target
