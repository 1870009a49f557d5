"""Each entry of a step's results, written out with its numbers, for the page and for LaTeX.

An op's entry is written in the first of these ways that gives every entry:

1. the op's formula in op_formulas.py;
2. the step's own equation, read entry by entry;
3. a sum of the inputs' entries times their weights.

The entry of a step that calls ops is worked through its named parts, with a line for each.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from minignn.arrays import Dense
from minignn.tools.explain import op_formulas, weights
from minignn.tools.explain.step import Step, differ
from minignn.tools.explain.text import number

MOST_LINES = 10  # for one entry
MOST_WEIGHTS = 100_000  # in one step's Jacobian, zeros included
MOST_TERMS = 4_000  # of those, the ones that are not zero

_FUNCTIONS = {"exp": np.exp, "log": np.log, "sqrt": np.sqrt, "tanh": np.tanh, "sigmoid": expit}
_FUNCTIONS |= {"abs": np.abs, "sign": np.sign, "max": np.maximum, "min": np.minimum}
_IN_PYTHON = {"×": "*", "²": "**2", "[": "(1.0 * (", "]": "))"} | {s: s for s in "+-/(),<>"}
_WORD = re.compile(r"[A-Za-z_]\w*(?:ᵀ[A-Z])?(?:\[[\d, ]+\])?|\d+\.?\d*(?:e-\d+)?|\S", re.ASCII)
_DOES_NOT_FIT = LookupError, SyntaxError, TypeError, ValueError
_CASES = re.compile(r"(.+) where (.+), and (.+) elsewhere")


class Entry(NamedTuple):
    """The number array.flat[flat]."""

    name: str
    array: Dense
    flat: int
    is_weight: bool = False


class Constant(NamedTuple):
    """A number that is in none of the step's matrices."""

    text: str
    name: str


Piece = Entry | Constant | str
Index = tuple[int, ...]


class Worked(NamedTuple):
    formula: list[Piece]  # what the entry equals
    note: str = ""


class Line(NamedTuple):
    """An entry of an array, and the step that has its formula."""

    step: Step
    name: str
    flat: int

    @property
    def worked(self) -> Worked:
        return own_formulas(self.step)[self.name][self.flat]


@lru_cache(maxsize=1024)  # more than the steps of a walk
@np.errstate(all="ignore")  # a wrong pass may hold anything
def own_formulas(step: Step) -> dict[str, list[Worked]]:
    """The entries of each array for which the step itself has a formula."""
    calls_ops = any(part.kind != "line" for part in step.parts)
    if calls_ops and step.forward.code not in op_formulas.BY_CODE:
        return {}
    worked = {}
    for name, Z in (step.outputs if step.kind == "update" else step.outputs | step.working).items():
        if texts := _op_formulas(step, name) or _own_equation(step, name):
            pairs = zip(texts, np.ndindex(Z.shape), strict=True)
            worked[name] = [_with_numbers(step, name, *pair) for pair in pairs]
        elif not step.parts and (sums := _weighted_sums(step, name)):
            worked[name] = sums
    return worked


def worked_entries(step: Step) -> dict[str, list[list[Line]]]:
    """For each entry of each output: its own line, and then one for each part that it rests on."""
    inside = [step, *step.in_finishing_order()]
    makers = {id(s.arrays[name]): (s, name) for s in reversed(inside) for name in own_formulas(s)}
    most = 1 if any(part.kind == "layer" for part in step.parts) else MOST_LINES

    def lines(Z: Dense, flat: int) -> list[Line]:
        found = {id(Z): Line(*makers[id(Z)], flat)}
        for line in (queue := list(found.values())):
            entries = [piece for piece in line.worked.formula if isinstance(piece, Entry)]
            for _, A, place, _ in sorted(
                entries, key=lambda entry: not entry.array.flat[entry.flat]
            ):
                if id(A) in makers and id(A) not in found:
                    queue.append(found.setdefault(id(A), Line(*makers[id(A)], place)))
        return queue[:most]

    outputs = {name: Z for name, Z in step.outputs.items() if id(Z) in makers}
    return {name: [lines(Z, flat) for flat in range(Z.size)] for name, Z in outputs.items()}


def best_entry(step: Step, worked: dict[str, list[list[Line]]]) -> tuple[str, int] | None:
    """The entry to show first: a wrong one, or else one with many terms that are not 0."""
    wrong = {k: np.flatnonzero(differ(step.arrays[k], G)) for k, G in step.disputed.items()}
    first = next(iter(worked), None)

    def interest(choice: tuple[str, int]) -> tuple[Any, ...]:
        name, flat = choice
        formula = worked[name][flat][0].worked.formula
        values = [p.array.flat[p.flat] for p in formula if isinstance(p, Entry)]
        richness = np.count_nonzero(values), len(formula), len({abs(x * 1.0) for x in values} - {1})
        is_zero = abs(step.outputs[name].flat[flat]) < 1e-12
        return flat in wrong.get(name, ()), name == first, not is_zero, *richness

    choices = [(name, flat) for name in worked for flat in range(len(worked[name]))]
    return max(choices, key=interest, default=None)


def _op_formulas(step: Step, output: str) -> list[str]:
    Z, values = step.arrays[output], _values(step, output)
    if step.kind == "update":
        return ["W - lr g / (abs(g) + eps)"] * Z.size
    if (
        step.kind != "call"
        or step.forward.code not in op_formulas.BY_CODE
        or output in step.working
    ):
        return []
    formula, arguments = op_formulas.BY_CODE[step.forward.code], step.forward.recorded.arguments
    with suppress(*_DOES_NOT_FIT):  # as with nodes that are given as a mask
        texts = {index: formula(arguments, output, *index) for index in np.ndindex(Z.shape)}
        results = [
            np.broadcast_to(_evaluate(text, values), Z.shape)[i] for i, text in texts.items()
        ]
        if np.allclose(results, Z.ravel(), rtol=1e-6, atol=1e-12):
            return list(texts.values())
    return []


def _own_equation(step: Step, output: str) -> list[str]:
    """The right side of the output's equation, for each entry, if it holds entry by entry."""
    Z, values = step.arrays[output], _values(step, output)
    for equation in step.equations if step.kind != "layer" else ():
        left, _, right = equation.text.replace(" ← ", " = ").partition(" = ")
        cases = _CASES.fullmatch(right)
        first, condition, second = cases.groups() if cases else (right, "1", right)
        with suppress(*_DOES_NOT_FIT):
            holds, *results = (_evaluate(text, values) for text in (condition, first, second))
            if left == output and weights.equal(Z, np.where(holds, *results)):
                return np.where(np.broadcast_to(holds, Z.shape), first, second).ravel().tolist()
    return []


def _values(step: Step, output: str) -> dict[str, Any]:
    """All that a formula may name. A backward step may name its forward step's arrays."""
    identity = {"I": np.eye(len(Z))} if (Z := step.arrays[output]).ndim == 2 else {}
    return identity | step.forward.arrays | step.arrays | step.settings | step.given


def _words(text: str) -> Iterator[str]:
    """A formula's names, numbers and signs, with a × in every product."""
    text = re.sub(r"\|(.+?)\|", r"abs(\1)", text.replace("np.", "").replace(" ** 2", "²"))
    follows_a_value = False
    for word in _WORD.findall(text):
        is_value = word[0].isascii() and word[0].isalnum() or word[0] == "_"
        if follows_a_value and (is_value or word in "(["):
            yield "×"
        yield "×" if word in "⊙*" else word
        follows_a_value = word in ")]²" or is_value and word not in _FUNCTIONS


def _evaluate(text: str, values: dict[str, Any]) -> Dense:
    """Work a formula out entry by entry. Any word but a value, a function or a sign is an error."""
    known = {k.replace("ᵀ", "T"): np.asarray(v, float) for k, v in values.items()} | _FUNCTIONS
    words = [
        word if word.partition("[")[0] in known or word[0] in "0123456789" else _IN_PYTHON[word]
        for word in _words(text.replace("ᵀG", "TG"))
    ]
    return np.asarray(eval(" ".join(words), {"__builtins__": {}}, known))


def _with_numbers(step: Step, output: str, text: str, index: Index) -> Worked:
    """Put in each name's number. A name with no index stands for its entry at `index`."""
    values, parameter = _values(step, output), output.removeprefix("new ")
    formula: list[Piece] = []
    in_adam = {"W": parameter, "g": f"g of {parameter}"} if step.kind == "update" else {}
    for word in _words(text):
        name, _, own_index = word.rstrip("]").partition("[")
        name = in_adam.get(name, name)
        if not isinstance(A := values.get(name), np.ndarray):
            formula.append(word if A is None else Constant(number(A), name))
            continue
        if own_index:
            place = tuple(map(int, own_index.split(",")))
        else:  # as NumPy broadcasts
            place = tuple(i % n for i, n in zip(index[len(index) - A.ndim :], A.shape, strict=True))
        formula.append(Entry(name, A, int(np.ravel_multi_index(place, A.shape))))
    return Worked(formula)


def _weighted_sums(step: Step, output: str) -> list[Worked]:
    """Empty if the output is no such sum, or if there are too many weights."""
    sizes = [sum(A.size for A in arrays.values()) for arrays in (step.inputs, step.outputs)]
    if not 0 < sizes[0] * sizes[1] <= MOST_WEIGHTS or output not in step.jacobian:
        return []
    summed = {name: step.jacobian[output][name] for name in weights.summed_inputs(step, output)}
    if not summed or sum(map(np.count_nonzero, summed.values())) > MOST_TERMS:
        return []
    size = step.outputs[output].size
    formulas: list[list[Piece]] = [[] for _ in range(size)]
    notes = [""] * size
    for name, J in summed.items():
        A, origin = step.inputs[name].ravel(), weights.origin_of_weights(step, output, name)
        for flat, is_term in enumerate(np.abs(J.reshape(size, -1)) > 1e-12 * np.abs(J).max()):
            terms = np.flatnonzero(is_term).tolist()
            if len(terms) > 4 and not A[terms].all():
                terms = [k for k in terms if A[k]]
                notes[flat] = "Terms that are 0 are left out."
            pieces = _products(step, name, origin, J, [flat * A.size + k for k in terms])
            formulas[flat] += pieces
    return [
        Worked(formula[formula[:1] == ["+"] :] or ["0"], note)
        for formula, note in zip(formulas, notes, strict=True)
    ]


def _products(
    step: Step, name: str, origin: weights.Origin | None, J: Dense, places: list[int]
) -> list[Piece]:
    """For each place, a sign, and J.flat[place] times its entry of the input `name`."""
    pieces: list[Piece] = []
    for place in places:
        weight: list[Piece] = []  # a weight of 1 or -1 is only a sign
        if origin:
            flat = origin.entry(place, J.shape)
            weight = [Entry(origin.name, step.given[origin.name], flat, is_weight=True), "×"]
        elif abs(abs(J.flat[place]) - 1) > 1e-6:
            weight = [_constant(step, J.flat[place], name, np.unravel_index(place, J.shape)), "×"]
        sign = "+" if weight or J.flat[place] > 0 else "-"
        pieces += [sign, *weight, Entry(name, step.inputs[name], place % step.inputs[name].size)]
    if pieces and origin and abs(origin.factor - 1) > 1e-6:
        return ["+", _constant(step, origin.factor, name, ()), "×", "(", *pieces[1:], ")"]
    return pieces


def _constant(step: Step, value: float, of: str, index: tuple[Any, ...]) -> Constant:
    """A weight of the input `of`, named after the equations: as alpha, or as F[0, 1] in Z = F H."""
    factors = step.settings | {f"1 - {name}": 1 - x for name, x in step.settings.items()}
    factors |= {f"{a} {b}": x * y for (a, x), (b, y) in permutations(step.settings.items(), 2)}
    written = " ".join(equation.text for equation in step.equations)
    names = [k for k, x in factors.items() if abs(x - value) <= 1e-6 * abs(x) and k in written]
    matrix = re.search(rf"(?<!\S)(\(?[A-Z]\S*) {re.escape(of)}(_k)?( |$)", written)
    if matrix and len(index) == 4 and matrix[1].rstrip("ᵀ") not in step.forward.arrays:
        names = [f"{matrix[1]}[{index[0]}, {index[2]}]"]
    return Constant(number(value), names[0] if len(names) == 1 else "weight")
