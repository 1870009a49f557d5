"""The docs run as written in the course archive, name real options, and link to what exists."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path

import pytest

from minignn.experiments.figures import FIGURES
from minignn.tools.cli import COMMANDS
from minignn.tools.papers.studies import STUDIES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDES = sorted([*ROOT.glob("tutorials/*.md"), *ROOT.glob("docs/results/*.md")])
LESSONS = sorted(ROOT.glob("tutorials/[0-9]*.py"))
EXERCISE = '"""Write the backward pass'  # begins the example that is a file for the marker
OPTION = r"(?<![\w-])--[a-z][a-z-]*"
OTHER_PROGRAMS = ["--nthreads", "--durations"]  # Dask's and pytest's
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(ROOT / "docs" / "site")
    course = import_module("course")

FORM = r" \[?[A-Z_]+\b|\[--|^minignn (?!demo|models|reproduce)\w+$"
SLOW = [*STUDIES, *(name for name, figure in FIGURES.items() if figure.seconds > 3)]
# Every command that the site shows is run, except these.
NOT_RUN = {
    FORM: "a command's name, or its form with words such as DIR, and not a whole command",
    rf"^minignn reproduce ({'|'.join(SLOW)})( |$)": "trains many models, for as long as hours",
    r"--data (planetoid|geom)-": "downloads a data set",
    r"^python (-m )?benchmarks": "a measurement, which takes minutes and may need PyTorch",
    r"^pip ": "needs the network; tests/pages/test_site.py installs from the archive",
    r"^(jupyter|dask) ": "starts a server",
    r"^pytest |docs/site/build.py": "takes minutes, and .ci/run runs it in a clone",
    r"mark.py (?!3$)\d+$": "lesson 3 stands for each lesson, and all are marked at once too",
    r"^python my_gcnii.py": "the student's own program, whose solution has its own test",
}

pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def archive_in(folder):
    """The files of the course archive, but for its wheel and its setup page."""
    course.gather(ROOT, folder, solutions=True)
    course.add_project(ROOT, folder, solutions=True)
    return folder


def run_in(archive, *arguments):
    """Run Python on the archive's own copy of minignn, so that a file missing from it shows."""
    environment = os.environ | {"PYTHONPATH": str(archive), "MPLBACKEND": "agg"}
    text = {"encoding": "utf-8", "errors": "replace"}
    line = [sys.executable, *arguments]
    run = subprocess.run(line, cwd=archive, env=environment, capture_output=True, **text)
    has_marked = run.returncode == 1 and re.search(r"\d+ of \d+ passed\n\Z", run.stdout)
    assert run.returncode == 0 or has_marked, f"{shlex.join(arguments)}\n{run.stderr}"


def shown_commands(page):
    """Those in blocks and those in sentences, in order. A `console` block may hold output too."""
    text = page.read_text("utf-8").replace("\\\n", " ")
    start = "(?:minignn|python|pip|pytest|jupyter|dask)"
    found = []
    for language, block, span in re.findall(r"(?ms)^```(\w*)\n(.*?)^```|`([^`\n]+)`", text):
        if span or language in ("sh", "console"):
            found += re.findall(rf"(?m)^(?:\$ )?({start} [^#\n]*[^#\s])", span or block)
    return found


def why_not_run(command):
    return next((why for pattern, why in NOT_RUN.items() if re.search(pattern, command)), None)


def commands_to_run(page):
    """A command that an earlier page shows is run there, unless a `sh` block here may need it."""
    earlier = {command for one in SHOWN[: SHOWN.index(page)] for command in COMMANDS_OF[one]}
    own = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    wanted = [one for one in COMMANDS_OF[page] if one in own or one not in earlier]
    return [command for command in dict.fromkeys(wanted) if not why_not_run(command)]


SHOWN = PAGES + GUIDES + LESSONS
COMMANDS_OF = {page: shown_commands(page) for page in SHOWN}


def add_the_readers_files(archive):
    """The files that the pages ask their reader to bring, or to save from an example."""
    for name in ("edges.csv", "nodes.csv"):
        text = (archive / "data" / "example" / name).read_text("utf-8")
        course.write(archive / name, text.replace("club", "topic"))
    examples = [block for page in PAGES + GUIDES for block in blocks(page, "python")]
    (model,) = [block for block in examples if "class SelfAndNeighbours" in block]
    course.write(archive / "both.py", model)
    mine = "@dataclass(frozen=True)\nclass MyModel(SelfAndNeighbours):\n    hops: int = 1\n"
    course.write(archive / "my_file.py", model + mine)
    (exercise,) = [block for block in examples if block.startswith(EXERCISE)]
    course.write(archive / "mine" / "write_huber.py", exercise)
    course.write(archive / "handed-in" / "al" / "notes.txt", "")


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.exhaustive] * (page.stem in ("explore", "gallery")))
        for page in SHOWN
        if commands_to_run(page) or blocks(page, "python")
    ],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_the_commands_and_examples_run_in_the_course_archive(page, tmp_path):
    archive = archive_in(tmp_path)
    add_the_readers_files(archive)
    for words in map(shlex.split, commands_to_run(page)):
        if words[:2] == ["minignn", "explore"]:  # in full, each takes half a minute or more
            words += ["--epochs", "1"]
        run_in(archive, *(words[1:] if words[0] == "python" else ["-m", *words]))
    if examples := [one for one in blocks(page, "python") if not one.startswith(EXERCISE)]:
        course.write(archive / "page.py", "".join(examples))
        is_pieces = page.name == "assignment.md"  # of the student's program, so only compiled
        run_in(archive, *(["-m", "py_compile"] if is_pieces else []), "page.py")


@pytest.mark.slow
def test_a_command_that_is_not_run_parses_and_finds_its_files_in_the_archive(tmp_path):
    archive = archive_in(tmp_path)
    commands = {command for page in SHOWN for command in COMMANDS_OF[page] if why_not_run(command)}
    for command in commands:
        if command.startswith("minignn") and not re.search(FORM, command):
            _, name, *words = shlex.split(command)
            args = parser_of(name).parse_args(words)
            assert name != "reproduce" or args.name in STUDIES | FIGURES, command

    text = "\n".join(commands)
    named = set(re.findall(r" ((?:benchmarks|data|docs|tests|tutorials)/[\w./-]+)", text))
    named |= {f"benchmarks/{name}.py" for name in re.findall(r"-m benchmarks\.(\w+)", text)}
    assert {"benchmarks/speed.py", "docs/site/build.py"} <= named
    assert [name for name in named if not (archive / name).exists()] == []
    project = tomllib.loads((archive / "pyproject.toml").read_text("utf-8"))["project"]
    extras = ",".join(re.findall(r'"\.\[([\w,]+)\]"', text)).split(",")
    assert set(extras) <= set(project["optional-dependencies"])


def parser_of(command):
    parser = ArgumentParser()
    COMMANDS[command].add_arguments(parser)
    return parser


def options_of(command):
    return set(re.findall(OPTION, parser_of(command).format_help()))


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
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor and target.suffix == ".md":
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


@pytest.mark.slow
def test_the_readmes_first_example_passes_and_fails_as_it_says(capsys):
    example = blocks(ROOT / "README.md", "python")[0]
    exec(example, {})
    assert "passed" in capsys.readouterr().out
    exec(example.replace("P.T", "P"), {})
    report = capsys.readouterr().out
    assert "FAILED" in report and "A missing transpose" in report
    assert report.partition("  P = ")[2].count("]") == 3  # two rows, so two nodes
