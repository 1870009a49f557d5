"""Build the course, the manual and the live pages into a static site. A broken link fails."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import live
import reference
from checks import faults
from course import (
    ARCHIVE,
    add_downloads,
    add_project,
    add_setup,
    gather,
    link_to_setup,
    listed_files,
    themes,
    write,
)

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
UNLISTED = "---\nnosearch: true\n---\n"  # begins the page of a folder or of a file of code
STAMP = ".minignn-site"  # marks a folder as an earlier build, which is safe to replace


def add_pages(course: Path, source: Path) -> None:
    """Copy the course for Sphinx. Each file of code and each folder becomes a page."""
    shutil.copytree(course, source, ignore=shutil.ignore_patterns("*.py"))
    for path in course.rglob("*"):
        name = path.relative_to(course).as_posix()
        if path.suffix == ".py":
            code = f"# `{name}`\n\n`````python\n{path.read_text('utf-8')}`````\n"
            write(source / f"{name}.md", UNLISTED + code)
        elif path.is_dir():
            links = [f"- [`{file.name}`]({path.name}/{file.name})\n" for file in listed_files(path)]
            write(source / f"{name}.md", f"{UNLISTED}# {name}/\n\n{''.join(links)}")
    # Sphinx would move a download to a folder of its own, and the archive is not made yet.
    download = r"\[([^]]*)\]\((downloads/\S+)\)"
    setup = (source / "setup.md").read_text("utf-8")
    write(source / "setup.md", re.sub(download, r'<a href="\2">\1</a>', setup))


def add_reference(source: Path) -> None:
    """A page for each module. In the manual's page on the API, a module's name links to it."""
    for module, text in reference.pages().items():
        write(source / "reference" / f"{module}.rst", text)
    api = source / "docs" / "api.md"
    module = r"(?m)^\| `(minignn[\w.]*)` \|"
    write(api, re.sub(module, r"| [`\1`](../reference/\1.rst) |", api.read_text("utf-8")))


def is_listed(page: Path) -> bool:
    return not page.read_text("utf-8").startswith(UNLISTED)


def add_contents(source: Path) -> None:
    """The sidebar's table of contents. The front page later takes the place of its page."""

    def names(pattern: str) -> list[str]:
        paths = [
            path for path in sorted(source.glob(pattern), key=lambda p: p.stem) if is_listed(path)
        ]
        return [path.relative_to(source).with_suffix("").as_posix() for path in paths]

    def tree(caption: str, pages: list[str]) -> str:
        entries = "\n".join(dict.fromkeys(pages))
        return f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}\n```\n"

    readme = (source / "README.md").read_text("utf-8")
    # The manual's pages come in the order of the README's table.
    listed = re.findall(r"\((docs/[\w-]+)\.md", "".join(re.findall(r"^\|.*", readme, re.M)))
    start = ["setup", "tutorials/README", "explorers"]
    aids = [name for name in names("tutorials/*.md") if name not in start]
    trees = [
        tree("Start here", start),
        *(tree(theme.name, [one.page for one in theme.lessons]) for theme in themes(source)),
        tree("With the course", aids),
        tree("Manual", ["Overview <README>", *listed, *names("docs/*.md"), *names("CHANGELOG.md")]),
        tree("Results", names("docs/results/*.md")),
        tree("Reference", names("reference/*.rst")),
    ]
    write(source / "index.md", f"{UNLISTED}# minignn\n{''.join(trees)}")


def stop_for(problems: list[str]) -> None:
    if problems:
        sys.exit("\n".join([*problems, "the site was not built"]))


def render(source: Path, site: Path) -> list[str]:
    """Run Sphinx, and return its warnings."""
    log, cache = source.parent / "warnings.txt", source.parent / "cache"
    options = ["--quiet", "--conf-dir", HERE, "--warning-file", log, "--doctree-dir", cache]
    sphinx = [sys.executable, "-B", "-m", "sphinx", *map(str, options), source, site]
    run = subprocess.run(sphinx, capture_output=True, text=True, errors="replace")
    if run.returncode:
        return [run.stderr]
    return log.read_text("utf-8").replace(f"{source}{os.sep}", "").splitlines()


def build(root: Path, scratch: Path, *, solutions: bool = True, computed: bool = True) -> Path:
    """Make the site from the pages under `root`, in an empty folder. Return the site's folder.

    Without `computed`, it has no live pages, no front page and no panels.
    """
    course, source, site = (scratch.resolve() / name for name in (ARCHIVE, "source", "site"))
    gather(root.resolve(), course, solutions=solutions)
    add_setup(ROOT, course, solutions=solutions)
    add_pages(course, source)
    link_to_setup(source)
    add_reference(source)
    if computed:
        live.add_panels(root, source)
    write(source / "explorers.md", live.listing(live.PAGES if computed else []))
    add_contents(source)
    print("sphinx", flush=True)
    stop_for(render(source, site))
    add_project(root.resolve(), course, solutions=solutions)
    add_downloads(course, source, site)
    if computed:
        live.add_pages(ROOT, site)
        live.add_front_page(site, themes(source))
    stop_for(faults(site))
    return site


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = ROOT / "build" / "site"
    parser.add_argument(
        "--out", type=Path, default=default, metavar="DIR", help="default: build/site"
    )
    parser.add_argument(
        "--no-solutions", action="store_true", help="withhold the solutions, from the archive too"
    )
    args = parser.parse_args()
    out = args.out.expanduser().resolve()
    if not all(map(find_spec, ["furo", "hatchling", "myst_nb", "sphinx-mathjax-offline"])):
        sys.exit('the site needs Sphinx and its extensions: pip install ".[site]"')
    if out.is_file() or (any(out.glob("*")) and not (out / STAMP).exists()):
        sys.exit(f"{out} holds something other than the site; choose a new or an empty folder")

    with tempfile.TemporaryDirectory() as scratch:
        site = build(ROOT, Path(scratch), solutions=not args.no_solutions)
        # Only what an earlier build wrote is removed, so a .git or a CNAME beside it is kept.
        files = [path.relative_to(site).as_posix() for path in site.rglob("*") if path.is_file()]
        earlier = (out / STAMP).read_text("utf-8").splitlines() if (out / STAMP).exists() else []
        write(out / STAMP, "\n".join(sorted({*files, *earlier})))
        shutil.copytree(site, out, dirs_exist_ok=True)
        for name in set(earlier) - set(files):
            (out / name).unlink(missing_ok=True)
        write(out / STAMP, "\n".join(sorted(files)))
    print(f"Open {out / 'index.html'} in a browser.")


if __name__ == "__main__":
    main()
