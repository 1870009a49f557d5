"""Pencil questions on a model's ops, in many variants, with the key in a file of its own.

A question is a step of the model's walk, with its arrays replaced by small whole numbers and every
other number rounded as it is printed. The op itself then runs on those, and gives the key.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations
from pathlib import Path
from textwrap import dedent
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from minignn.arrays import Dense
from minignn.engine import edge_softmax
from minignn.errors import InputError, require_count, unknown
from minignn.gradcheck.tracing import source
from minignn.gradcheck.tracing.recording import Call
from minignn.gradcheck.tracing.values import is_array, is_real, map_leaves
from minignn.graph import from_edges
from minignn.models import build, reach_of
from minignn.tools.explain import explain, handout, passes, small_graph, small_model, text
from minignn.tools.explain.equations import (
    Equation,
    docstring_of,
    for_readers,
    notation,
    split_equations,
)
from minignn.tools.explain.labels import Labels
from minignn.tools.explain.latex import render_latex
from minignn.tools.explain.model_walks import operator_rule
from minignn.tools.explain.small_graph import SmallGraph
from minignn.tools.explain.step import Step
from minignn.tools.explain.walk import Walk
from minignn.training.outputs import (
    BLANK_CHECKSUM,
    UNEDITED,
    require_writable,
    with_checksum,
    write_text,
)

MOST_VARIANTS = 2_000
DRAWS = 50  # of a question's numbers, to find some that lie on no kink
FILES = ("questions.tex", "answers.tex")


@dataclass(frozen=True, repr=False)
class Worksheet:
    """The texts of two LaTeX documents, and the names of the ops that they ask about."""

    questions: str
    answers: str
    ops: list[str]

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write questions.tex and answers.tex in the folder, which is made if need be.

        If either has been edited, neither is replaced, unless `overwrite` is true.
        """
        questions, answers = files_in(folder, overwrite)
        write_text(questions, self.questions)
        write_text(answers, self.answers)


def files_in(folder: str | Path, overwrite: bool) -> list[Path]:
    """The two files to write. Call it before long work, so that a bad folder fails at once."""
    folder = Path(folder).expanduser()
    if folder.is_file() or folder.suffix.lower() in (".tex", ".pdf", ".html"):
        raise InputError(f"a worksheet is two files, so name a folder for them, not {folder}")
    folder.mkdir(parents=True, exist_ok=True)
    return [require_writable(folder / name, kind=UNEDITED, overwrite=overwrite) for name in FILES]


def worksheet(
    model: Any, *, variants: int = 1, seed: int = 0, ops: Sequence[str] | None = None
) -> Worksheet:
    """Pencil questions on a model: build P, then take each op's forward and backward step.

    `model` is a model or a name such as "gcn". Each of the `variants` has its own graph and
    numbers, which `seed` fixes. `ops` names the steps to ask about, as `explain` names them. By
    default they are all that do arithmetic of their own, but for the loss.
    """
    require_count("variants", variants)
    require_count("seed", seed, least=0)
    if variants > MOST_VARIANTS:
        raise InputError(f"a worksheet has up to {MOST_VARIANTS:,} variants, not {variants:,}")
    model = build(model.lower()) if isinstance(model, str) else model
    model = model() if isinstance(model, type) else model
    if not all(hasattr(model, name) for name in ("init", "operator", "forward")):
        raise InputError(f"a worksheet needs a graph model, not a {type(model).__name__}")
    model, _ = small_model.shrunk(model, width=2)
    walk = explain(model)
    if not walk.ok:
        raise InputError(f"there can be no key for {walk.title}. {walk.summary()} See explain")
    steps = _chosen_steps(walk, [ops] if isinstance(ops, str) else ops)

    order = np.random.default_rng(seed).permutation(len(_five_node_graphs()))
    sheets = []
    for k in range(variants):
        edges = _five_node_graphs()[order[k % len(order)]]
        operator = _operator_question(model, edges) if reach_of(model) != 0 else None
        questions = list(_op_questions(model, walk, steps, np.random.default_rng([seed, k])))
        sheets.append({"operator": operator, "ops": questions})
    values = {"model": walk.title, "seed": seed, "sheets": sheets, "checksum": BLANK_CHECKSUM}
    values["notation"] = notation(equation for step in steps for equation in _equations(step))
    questions_text, answers_text = (with_checksum(render_latex(name, **values)) for name in FILES)
    return Worksheet(questions_text, answers_text, [step.function for step in steps])


def _chosen_steps(walk: Walk, names: Sequence[str] | None) -> list[Step]:
    """The last call of each op, in the order of their first calls. Only it has every gradient."""
    calls = [s for s in walk.steps if s.direction == "forward" and s.partner and _equations(s)]
    by_name = {step.function: step for step in calls if not _calls_a_function(step)}
    if names is not None:
        if not names or (missing := [name for name in names if name not in by_name]):
            raise unknown("op", missing[0] if names else "", by_name)
        return [by_name[name] for name in dict.fromkeys(names)]
    inner = [step for step in by_name.values() if step.parent and _does_arithmetic(step)]
    if not inner and walk.outline[0].function not in by_name:
        raise InputError(f"{walk.title} has no op with an equation; begin a docstring with one")
    return inner or [walk.outline[0]]


def _equations(step: Step) -> list[Equation]:
    """The lines of a function that calls no op define it. A model's docstring is only a sketch."""
    if step.parts and all(part.kind == "line" for part in step.parts):
        return [equation for part in step.parts for equation in part.equations]
    is_own = step.direction == "backward" or split_equations(docstring_of(step.code))[0]
    is_sketch = "self" in step.forward.recorded.arguments or not is_own
    return [] if step.parts and is_sketch else step.equations


def _calls_a_function(step: Step) -> bool:
    """As a fixed point does, which no pencil can follow."""
    return any(callable(v) for k, v in step.recorded.arguments.items() if k != "watch")


def _does_arithmetic(step: Step) -> bool:
    """Not if it only calls other ops, or only picks every row."""
    if step.parts:
        return any(part.kind == "line" for part in step.parts)
    arrays = step.inputs.values()
    is_unchanged = any(np.array_equal(A, Z) for A in arrays for Z in step.outputs.values())
    return not (is_unchanged and any(A.dtype.kind in "iu" for A in arrays))


@cache
def _five_node_graphs() -> list[Any]:
    """The edges of each connected graph with five nodes and five edges. There are 222."""
    graphs = combinations(combinations(range(5), 2), 5)
    return [edges for edges in graphs if connected_components(from_edges(edges, 5))[0] == 1]


def _operator_question(model: Any, edges: Any) -> dict[str, Any]:
    A, angles = from_edges(edges, 5), 2 * np.pi * np.arange(5) / 5
    pentagon = 0.7 * np.c_[np.sin(angles), np.cos(angles)]
    graph = SmallGraph(A, np.zeros((5, 0)), np.full(5, -1), [], positions=pentagon)
    P, rule = sp.csr_array(model.operator(A)).toarray(), operator_rule(model, A)
    equations, caption = split_equations(docstring_of(rule))
    lines = dedent("\n".join(source.lines_of(rule))).splitlines()
    return {
        "graph": handout.drawing(graph),
        "edges": edges,
        "equations": equations,
        "caption": for_readers(caption, ()) if equations else "",
        "source": [] if equations else lines,
        "given": [handout.matrix("A", A.toarray(), Labels())],
        "results": [handout.matrix("P", P, Labels())],
    }


def _op_questions(
    model: Any, walk: Walk, steps: list[Step], rng: np.random.Generator
) -> Iterator[dict[str, Any]]:
    """Their graph is not that of the first question, whose answer they would give away."""
    graph = small_graph.suited_to(model, _directed_graph(rng))
    model_pass = passes.model_pass(model, graph, rng=None)
    with passes.watching() as tracer:
        model_pass.loss(model_pass.outputs(model.init(2, 2, rng, np.float64))[0])
    softmaxes = [call for call in tracer.recording.walk() if call.code is edge_softmax.__code__]
    for step in steps:
        calls = [call for call in tracer.recording.walk() if call.code is step.code]
        working = [c for c in calls if all(c.output is not A for A in c.arguments.values())]
        forward, backward = _on_round_numbers(working[-1], softmaxes, rng)
        labels = Labels(graph, model_pass.arguments[1], model)
        old_steps = [*step.in_reading_order(), *(step.partner or step).in_reading_order()]
        new_steps = [*forward.in_reading_order(), *backward.in_reading_order()]
        for new, old in zip(new_steps, old_steps, strict=False):
            for name in new.arrays.keys() & old.arrays.keys():
                labels.set_kinds(new.arrays[name], walk.labels.kinds(old.arrays[name]))
        yield _question(forward, backward, labels)


def _directed_graph(rng: np.random.Generator) -> SmallGraph:
    """A ring of four nodes with two more edges. The weights from a node add up to 1, so that the
    usual P is (A + I) / 2, whose entries are tenths, and which differs from its transpose.
    """
    ring, A = rng.permutation(4), np.zeros((4, 4))
    A[ring, np.roll(ring, -1)] = 1
    for place in rng.choice(4, 2, replace=False):
        i, next_node, other = ring[[place, (place + 1) % 4, (place + rng.integers(2, 4)) % 4]]
        A[i, other] = rng.choice([0.2, 0.4, 0.6, 0.8])
        A[i, next_node] -= A[i, other]
    labels = rng.permutation([0, 1, -1, -1])
    return SmallGraph(sp.csr_array(A), _whole_numbers((4, 2), rng), labels, ["0", "1"])


def _whole_numbers(shape: tuple[int, ...], rng: np.random.Generator) -> Dense:
    """From ±1, ±2 and ±3, with both signs if there is room. A lone number is positive."""
    size = int(np.prod(shape))
    signs = rng.permutation(np.resize([1.0, -1.0, 1.0], size))
    return (signs * rng.choice([1, 1, 2, 2, 3], size)).reshape(shape)


def _shares(P: Any, heads: int, rng: np.random.Generator) -> Dense:
    """Attention weights: tenths, which add up to 1 over the edges into each node."""
    counts = np.diff(P.indptr)
    return np.vstack([1 + rng.multinomial(10 - k, [1 / k] * k, heads).T for k in counts]) / 10


def _on_round_numbers(call: Call, softmaxes: list[Call], rng: np.random.Generator) -> list[Step]:
    """The call's forward and backward step on new numbers, confirmed by finite differences."""

    def rounded(value: Any, is_positive: bool) -> Any:
        if sp.issparse(value):
            value = value.copy()
            value.data = value.data.round(2)
        elif made := [softmax for softmax in softmaxes if softmax.output is value]:
            value = _shares(made[0].arguments["P"], value.size // len(value), rng).reshape(
                value.shape
            )
        elif is_array(value) and is_real(value):
            value = _whole_numbers(value.shape, rng)
            value = abs(value) if is_positive else value
        return float(f"{value:.2g}") if isinstance(value, float) else value

    for draw in range(DRAWS):  # later draws are positive, for an op that takes a log or a root
        arguments = map_leaves(partial(rounded, is_positive=draw >= DRAWS // 2), call.arguments)
        upstream = map_leaves(lambda Z: _whole_numbers(np.shape(Z), rng)[()], call.output)
        with np.errstate(all="ignore"), suppress(ArithmeticError, ValueError):
            forward, backward = steps = passes.through_call(call, arguments, upstream)
            results = [*forward.outputs.values(), *backward.outputs.values()]
            assert backward.report is not None
            is_smooth = backward.ok and not any(array.kinks for array in backward.report.arrays)
            if is_smooth and all(np.isfinite(Z).all() and Z.any() for Z in results):
                return steps
    raise InputError(f"no round numbers suit {call.function}; name the other ops to ask about")


def _question(forward: Step, backward: Step, labels: Labels) -> dict[str, Any]:
    def matrices(arrays: dict[str, Dense]) -> list[dict[str, Any]]:
        return [handout.matrix(name, A, labels) for name, A in arrays.items()]

    arguments = forward.recorded.arguments
    settings = [f"{k} = {v:g}" for k, v in forward.settings.items() if k in arguments]
    return {
        "name": forward.function,
        "equations": _equations(forward),
        "caption": forward.caption,
        "settings": settings + [f"{k} = `{v}`" for k, v in arguments.items() if type(v) is str],
        "inputs": matrices(forward.inputs),
        "upstream": [  # the code may call it by another name, which the key's equations then use
            handout.matrix(f"d{output}", G, labels, alias=None if name == f"d{output}" else name)
            for output, (name, G) in zip(forward.outputs, backward.inputs.items(), strict=True)
        ],
        "keys": [
            {
                "equations": _equations(step),
                "settings": text.settings_of(step),
                "working": matrices(step.working),
                "results": matrices(step.outputs),
                "entries": handout.worked_entries(step, labels),
            }
            for step in (forward, backward)
        ],
    }
