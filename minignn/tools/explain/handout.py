"""What the LaTeX templates print of a graph, a matrix and a step."""

from typing import Any

import numpy as np

from minignn.analysis.layout import layout
from minignn.arrays import Dense
from minignn.graph import is_symmetric
from minignn.tools.explain import formulas, latex, text, verdicts
from minignn.tools.explain.labels import Labels
from minignn.tools.explain.small_graph import SmallGraph
from minignn.tools.explain.step import Step

LONGEST_NAME = 24  # characters that are printed of a node's name


def drawing(graph: SmallGraph) -> dict[str, Any]:
    """The nodes, with their places in centimetres, and the edges as (from, to, weight, is bent)."""
    A, is_directed = graph.A.toarray(), not is_symmetric(graph.A)
    points = layout(graph.A) * 1.3 if graph.positions is None else graph.positions
    stretch = 1.7 if max(map(len, graph.node_names)) > 3 else 1
    nodes = [
        {"x": f"{1.6 * stretch * x:.2f}", "y": f"{1.6 * y:.2f}", "name": _brief(name)}
        | {"label": _brief(graph.classes.get(i, ""))}
        for i, (name, (x, y)) in enumerate(zip(graph.node_names, points, strict=True))
    ]
    is_weighted = bool((graph.A.data != 1).any())
    edges = [
        (j, i, text.number(A[i, j]) if is_weighted else "", is_directed and A[j, i] != 0)
        for i, j in np.argwhere(A if is_directed else np.tril(A))
    ]
    return {"nodes": nodes, "edges": edges, "is_directed": is_directed}


def matrix(name: str, A: Dense, labels: Labels, alias: str | None = None) -> dict[str, Any]:
    rows, names = text.table(A, labels), labels.rows(A) if any(labels.kinds(A)[:1]) else []
    return {
        "name": name,
        "alias": alias,
        "rows": [[_number(entry) for entry in row] for row in rows],
        "row_names": [_brief(row) for row in names[: len(rows)]],
        "heads": labels.heads(A),
        "is_cut": sum(map(len, rows)) < A.size,
    }


def worked_step(step: Step, labels: Labels) -> dict[str, Any]:
    def matrices(arrays: dict[str, Dense]) -> list[dict[str, Any]]:
        return [matrix(name, A, labels, step.alias(name, A)) for name, A in arrays.items()]

    verdict = verdicts.of_step(step)
    entries = worked_entries(step, labels) if step.kind != "layer" else []
    measured = {f"{name} by finite differences": G for name, G in step.disputed.items()}
    return {
        "step": step,
        "settings": text.settings_of(step),
        "given": matrices(step.given),
        "results": matrices(step.outputs | measured),
        "entries": entries[:1],
        "warnings": [verdict.text, *verdict.details] if verdict and verdict.tone == "bad" else [],
    }


def worked_entries(step: Step, labels: Labels) -> list[list[dict[str, Any]]]:
    """The lines of one entry of each output. A formula has signs, and (number, name, index)s."""
    names = step.names

    def written(piece: formulas.Piece) -> Any:
        if not isinstance(piece, formulas.Entry):
            return piece if isinstance(piece, str) else (_number(piece.text), piece.name, "")
        name, A, flat, _ = piece
        name = name if step.arrays.get(name) is A else names.get(id(A), name)
        index = _brief(labels.entry("", A, flat), 3 * LONGEST_NAME)
        return _number(text.numbers(A)[flat]), name, index

    def shown(line: formulas.Line) -> dict[str, Any]:
        entry = formulas.Entry(line.name, line.step.arrays[line.name], line.flat)
        formula, note = line.worked
        return {"entry": written(entry), "formula": list(map(written, formula)), "note": note}

    worked = formulas.worked_entries(step)
    chosen = filter(None, (formulas.best_entry(step, {name: worked[name]}) for name in worked))
    return [list(map(shown, worked[name][flat])) for name, flat in chosen]


def _number(written: str) -> latex.Latex:
    """A number from `text.number`, for maths mode."""
    digits, _, power = written.partition("e")
    digits = digits.replace("inf", r"\infty").replace("nan", r"\mathrm{NaN}")
    return latex.Latex(rf"{digits}{{\cdot}}10^{{{power}}}" if power else digits)


def _brief(name: str, most: int = LONGEST_NAME) -> str:
    return name if len(name) <= most else f"{name[: most - 1]}…"
