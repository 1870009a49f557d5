"""Lay out paragraphs, tables and small arrays, for a terminal and for a notebook."""

from collections.abc import Iterable
from html import escape
from textwrap import indent
from typing import Any, NamedTuple

import numpy as np

from minignn.arrays import Dense
from minignn.gradcheck.conventions import names_in
from minignn.gradcheck.tracing.values import GENERATORS, as_dense, is_array, leaves

_WIDTH = 100  # two arrays that are wider than this together stand one above the other
_ENTRIES, _LINES = 36, 12  # the most that are shown of one argument, and of all of them


class Row(NamedTuple):
    name: str
    verdict: str
    ok: bool
    details: list[str]
    example: str


Part = str | list[Row]  # a paragraph or a table


def as_text(headline: str, parts: Iterable[Part]) -> str:
    lines = [headline]
    for part in parts:
        if isinstance(part, str):
            lines += ["", part]
            continue
        names, verdicts = max(len(row.name) for row in part), max(len(row.verdict) for row in part)
        for row in part:
            start = f"  {row.name:{names}}  {row.verdict:{verdicts}}  "
            body = indent("\n".join([*row.details, row.example]), " " * len(start))
            lines.append((start + body.lstrip()).rstrip())
    return "\n".join(lines)


def as_html(headline: str, parts: Iterable[Part]) -> str:
    cell = '<td style="text-align:left;vertical-align:top">'
    html = f"<p><b>{escape(headline)}</b></p>"
    for part in parts:
        if isinstance(part, str):
            html += f'<p style="white-space:pre-wrap">{escape(part)}</p>'
            continue
        html += "<table>"
        for row in part:
            example = f"<pre>{escape(row.example)}</pre>" if row.example else ""
            html += (
                f"<tr>{cell}<code>{escape(row.name)}</code></td>"
                f"{cell}{'✓' if row.ok else '✗'} {row.verdict}</td>"
                f"{cell}{'<br>'.join(map(escape, row.details))}{example}</td></tr>"
            )
        html += "</table>"
    return html


def side_by_side(expected: Dense, returned: Dense, differs: Dense) -> str:
    left = _block("expected", expected, np.zeros_like(differs))
    right = _block("returned (* differs)", returned, differs)
    width = max(map(len, left))
    lines = [f"{a:{width}} | {b}" for a, b in zip(left, right, strict=True)]
    lines = lines if max(map(len, lines)) <= _WIDTH else left + right
    return "\n".join(f"  {line}".rstrip() for line in lines)


def _block(title: str, values: Dense, marked: Dense) -> list[str]:
    cells = [
        ("kink" if np.isnan(value) else f"{value:.4g}") + ("*" if mark else " ")
        for value, mark in zip(values.flat, marked.flat, strict=True)
    ]
    rows = np.reshape(cells, np.atleast_2d(values).shape)
    width = max(map(len, cells))
    return [title, *(" ".join(cell.rjust(width) for cell in row) for row in rows)]


def values_of(arguments: dict[str, Any]) -> str:
    """A line for each argument, or for each array in it. A large one shows only its shape."""
    lines: list[str] = []
    for name, (_, value) in zip(names_in(arguments), leaves(arguments), strict=True):
        if len(lines) >= _LINES:
            lines.append("  and more, in report.failing_input")
            break
        if isinstance(value, GENERATORS):
            value = "a random generator"
        elif is_array(value) and np.prod(value.shape) > _ENTRIES:
            value = f"an array of shape {value.shape}"
        elif is_array(value):
            short = "{:.4g}".format
            value = np.array2string(as_dense(value), separator=", ", formatter={"all": short})
        lines += f"  {name} = {value}".replace("\n", "\n" + " " * (len(name) + 5)).splitlines()
    return "\n".join(lines)


def listed(names: Iterable[str]) -> str:
    *others, last = (f"`{name}`" for name in names)
    return f"{', '.join(others)} and {last}" if others else last
