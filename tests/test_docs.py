"""The README and the docs run as written, and their links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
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


@pages
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.S)
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
        assert (page.parent / target).exists(), target
