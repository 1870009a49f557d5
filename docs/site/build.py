"""Build the course, the manual and the explorers into a static site. A broken link fails."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from html.parser import HTMLParser
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlsplit

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PAGES = ["*.md", "docs/*.md", "docs/results/*.md", "tutorials/*.md", "tutorials/notebooks/*.ipynb"]
LINK = re.compile(r"\]\(([^\s():#]+)[#)]")  # to a file, as in [text](file) or [text](file#part)
UNLISTED = "---\nnosearch: true\n---\n"  # begins the page of a folder or of a file of code
STAMP = ".minignn-site"  # marks a folder as an earlier build, which is safe to replace

# The file, what it shows, and the command that writes it.
EXPLORERS = [
    ("depth", "What does depth do?", "explore"),
    ("gcn", "Step through a GCN", "explain --model gcn --layers 2"),
    ("appnp", "Step through APPNP", "explain --model appnp --layers 2"),
    ("gcnii", "Step through GCNII", "explain --model gcnii --layers 2"),
    ("ista", "Step through ISTA", "explain --model ista"),
    ("diagnosis", "Why does this deep GCN fail?", "diagnose karate --model gcn --layers 64"),
]


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def gather(root: Path, source: Path) -> None:
    """Copy the pages, and all that they link to. Linked code and folders become pages too."""
    waiting = [path for pattern in PAGES for path in root.glob(pattern)]
    seen = set(waiting)
    while waiting:
        path = waiting.pop()
        name = path.relative_to(root).as_posix()
        if path.is_dir():
            files = sorted(file.name for file in path.iterdir() if file.suffix in (".py", ".md"))
            text = f"# {name}/\n\n" + "".join(f"- [`{f}`]({path.name}/{f})\n" for f in files)
            write(source / f"{name}.md", UNLISTED + text)
        elif path.suffix == ".py":
            code = f"# `{name}`\n\n`````python\n{path.read_text('utf-8')}`````\n"
            write(source / f"{name}.md", UNLISTED + code)
            continue
        else:
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, source / name)
            text = path.read_text("utf-8") if path.suffix in (".md", ".ipynb") else ""
        targets = {(path.parent / unquote(link)).resolve() for link in LINK.findall(text)}
        new = {one for one in targets - seen if one.exists() and root in one.parents}
        waiting += new
        seen |= new


def is_listed(page: Path) -> bool:
    return not page.read_text("utf-8").startswith(UNLISTED)


def add_contents(source: Path) -> None:
    """The README becomes the front page, with the table of contents that the sidebar shows."""

    def names(pattern: str) -> list[str]:
        paths = [path for path in sorted(source.glob(pattern)) if is_listed(path)]
        return [path.relative_to(source).with_suffix("").as_posix() for path in paths]

    def tree(caption: str, pages: list[str]) -> str:
        entries = "\n".join(dict.fromkeys(pages))
        return f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}\n```\n"

    readme = (source / "README.md").read_text("utf-8")
    lessons = names("tutorials/notebooks/*.ipynb")
    # The manual's pages come in the order of the README's table.
    listed = re.findall(r"\((docs/[\w-]+)\.md", "".join(re.findall(r"^\|.*", readme, re.M)))
    trees = [
        tree(
            "Course",
            ["tutorials/README", *lessons, "tutorials/assignment", *names("tutorials/*.md")],
        ),
        tree("Explorers", ["explorers"]),
        tree("Manual", [*listed, *names("docs/*.md"), *names("CHANGELOG.md")]),
        tree("Results", names("docs/results/*.md")),
    ]
    write(source / "README.md", readme + "".join(trees))


def list_explorers(source: Path) -> None:
    text = (
        "# Explorers\n\nEach is one file, and works offline. The commands take your own data too."
    )
    text += "\n\n| page | command |\n|---|---|\n"
    for name, title, command in EXPLORERS:
        link = f'<a href="explorers/{name}.html">{title}</a>'
        text += f"| {link} | `minignn {command} --out {name}.html` |\n"
    write(source / "explorers.md", text)


def add_explorers(site: Path) -> None:
    (site / "explorers").mkdir()
    for name, _, command in EXPLORERS:
        print(f"minignn {command}", flush=True)
        out = ["--out", str(site / "explorers" / f"{name}.html")]
        minignn = [sys.executable, "-m", "minignn", *command.split(), *out]
        run = subprocess.run(minignn, cwd=ROOT, capture_output=True, text=True, errors="replace")
        stop_for([run.stderr] if run.returncode else [])


def stop_for(problems: list[str]) -> None:
    if problems:
        sys.exit("\n".join([*problems, "the site was not built"]))


class Page(HTMLParser):
    """The anchors of a built page, where it links to, and what it loads."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.anchors, self.links, self.loads = {""}, set[str](), set[str]()
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        for name, value in attrs:
            if name == "id":
                self.anchors.add(value or "")
            elif name in ("href", "src") and value:
                (self.links if tag == "a" else self.loads).add(value)


def faults(site: Path) -> list[str]:
    """Every link within the site that leads nowhere, and everything loaded from the web."""
    pages = {path: Page(path) for path in sorted(site.resolve().rglob("*.html"))}
    found = []
    for path, page in pages.items():
        name = path.relative_to(site.resolve())
        for link in sorted(page.links | page.loads):
            url = urlsplit(link)
            if url.netloc and link in page.loads:
                found.append(f"{name} loads {link} from the web")
            elif not url.scheme and not url.netloc:
                target = (path.parent / unquote(url.path)).resolve() if url.path else path
                is_lost = target in pages and unquote(url.fragment) not in pages[target].anchors
                if is_lost or not target.is_file() or site.resolve() not in target.parents:
                    found.append(f"{name} has a broken link: {link}")
    return found


def render(source: Path, site: Path) -> list[str]:
    """Run Sphinx, and return its warnings."""
    log, cache = source.parent / "warnings.txt", source.parent / "cache"
    options = ["--quiet", "--conf-dir", HERE, "--warning-file", log, "--doctree-dir", cache]
    sphinx = [sys.executable, "-B", "-m", "sphinx", *map(str, options), source, site]
    run = subprocess.run(sphinx, capture_output=True, text=True, errors="replace")
    if run.returncode:
        return [run.stderr]
    shutil.copyfile(site / "README.html", site / "index.html")
    return log.read_text("utf-8").replace(f"{source}{os.sep}", "").splitlines()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = ROOT / "build" / "site"
    parser.add_argument(
        "--out", type=Path, default=default, metavar="DIR", help="default: build/site"
    )
    out = parser.parse_args().out.expanduser().resolve()
    if not all(map(find_spec, ["furo", "myst_nb", "sphinx-mathjax-offline"])):
        sys.exit('the site needs Sphinx and its extensions: pip install ".[site]"')
    if out.is_file() or (any(out.glob("*")) and not (out / STAMP).exists()):
        sys.exit(f"{out} holds something other than the site; choose a new or an empty folder")

    with tempfile.TemporaryDirectory() as scratch:
        source, site = Path(scratch).resolve() / "source", Path(scratch).resolve() / "site"
        gather(ROOT, source)
        list_explorers(source)
        add_contents(source)
        print("sphinx", flush=True)
        stop_for(render(source, site))
        add_explorers(site)
        stop_for(faults(site))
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
