"""The numbers and the words that explain.js displays."""

from pathlib import Path
from textwrap import dedent
from typing import Any

import numpy as np

from minignn.analysis.layout import layout
from minignn.arrays import Dense
from minignn.gradcheck.tracing import source
from minignn.tools.explain import formulas, text, verdicts
from minignn.tools.explain.equations import notation
from minignn.tools.explain.labels import Labels
from minignn.tools.explain.small_graph import SmallGraph
from minignn.tools.explain.step import Step, differ
from minignn.tools.pages.rendering import rounded


@np.errstate(all="ignore")  # a wrong pass may hold anything
def data_of(outline: list[Step], labels: Labels, graph: SmallGraph | None) -> dict[str, Any]:
    arrays, steps, sources = _Arrays(outline, labels), [], {}
    for step in (step for top in outline for step in top.in_reading_order()):
        key, sources[key] = _source(step)
        steps.append(_step(step, arrays, labels) | {"source": key})
    down = [step for step in outline if step.direction == "forward"]
    up = [step for step in outline if step.direction != "forward"]
    return {
        "steps": steps,
        "rows": _rows(down, up, depth=0),
        "arrays": arrays.shown,
        "labels": labels.names,
        "edges": labels.edges,
        "sources": sources,
        "graph": graph and _graph(graph),
        "most": {"rows": text.MOST_ROWS, "columns": text.MOST_COLUMNS},
    }


class _Arrays:
    """Each array once, however many steps show it."""

    def __init__(self, outline: list[Step], labels: Labels) -> None:
        self.shown: list[dict[str, Any]] = []
        self._labels = labels
        self.places: dict[int, int] = {}
        self._makers: dict[int, int] = {}  # the innermost step that gave each array
        for step in (step for top in outline for step in top.in_finishing_order()):
            self._makers = {id(A): step.number for A in step.outputs.values()} | self._makers
            for A in step.arrays.values():
                self.place(A)

    def card(self, step: Step, name: str, A: Dense) -> dict[str, Any]:
        maker = self._makers.get(id(A)) if A is not step.outputs.get(name) else None
        card: dict[str, Any] = {"name": name, "alias": step.alias(name, A), "array": self.place(A)}
        card["maker"] = maker if maker != step.number else None
        if (measured := step.measured.get(name)) is not None:
            if measured.shape == A.shape:
                self._labels.set_kinds(measured, self._labels.kinds(A))
            card["measured"] = self.place(measured)
        if name in step.disputed:
            card["differs"] = np.flatnonzero(differ(A, step.measured[name]))
        return card

    def place(self, A: Dense) -> int:
        if id(A) not in self.places:
            self.places[id(A)] = len(self.shown)
            values = np.nan_to_num(A.astype(float).ravel(), posinf=0, neginf=0)
            shades = values / (np.abs(values).max(initial=0) or 1) * (A.dtype.kind in "fb")
            shades = np.sign(shades) * np.sqrt(np.abs(shades))  # so that a faint signal still shows
            array = {"shape": A.shape, "text": text.numbers(A), "shades": shades.round(2)}
            axes = {"kinds": self._labels.kinds(A), "columns": self._labels.columns(A)}
            self.shown.append(array | axes)
        return self.places[id(A)]


def _step(step: Step, arrays: _Arrays, labels: Labels) -> dict[str, Any]:
    data_first = sorted(step.inputs.items(), key=lambda item: "node" not in labels.kinds(item[1]))
    inputs = step.inputs if step.parent else dict(data_first)
    groups = {"inputs": inputs, "kept": step.kept, "working": step.working}
    cards = {
        group: [arrays.card(step, name, A) for name, A in members.items()]
        for group, members in (groups | {"outputs": step.outputs}).items()
    }
    verdict, worked = verdicts.of_step(step), formulas.worked_entries(step)

    def piece(p: formulas.Piece) -> Any:
        if isinstance(p, formulas.Entry):
            return p.name, arrays.place(p.array), p.flat, int(p.is_weight)
        return p

    is_overview = step.kind == "layer" or step.parts and not step.parent
    return cards | {
        "number": step.number,
        "kind": step.kind,
        "direction": step.direction,
        "title": step.function,
        "path": [outer.number for outer in step.ancestors],
        "partner": step.partner and step.partner.number,
        "equations": step.equations,
        "caption": step.caption,
        "settings": text.settings_of(step),
        "lines": step.lines,
        "stretch": step.stretch and {"from": step.stretch.lines[0], "marked": step.stretch.marked},
        "site": step.site[1],
        "verdict": verdict and verdict._asdict(),
        "hasParts": bool(step.parts),
        "notation": notation(step.equations),
        "names": {arrays.places[k]: name for k, name in step.names.items() if k in arrays.places},
        "formulas": {
            name: [(list(map(piece, formula)), note) for formula, note in entries]
            for name, entries in formulas.own_formulas(step).items()
        },
        "worked": {
            name: [[(s.number, k, flat) for s, k, flat in lines] for lines in entries]
            for name, entries in worked.items()
        },
        "opening": None if is_overview and not step.is_wrong else formulas.best_entry(step, worked),
        "weightsAreWrong": any(s and verdicts.culprit_in(s) for s in (step, step.partner)),
    }


def _rows(forward: list[Step], backward: list[Step], depth: int) -> list[tuple[int, int, int]]:
    """The outline, as (depth, forward step, backward step), with 0 where there is no step."""
    pairs: list[tuple[Step | None, Step | None]] = [(step, None) for step in forward]
    place = len(pairs)  # the backward pass climbs from the bottom
    for step in backward:
        if (step.partner, None) in pairs:
            place = pairs.index((step.partner, None))
            pairs[place] = step.partner, step
        else:
            pairs.insert(place, (None, step))
    rows = []
    for down, up in pairs:
        rows.append((depth, down.number if down else 0, up.number if up else 0))
        rows += _rows(down.parts if down else [], up.parts if up else [], depth + 1)
    return rows


def _source(step: Step) -> tuple[str, dict[str, Any]]:
    """The function to show. A `backward` is shown inside the function that defines it."""
    code = step.code
    outer = next((s.partner.code for s in (step, *step.ancestors[::-1]) if s.partner), code)
    if code in outer.co_consts:
        code = outer
    path = Path(code.co_filename)
    is_ours = path.is_relative_to(Path(__file__).parents[2])
    file = path.relative_to(Path(__file__).parents[3]).as_posix() if is_ours else path.name
    lines = dedent("\n".join(source.lines_of(code))).splitlines()
    key = f"{file}:{code.co_firstlineno}:{code.co_name}"
    return key, {"file": file, "first": code.co_firstlineno, "lines": lines}


def _graph(graph: SmallGraph) -> dict[str, Any]:
    return {
        "positions": rounded(layout(graph.A) if graph.positions is None else graph.positions),
        "edges": np.argwhere(graph.A.toarray()),
        "names": graph.node_names,
        "classes": graph.classes,
    }
