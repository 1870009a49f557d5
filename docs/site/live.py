"""What the site's build computes: the live pages, the front page, and the panels for slides."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from course import Theme, write

import minignn
from minignn.experiments.figures import FIGURES
from minignn.tools.pages.rendering import render
from minignn.tools.papers.reproduction import redraw, save_panels

QUICK = 3  # seconds; a gallery figure that takes longer gets no panels on the site
BRAND = '<span class="brand">minignn</span>'


class LivePage(NamedTuple):
    name: str
    title: str
    about: str
    command: str


PAGES = [
    LivePage(
        "depth",
        "What does depth do?",
        "Compare two models from 1 to 64 layers, and watch the nodes' embeddings.",
        "explore",
    ),
    LivePage(
        "gcn",
        "Step through a GCN",
        "The plain graph convolution: average the neighbours, and multiply by the weights.",
        "explain --model gcn --layers 2",
    ),
    LivePage(
        "appnp",
        "Step through APPNP",
        "Predict first, and then spread the predictions by PageRank.",
        "explain --model appnp --layers 2",
    ),
    LivePage(
        "gcnii",
        "Step through GCNII",
        "The two changes to a GCN that let it train at 64 layers.",
        "explain --model gcnii --layers 2",
    ),
    LivePage(
        "ista",
        "Step through ISTA",
        "The algorithm for the LASSO, of which a GCNII layer is one step.",
        "explain --model ista",
    ),
    LivePage(
        "implicit",
        "Step through a network of infinite depth",
        "One layer, repeated until nothing changes, and the gradient of that limit.",
        "explain --model implicit",
    ),
    LivePage(
        "gat",
        "Step through attention",
        "Each node learns how much weight to give each neighbour.",
        "explain --model gat --layers 2",
    ),
    LivePage(
        "gin",
        "Step through GIN",
        "Add the neighbours up, since their mean cannot tell how many there are.",
        "explain --model gin --layers 2",
    ),
    LivePage(
        "diagnosis",
        "Why does this deep GCN fail?",
        "A report that finds the cause by training again with one thing changed.",
        "diagnose karate --model gcn --layers 64",
    ),
]


def listing(pages: list[LivePage]) -> str:
    """The Markdown of the page that lists them."""
    text = "# Live pages\n\nEach runs in your browser, with nothing installed. Its command writes "
    text += "the same page as one file, which works offline. Most take your own data too.\n"
    for page in pages:
        text += f'\n**<a href="explorers/{page.name}.html">{page.title}</a>**\\\n{page.about}\n\n'
        text += f"```console\nminignn {page.command} --out {page.name}.html\n```\n"
    return text


def page_from(command: str, root: Path) -> str:
    """The text of the page that a command of minignn writes."""
    print(f"minignn {command}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "page.html")
        line = [sys.executable, "-m", "minignn", *command.split(), "--out", str(out)]
        run = subprocess.run(line, cwd=root, capture_output=True, text=True, errors="replace")
        if run.returncode:
            sys.exit(f"{run.stderr}\nthe site was not built")
        return out.read_text("utf-8")


def add_pages(root: Path, site: Path) -> None:
    """On the site, the name in each page's corner leads back to the front page."""
    back = '<a class="home" href="../index.html">← minignn</a>'
    for page in PAGES:
        text = page_from(page.command, root).replace(BRAND, back, 1)
        write(site / "explorers" / f"{page.name}.html", text)


def add_front_page(site: Path, themes: list[Theme]) -> None:
    """It holds the walk through GCNII in a frame, open at a step of the backward pass."""
    walk = minignn.explain(minignn.models.GCNII(layers=2)).at("propagate", "backward")
    folder = Path(__file__).with_name("front")
    only_the_step = f"<style>{(folder / 'frame.css').read_text('utf-8')}</style></head>"
    page = render(
        folder / "front.html",
        walk=walk.html().replace("</head>", only_the_step, 1),
        step=walk.start.number,
        pages=PAGES,
        themes=themes,
    )
    write(site / "index.html", page)


def add_panels(root: Path, source: Path) -> None:
    """Draw the panels of the results and of the gallery's quick figures, and link to them."""
    print("panels", flush=True)
    with tempfile.TemporaryDirectory() as results:
        redraw(root / "data" / "runs.jsonl", results, panels="svg")
        shutil.copytree(results, source / "docs" / "results", dirs_exist_ok=True)

    def with_panels(picture: re.Match[str]) -> str:
        figure = FIGURES.get(picture["name"])
        if figure is None or figure.seconds > QUICK:
            return picture[0]
        paths = save_panels(figure.draw(None), source / "docs" / picture["file"], "svg")
        links = [f"[{i}](figures/panels/{path.name})" for i, path in enumerate(paths, 1)]
        return f"{picture[0]}\n\nPanels for slides: {', '.join(links)}.\n"

    gallery = source / "docs" / "gallery.md"
    picture = r"(?m)^!\[.*\]\((?P<file>figures/(?P<name>[\w-]+)\.png)\)$"
    write(gallery, re.sub(picture, with_panels, gallery.read_text("utf-8")))
