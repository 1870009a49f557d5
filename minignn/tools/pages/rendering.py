"""Turn a template and its numbers into one HTML file, which loads nothing from the web."""

import re
from collections.abc import Mapping
from html import escape
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from numpy.typing import ArrayLike

from minignn import __version__
from minignn.errors import require_suffix
from minignn.training.outputs import write_text

_UNTRUSTED = (
    "This output is an interactive page, which Jupyter hides in a notebook that it does not trust. "
    "Run this cell again, or run <code>jupyter trust</code> on the notebook's file."
)
_HIDE_ADVICE = "<style>.minignn-untrusted:has(~ iframe) { display: none }</style>"


def render(template: Path, **values: Any) -> str:
    """The text of a page. Values are escaped, so a user's text stays text.

    The value called `data` reaches the page's scripts as the constant DATA. It may hold arrays.
    """
    loader = FileSystemLoader([template.parent, Path(__file__).parent])
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {
        "separators": (",", ":"),
        "default": lambda array: array.tolist(),
    }

    def static(name: str) -> Markup:
        """One of our own scripts or style sheets, to be copied into the page as it is."""
        return Markup(loader.get_source(environment, name)[0])

    page = environment.get_template(template.name)
    return page.render(static=static, version=__version__, **values)


def rounded(values: ArrayLike, digits: int = 4) -> Any:
    """Nested lists of the values to so many significant digits, which keeps a page small."""
    array = np.asarray(values, dtype=float)
    return np.reshape([float(f"{x:.{digits}g}") for x in array.flat], array.shape).tolist()


def with_values(caption: str, settings: Mapping[str, Any]) -> str:
    """A docstring's words, with each `name` of a numerical setting replaced by its value."""
    for name, value in settings.items():
        if isinstance(value, Real) and not isinstance(value, bool):
            caption = caption.replace(f"`{name}`", f"{float(value):g}")
    caption = re.sub(r"(?<![\d.])1 times( over)?", "once", caption)
    return re.sub(r"(?<![\d.])1 (head|hop|layer|step)s\b", r"1 \1", caption)


class Page:
    """A result that can be saved as a page, and that a notebook shows as that page."""

    frame_height = 760  # pixels, in a notebook that does not let the page fit its own frame

    def html(self) -> str:
        """The text of the page."""
        raise NotImplementedError

    def save(self, path: str | Path) -> None:
        """Write the page to one file, which any browser opens."""
        require_suffix(path, ".html", ".htm")
        write_text(path, self.html())

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and keys apart from the notebook's.
        style = f"width: 100%; height: {self.frame_height}px; border: 0"
        # In single quotes, so that the data's many double quotes need no escaping.
        page = escape(self.html(), quote=False).replace("'", "&#39;")
        frame = f"<iframe title='minignn' style='{style}' srcdoc='{page}'></iframe>"
        # An untrusted notebook removes the frame, which uncovers the advice.
        return f'<p class="minignn-untrusted">{_UNTRUSTED}</p>{_HIDE_ADVICE}{frame}'
