"""Build a command line for the user to run next."""

import json
import shlex
from collections.abc import Mapping

from minignn.tools.cli.model_options import SETTING_OPTIONS


def command_line(
    *words: str, settings: Mapping[str, object] | None = None, **options: object
) -> str:
    """`words`, then `options`, then a model's `settings`, all quoted for a shell.

    An option that is None is left out, True gives --name, and False gives --no-name. A list is
    joined by commas. A setting with no option of its own is given by --set.
    """
    line = list(words)
    for name, value in options.items():
        if value is not None:
            line += _option(name, value)
    for name, value in (settings or {}).items():
        text = value if isinstance(value, str) else json.dumps(value)
        line += _option(name, text) if name in SETTING_OPTIONS else ["--set", f"{name}={text}"]
    return shlex.join(line)


def _option(name: str, value: object) -> list[str]:
    name = name.replace("_", "-")
    if isinstance(value, bool):
        return [f"--{name}" if value else f"--no-{name}"]
    text = (",".join(map(str, value)) or "none") if isinstance(value, list) else str(value)
    # Standing alone, a value such as -1,0 would be taken for an option.
    return [f"--{name}={text}"] if text.startswith("-") else [f"--{name}", text]
