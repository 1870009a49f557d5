"""Each entry of a step's results, written out with its numbers, for the page and for LaTeX.

It is written in the first of these ways that fits:

1. the op's formula in op_formulas.py, if that gives every entry;
2. the step's own equation, if that gives every entry when it is read entry by entry;
3. a sum of the inputs' entries times their weights, if that gives every entry;
4. a list of its slopes.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from minignn.arrays import Dense
from minignn.tools.explain import op_formulas, weights
from minignn.tools.explain.labels import Labels
from minignn.tools.explain.step import Step, differ
from minignn.tools.explain.text import number

MOST_WEIGHTS = 100_000  # in one step's Jacobian, zeros included
MOST_TERMS = 4_000  # of those, the ones that are not zero

_FUNCTIONS = {"exp": np.exp, "log": np.log, "sqrt": np.sqrt, "tanh": np.tanh, "sigmoid": expit}
_FUNCTIONS |= {"abs": np.abs, "sign": np.sign, "max": np.maximum, "min": np.minimum}
_IN_PYTHON = {"×": "*", "²": "**2", "[": "(1.0 * (", "]": "))"} | {s: s for s in "+-/(),<>"}
_WORD = re.compile(r"[A-Za-z_]\w*(?:\[[\d, ]+\])?|\d+\.?\d*(?:e-\d+)?|\S", re.ASCII)
_DOES_NOT_FIT = LookupError, SyntaxError, TypeError, ValueError
_CASES = re.compile(r"(.+) where (.+), and (.+) elsewhere")


class Entry(NamedTuple):
    """The number step.given[array].flat[flat]."""

    array: str
    flat: int
    is_weight: bool = False


class Constant(NamedTuple):
    """A number that is in none of the step's matrices."""

    text: str
    name: str


Piece = Entry | Constant | str
Index = tuple[int, ...]


class Worked(NamedTuple):
    formula: list[Piece]  # what the entry equals; empty if there is no formula
    slopes: list[tuple[Entry, str]] = []  # by the inputs that the formula leaves out
    note: str = ""


@np.errstate(all="ignore")  # a wrong pass may hold anything
def worked_entries(step: Step, labels: Labels) -> dict[str, list[Worked]]:
    """For each output that can be written out, all of its entries in order."""
    worked = {}
    for output, Z in step.outputs.items():
        if texts := _op_formulas(step, output) or _own_equation(step, output):
            pairs = zip(texts, np.ndindex(Z.shape), strict=True)
            worked[output] = [_with_numbers(step, labels, output, *pair) for pair in pairs]
        elif _has_few_weights(step, output):
            worked[output] = _weighted_sums(step, output)
    return worked


def best_entry(step: Step, worked: dict[str, list[Worked]]) -> tuple[str, int] | None:
    """The entry to show first: a wrong one, or else one with many terms that are not 0."""
    wrong = {k: np.flatnonzero(differ(step.arrays[k], G)) for k, G in step.disputed.items()}
    given, first = step.given, next(iter(worked), None)

    def interest(choice: tuple[str, int]) -> tuple[Any, ...]:
        name, flat = choice
        formula = worked[name][flat].formula
        values = [given[p.array].flat[p.flat] for p in formula if isinstance(p, Entry)]
        richness = np.count_nonzero(values), len(formula), len({abs(x * 1.0) for x in values} - {1})
        is_zero = abs(step.outputs[name].flat[flat]) < 1e-12
        return flat in wrong.get(name, ()), name == first, not is_zero, *richness

    choices = [(name, flat) for name in worked for flat in range(len(worked[name]))]
    return max(choices, key=interest, default=None)


def _op_formulas(step: Step, output: str) -> list[str]:
    Z, values = step.outputs[output], _values(step)
    if step.kind == "update":
        return ["W - lr g / (abs(g) + eps)"] * Z.size
    if step.kind != "call" or step.forward.code not in op_formulas.BY_CODE:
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
    Z, values = step.outputs[output], _values(step)
    for equation in step.equations if step.kind != "layer" else ():
        left, _, right = equation.text.partition(" = ")
        cases = _CASES.fullmatch(right)
        first, condition, second = cases.groups() if cases else (right, "1", right)
        with suppress(*_DOES_NOT_FIT):
            holds, *results = (_evaluate(text, values) for text in (condition, first, second))
            if left == output and weights.equal(Z, np.where(holds, *results)):
                return np.where(np.broadcast_to(holds, Z.shape), first, second).ravel().tolist()
    return []


def _values(step: Step) -> dict[str, Any]:
    """All that a formula may name. A backward step may name its forward step's arrays."""
    forward = step.forward.arrays if step.forward is not step else {}
    return step.settings | forward | step.given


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
    known = {name: np.asarray(value, float) for name, value in values.items()} | _FUNCTIONS
    words = [
        word if word.partition("[")[0] in known or word[0] in "0123456789" else _IN_PYTHON[word]
        for word in _words(text)
    ]
    return np.asarray(eval(" ".join(words), {"__builtins__": {}}, known))


def _with_numbers(step: Step, labels: Labels, output: str, text: str, index: Index) -> Worked:
    """Put in each name's number. A name with no index stands for its entry at `index`."""
    values, given = _values(step), step.given
    formula: list[Piece] = []
    parameter = output.removeprefix("new ")
    in_adam = {"W": parameter, "g": f"g of {parameter}"} if step.kind == "update" else {}
    for word in _words(text):
        name, _, own_index = word.rstrip("]").partition("[")
        name = in_adam.get(name, name)
        if name not in values:
            formula.append(word)
            continue
        A = np.asarray(values[name])
        if own_index:
            place = tuple(map(int, own_index.split(",")))
        else:  # as NumPy broadcasts
            place = tuple(i % n for i, n in zip(index[len(index) - A.ndim :], A.shape, strict=True))
        flat = int(np.ravel_multi_index(place, A.shape))
        if name in given:
            formula.append(Entry(name, flat))
        else:
            formula.append(Constant(number(A.flat[flat]), labels.entry(name, A, flat)))
    return Worked(formula)


def _has_few_weights(step: Step, output: str) -> bool:
    sizes = [sum(A.size for A in arrays.values()) for arrays in (step.inputs, step.outputs)]
    if not 0 < sizes[0] * sizes[1] <= MOST_WEIGHTS or output not in step.jacobian:
        return False
    matrices = [J for by_input in step.jacobian.values() for J in by_input.values()]
    return sum(map(np.count_nonzero, matrices)) <= MOST_TERMS


def _weighted_sums(step: Step, output: str) -> list[Worked]:
    size, summed = step.outputs[output].size, weights.summed_inputs(step, output)
    origins = {name: weights.origin_of_weights(step, output, name) for name in summed}
    # In H W, the weights of H's entries are W's entries, so W's slopes would say the same again.
    holders = {origin.name for origin in origins.values() if origin}
    formulas: list[list[Piece]] = [[] for _ in range(size)]
    slopes: list[list[tuple[Entry, str]]] = [[] for _ in range(size)]
    notes = [""] * size
    for name, J in step.jacobian[output].items():
        A, rows = step.inputs[name].ravel(), J.reshape(size, -1)
        for flat, is_term in enumerate(np.abs(rows) > 1e-12 * np.abs(J).max(initial=0)):
            terms = np.flatnonzero(is_term).tolist()
            if name in summed:
                if len(terms) > 4 and not A[terms].all():
                    terms = [k for k in terms if A[k]]
                    notes[flat] = "Terms that are 0 are left out."
                pieces = _products(step, name, origins[name], J, [flat * A.size + k for k in terms])
                formulas[flat] += ["+", *pieces] if formulas[flat] and pieces else pieces
            elif name not in holders:
                slopes[flat] += [(Entry(name, k), number(rows[flat, k])) for k in terms]
    no_slope = "Its slope by every entry shown here is 0."
    return [
        Worked(formula or ["0"] * bool(summed), by, note if formula or by or note else no_slope)
        for formula, by, note in zip(formulas, slopes, notes, strict=True)
    ]


def _products(
    step: Step, name: str, origin: weights.Origin | None, J: Dense, places: list[int]
) -> list[Piece]:
    """The sum of J.flat[place] times its entry of the input `name`, over the places."""
    pieces: list[Piece] = []
    for place in places:
        weight: list[Piece] = []  # a weight of 1 goes unwritten
        if origin:
            weight = [Entry(origin.name, origin.entry(place, J.shape), is_weight=True), "×"]
        elif abs(J.flat[place] - 1) > 1e-6:
            weight = [_constant(step, J.flat[place]), "×"]
        pieces += ["+", *weight, Entry(name, place % step.inputs[name].size)]
    if pieces and origin and abs(origin.factor - 1) > 1e-6:
        return [_constant(step, origin.factor), "×", "(", *pieces[1:], ")"]
    return pieces[1:]


def _constant(step: Step, value: float) -> Constant:
    """It is named after the step's equations, if just one of their factors has this value."""
    factors = step.settings | {f"1 - {name}": 1 - x for name, x in step.settings.items()}
    written = " ".join(equation.text for equation in step.equations)
    names = [k for k, x in factors.items() if abs(x - value) <= 1e-6 * abs(x) and k in written]
    return Constant(number(value), names[0] if len(names) == 1 else "slope")
