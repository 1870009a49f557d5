"""What is wrong with a built site."""

import json
import re
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit


class Page(HTMLParser):
    """The anchors of a page or a notebook, its links, what it loads, and its undescribed images."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.anchors, self.links, self.loads = {""}, set[str](), set[str]()
        self.undescribed = set[str]()
        if path.suffix == ".html":
            self.feed(path.read_text("utf-8"))
        else:
            cells = json.loads(path.read_text("utf-8"))["cells"]
            prose = "".join(s for c in cells if c["cell_type"] == "markdown" for s in c["source"])
            prose = re.sub(r"(?s)(`+|\$+).+?\1", "", prose)  # code and formulas hold no links
            self.links = set(re.findall(r"\]\(([^\s()]+)\)", prose))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: value or "" for name, value in attrs}
        self.anchors.add(values.get("id", ""))
        addresses = {values[name] for name in ("href", "src") if values.get(name)}
        (self.links if tag == "a" else self.loads).update(addresses)
        # Sphinx gives an image with no alt text its file's name instead.
        if tag == "img" and re.fullmatch(r"|\S+\.\w+", values.get("alt", "")):
            self.undescribed.add(values.get("src", ""))


def faults(site: Path) -> list[str]:
    """Links that lead nowhere, anything loaded from the web, and images with no alt text."""
    site = site.resolve()
    files = sorted(path for path in site.rglob("*") if path.suffix in (".html", ".ipynb"))
    pages, found = {path: Page(path) for path in files}, []
    for path, page in pages.items():
        name = path.relative_to(site).as_posix()
        found += [f"{name} has no alt text for {image}" for image in sorted(page.undescribed)]
        for link in sorted(page.links | page.loads):
            url = urlsplit(link)
            if url.netloc and link in page.loads:
                found.append(f"{name} loads {link} from the web")
            elif not url.scheme and not url.netloc:
                target = (path.parent / unquote(url.path)).resolve() if url.path else path
                is_page = target in pages and target.suffix == ".html"
                is_step = target.parent.name == "explorers" and url.fragment.startswith("step-")
                anchor = "" if is_step else unquote(url.fragment)  # a walk's script reads its step
                is_lost = is_page and anchor not in pages[target].anchors
                if is_lost or not target.is_file() or site not in target.parents:
                    found.append(f"{name} has a broken link: {link}")
    return found
