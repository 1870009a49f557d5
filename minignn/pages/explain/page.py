"""The numbers and the words that explain.js displays."""

from pathlib import Path
from textwrap import dedent
from typing import TYPE_CHECKING, Any

import numpy as np

from minignn.arrays import Dense
from minignn.pages.explain import source, text, verdicts, weights
from minignn.pages.explain.example import Example
from minignn.pages.explain.step import Step, differ
from minignn.pages.layout import layout
from minignn.pages.rendering import rounded

if TYPE_CHECKING:
    from minignn.pages.explain.walk import Walk

MOST_WEIGHTS = 100_000  # in one step's Jacobian, zeros included
MOST_TERMS = 4_000  # of those, the ones that are not zero


@np.errstate(all="ignore")  # a wrong pass may hold anything
def data_of(walk: "Walk") -> dict[str, Any]:
    arrays, sources = _Arrays(walk), {}
    steps = []
    for step in walk.pages:
        key, sources[key] = _source(step)
        steps.append(_step(step, arrays) | {"source": key})
    down = [step for step in walk.outline if step.direction == "forward"]
    up = [step for step in walk.outline if step.direction != "forward"]
    return {
        "start": walk.start.number,
        "steps": steps,
        "rows": _rows(down, up, depth=0),
        "arrays": arrays.shown,
        "sources": sources,
        "graph": walk.graph and _graph(walk.graph),
        "most": {"rows": text.MOST_ROWS, "columns": text.MOST_COLUMNS},
    }


class _Arrays:
    """Each array once, however many steps show it."""

    def __init__(self, walk: "Walk") -> None:
        self.shown: list[dict[str, Any]] = []
        self._places: dict[int, int] = {}
        self._n = len(walk.graph.X) if walk.graph else None
        self._makers: dict[int, int] = {}  # the innermost step that gave each array
        for step in (step for top in walk.outline for step in top.in_finishing_order()):
            self._makers = {id(A): step.number for A in step.outputs.values()} | self._makers

        # A parameter may have n rows by chance. So may its gradient.
        self._params = {
            id(A)
            for step in walk.pages
            for name, A in step.arrays.items()
            if step.kind == "update" or name in ("W", "dW", "M", "b", "db")
        }
        P = self._operator = walk.outline[0].inputs.get("P")
        self._edges = np.argwhere(P).tolist() if P is not None and P.shape == (self._n,) * 2 else []

    def is_param(self, A: Dense) -> bool:
        return id(A) in self._params

    def card(self, step: Step, name: str, A: Dense) -> dict[str, Any]:
        maker = self._makers.get(id(A)) if A is not step.outputs.get(name) else None
        card: dict[str, Any] = {"name": name, "alias": step.alias(name, A), "array": self.place(A)}
        card["maker"] = maker if maker != step.number else None
        if name in step.measured:
            card["measured"] = self.place(step.measured[name], like=A)
        if name in step.disputed:
            card["differs"] = np.flatnonzero(differ(A, step.measured[name]))
        return card

    def place(self, A: Dense, like: Dense | None = None) -> int:
        if id(A) not in self._places:
            self._places[id(A)] = len(self.shown)
            values = np.nan_to_num(A.astype(float).ravel(), posinf=0, neginf=0)
            shades = values / (np.abs(values).max(initial=0) or 1) * (A.dtype.kind in "fb")
            shades = np.sign(shades) * np.sqrt(np.abs(shades))  # so that a faint signal still shows
            array = {"shape": A.shape, "text": text.numbers(A), "shades": shades.round(2)}
            if A.ndim and not self.is_param(A if like is None else like):
                array["byNode"] = len(A) == self._n and A.ndim <= 2
                array["byPair"] = A is self._operator and bool(self._edges)
                if len(A) == len(self._edges) != self._n and A.ndim == 2:
                    array["edges"] = self._edges  # a row for each stored entry of P, as in GAT
            self.shown.append(array)
        return self._places[id(A)]


def _step(step: Step, arrays: _Arrays) -> dict[str, Any]:
    data_first = dict(sorted(step.inputs.items(), key=lambda item: arrays.is_param(item[1])))
    inputs = step.inputs if step.parent or step.kind == "update" else data_first
    groups = {"inputs": inputs, "kept": step.kept, "working": step.working}
    cards = {
        group: [arrays.card(step, name, A) for name, A in members.items()]
        for group, members in (groups | {"outputs": step.outputs}).items()
    }
    verdict, traces = verdicts.of_step(step), _traces(step)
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
        "site": step.site[1],
        "verdict": verdict and verdict._asdict(),
        "hasParts": bool(step.parts),
        "traces": traces,
        "opening": _opening(step, traces),
        "weightsAreWrong": any(s and verdicts.culprit_in(s) for s in (step, step.partner)),
    }


def _opening(step: Step, traces: dict[str, Any]) -> tuple[str, int] | None:
    """The entry that is chosen when a step opens: a wrong one, or else one with much to show."""
    wrong = {k: np.flatnonzero(differ(step.arrays[k], G)) for k, G in step.disputed.items()}

    def interest(choice: tuple[str, int]) -> tuple[float, ...]:
        name, entry = choice
        value, terms = step.outputs[name].flat[entry], traces[name]["terms"][entry]
        is_wrong = entry in wrong.get(name, ())
        telling = sum(step.inputs[term[0]].flat[term[1]] != 0 for term in terms)
        return is_wrong, name == next(iter(step.outputs)), value != 0, telling, len(terms)

    choices = [(name, entry) for name in traces for entry in range(step.outputs[name].size)]
    return max(choices, key=interest) if choices and (step.is_wrong or not step.parts) else None


def _traces(step: Step) -> dict[str, Any]:
    """For each output: which inputs add up to it, and for each of its entries a list of terms.

    A term is (the input's name, its entry, the weight, the entry of `origins[name]` that holds it).
    """
    sizes = [sum(A.size for A in arrays.values()) for arrays in (step.inputs, step.outputs)]
    if not 0 < sizes[0] * sizes[1] <= MOST_WEIGHTS:
        return {}
    jacobian = {output: step.jacobian[output] for output in step.outputs.keys() & step.jacobian}
    if sum(np.count_nonzero(J) for by in jacobian.values() for J in by.values()) > MOST_TERMS:
        return {}
    traces = {}
    for output, by_input in sorted(jacobian.items()):
        summed = weights.summed_inputs(step, output)
        origins = {name: weights.origin_of_weights(step, output, name) for name in by_input}
        holders = {origins[name].name for name in summed if origins[name]}  # type: ignore[union-attr]
        terms: list[list[Any]] = [[] for _ in range(step.outputs[output].size)]
        for name, J in by_input.items():
            if name in holders and name not in summed:
                continue  # in H W, the weights of H's entries are W's entries: say it once
            origin, is_term = origins[name], np.abs(J) > 1e-12 * np.abs(J).max(initial=0)
            for flat in np.flatnonzero(is_term).tolist():
                entry, input_entry = divmod(flat, step.inputs[name].size)
                held = origin and origin.entry(flat, J.shape)
                terms[entry].append((name, input_entry, text.number(J.flat[flat]), held))
        names = {name: origin.name for name, origin in origins.items() if origin}
        traces[output] = {"summed": summed, "origins": names, "terms": terms}
    return traces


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


def _graph(graph: Example) -> dict[str, Any]:
    n = len(graph.X)
    classes = {}
    for i in graph.scored.tolist():
        label = graph.labels[i]
        chosen = np.flatnonzero(label) if np.ndim(label) else [label]
        classes[i] = ", ".join(graph.class_names[k] for k in chosen) or "none"
    return {
        "positions": rounded(layout(graph.A) if graph.positions is None else graph.positions),
        "edges": np.argwhere(graph.A.toarray()),
        "names": graph.node_ids or list(map(str, range(n))),
        "classes": classes,
    }
