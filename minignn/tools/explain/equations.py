"""A step's equations and words: from a docstring or a comment, or else from the code."""

import ast
import inspect
import re
from collections.abc import Collection, Iterable
from itertools import chain
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from minignn.gradcheck.tracing.recording import Call
from minignn.gradcheck.tracing.source import Statement, bare, capitalised

_STARTS_A_FORMULA = re.compile(r"(\[.*?\]|[^\s,:]+) [=←] ")  # "Z = ", "H ← " or "[A, B] = "
_ENDS_A_FORMULA = re.compile(r": |(?<!\.)\.( |$)|, (?!and )(?=`|[a-z]{2,} [^()]*(\(|$))|$")
_SPELT_OUT = str.maketrans({"α": "alpha", "β": "beta", "θ": "theta", "λ": "lam", "ε": "eps"})
_AS_MATHS = {
    r"^(\w+) \+= ": r"\1 ← \1 + ",
    r"\.T\b": "ᵀ",
    r" @ ": " ",
    r"np\.(exp|log|sqrt|tanh)\(": r"\1(",
    r"np\.vdot\((\w+), (\w+)\)": r"⟨\1, \2⟩",
    r"= (\w+)\.sum\(axis=0\)$": r"= the sum of the rows of \1",
}
_STILL_PYTHON = re.compile(r"[^\w =←+\-()⊙⟨⟩,.]|\D\.|\b(?!exp|log|sqrt|tanh)\w+\(| if |^[^=←]*$")
_SIGNS = {
    r"\bd(?!_|ropout|ecay)\w": "A d before a name means the gradient of the loss by it.",
    r"\bI\b": "I is the identity matrix.",
    r"σ": "σ is the activation, usually ReLU: max(Z, 0).",
    r"←": "← gives a name a new value.",
    r"⊙": "⊙ multiplies entry by entry.",
    r"\[\S+ >": "[Z > 0] is 1 where Z > 0, and 0 elsewhere.",
    r"⟨| · ": "⟨U, V⟩ and u · v multiply matching entries, and add up the products.",
    r"_i?j\b": "H_i is node i's row of H, and ij, or i←j, is the edge on which i receives from j.",
    r"\[[\w ]+, ": "[U, V] joins U and V into one array.",
    r"′": "Z′ is another array than Z.",
}


class Equation(NamedTuple):
    text: str
    is_code: bool = False  # a line of Python, for want of a formula


def docstring_of(code: CodeType) -> str:
    # From Python 3.14 on, a flag says whether the first constant is the docstring.
    flag = getattr(inspect, "CO_HAS_DOCSTRING", code.co_flags)
    first = code.co_consts[0] if code.co_consts and code.co_flags & flag else None
    return first if isinstance(first, str) else ""


def docstring_of_class(model: type) -> str:
    """A dataclass with no docstring gets its signature as one, which is no use here."""
    docstring = model.__doc__ or ""
    return "" if docstring.startswith(f"{model.__name__}(") else docstring


def split_equations(docstring: str) -> tuple[list[Equation], str]:
    """The formulas that a docstring starts with, and the words of its first two paragraphs.

    "Z = S M, with S = ... and M = ..." gives S, M and then Z, so that each follows from the last.
    """
    text = re.sub(r"(;|, with)\n", r"\1 ", inspect.cleandoc(docstring))
    line, _, rest = "\n\n".join(text.split("\n\n")[:2]).partition("\n")
    line = re.sub(r", with (?=(\[.*?\]|\S+) = )", ";; ", line)
    start = _STARTS_A_FORMULA.search(line)
    end = start and _ENDS_A_FORMULA.search(line, start.end())
    if not start or not end:
        return [], " ".join(f"{line} {rest}".split())
    before, after = line[: start.start()].strip(" :,"), line[end.end() :]
    after = f"… {after}" if end.group() == ", " else capitalised(after)  # a sentence may run on
    main, _, parts = line[start.start() : end.start()].partition(";; ")
    formulas = [*re.split(r"; | and (?=\S+ = )", parts), *main.split("; ")]
    words = " ".join(f"{before} {after} {rest}".split())
    return [Equation(formula) for formula in formulas if formula], words


def sentences_of(caption: str) -> list[str]:
    sentences = filter(None, re.split(r"(?<=[^.]\.)\s+(?!\d)", caption))
    return [sentence.removesuffix(".") + "." for sentence in sentences]


def for_readers(caption: str, shown: Collection[str]) -> str:
    """Without the sentences for programmers: those that quote any `code` but a name in `shown`."""
    kept = [s for s in sentences_of(caption) if all(k in shown for k in s.split("`")[1::2])]
    return " ".join(kept).replace("`", "")


def symbols_in(equations: Iterable[Equation]) -> set[str]:
    """Their names, with and without subscripts: S_i names S."""
    text = " ".join(equation.text for equation in equations).translate(_SPELT_OUT)
    return {*re.findall(r"\w+", text, re.ASCII), *re.findall(r"[A-Za-z][A-Za-z0-9]*", text)}


def notation(equations: Iterable[Equation]) -> list[str]:
    """A sentence for each sign that these equations use."""
    text = " ".join(equation.text for equation in equations if not equation.is_code)
    return [meaning for sign, meaning in _SIGNS.items() if re.search(sign, text)]


def as_equations(statement: Statement, results: list[str]) -> list[Equation]:
    """A line of code, with the names of its results in front where it gives them none."""
    node, formulas = statement.node, statement.returned
    if node is None:  # Python has no source
        return []
    if isinstance(node, ast.Expr):
        formulas = [node.value]
    if formulas and len(formulas) == len(results):
        pairs = zip(results, formulas, strict=True)
        return [Equation(f"{name} = {bare(formula)}", is_code=True) for name, formula in pairs]
    return [Equation(statement.text, is_code=True)]


def as_maths(line: Equation, numbers: Collection[str]) -> Equation:
    """A line of plain arithmetic, in the signs of mathematics. `numbers` are not matrices."""
    number = "|".join([r"\d[\d.]*", *map(re.escape, numbers)])
    factor = rf"(?<![\w.])((?:{number})|\((?:{number}) [+-] (?:{number})\)) \* "
    text = re.sub(factor, r"\1 ", line.text)
    text = text if " @ " in text else text.replace(" * ", " ⊙ ")  # A ⊙ B C has two readings
    for code, maths in _AS_MATHS.items():
        text = re.sub(code, maths, text)
    return line if _STILL_PYTHON.search(text) else Equation(text)


def simplified(equations: list[Equation], name: str, value: Any) -> list[Equation]:
    """As they stand for one argument: a power of 1, no bias, no dropout, or so many arrays."""
    kept: Any = r"\1\2"
    if name == "rng" and value is None or name == "rate" and not np.any(value):
        pattern = r"dropout\((\w+)\)|() ⊙ keep / \(1 - rate\)"
    elif value is None:
        pattern, kept = rf" \+ {name}\b|^d{name} = .*", ""
    elif isinstance(value, int) and value == 1:
        pattern = rf"(?:\((\w+)\)|(\w+))\^{name}\b"
    elif isinstance(value, tuple) and name.endswith("s"):
        pattern = rf"(d?{name[:-1]})_1, \.\.\., \1_L"
        kept = ", ".join(rf"\1_{l + 1}" for l in range(len(value)))
    else:
        return equations
    simpler = [e if e.is_code else Equation(re.sub(pattern, kept, e.text)) for e in equations]
    return [equation for equation in simpler if equation.text]


def name_of_output(call: Call, equations: list[Equation]) -> str:
    """As `backward` names it, or else the formula, or else the code."""
    names = chain(
        (k[1:] for back in call.backward_calls for k in back.arguments if k.startswith("d")),
        (equation.text.partition(" = ")[0] for equation in equations[-1:]),
        (name for name, A in call.variables.items() if A is call.output),
    )
    return next((n for n in names if n.isidentifier() and n not in call.arguments), "output")
