"""A step's equations: from the first line of a docstring, or else from the code."""

import ast
import inspect
import re
from itertools import chain
from types import CodeType
from typing import Any, NamedTuple

from minignn.gradcheck.tracing.recording import Call
from minignn.gradcheck.tracing.source import Statement, bare

_STARTS_A_FORMULA = re.compile(r"(\[.*?\]|[^\s,:]+) [=←] ")  # "Z = ", "H ← " or "[A, B] = "
_ENDS_A_FORMULA = re.compile(r": |(?<!\.)\.( |$)|, (?!and )(?=`|[a-z]{2,} [^()]*(\(|$))|$")


class Equation(NamedTuple):
    text: str
    is_code: bool = False  # a line of Python, for want of a formula


def docstring_of(code: CodeType) -> str:
    # From Python 3.14 on, a flag says whether the first constant is the docstring.
    flag = getattr(inspect, "CO_HAS_DOCSTRING", code.co_flags)
    first = code.co_consts[0] if code.co_consts and code.co_flags & flag else None
    return first if isinstance(first, str) else ""


def docstring_of_class(model: Any) -> str:
    """A dataclass with no docstring gets its signature as one, which is no use here."""
    docstring = inspect.cleandoc(type(model).__doc__ or "")
    return "" if docstring.startswith(f"{type(model).__name__}(") else docstring


def split_equations(docstring: str) -> tuple[list[Equation], str]:
    """The formulas in a docstring's first line, and the words around them."""
    line = re.sub(r", with (?=\w = )", "; ", docstring.strip().partition("\n")[0])
    start = _STARTS_A_FORMULA.search(line)
    end = start and _ENDS_A_FORMULA.search(line, start.end())
    if not start or not end:
        return [], line
    before, after = line[: start.start()].strip(" :,"), line[end.end() :].strip(" .")
    if end.group() != ", " and after[:2].islower():  # after a comma, the sentence runs on
        after = after[0].upper() + after[1:]
    formulas = line[start.start() : end.start()].split("; ")
    return list(map(Equation, formulas)), " ".join(part for part in (before, after) if part)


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


def simplified(equations: list[Equation], name: str, value: Any) -> list[Equation]:
    """Without an argument that plays no part: a power of 1, or a bias that was not given."""
    if value is None:
        pattern, kept = rf" \+ {name}\b|^d{name} = .*", ""
    elif isinstance(value, int) and value == 1:
        pattern, kept = rf"(?:\((\w+)\)|(\w+))\^{name}\b", r"\1\2"
    else:
        return equations
    simpler = [e if e.is_code else Equation(re.sub(pattern, kept, e.text)) for e in equations]
    return [equation for equation in simpler if equation.text]


def name_of_output(call: Call, equations: list[Equation]) -> str:
    """As `backward` names it, or else the formula, or else the code."""
    names = chain(
        (k[1:] for back in call.backward_calls for k in back.arguments if k.startswith("d")),
        (equation.text.partition(" = ")[0] for equation in equations[:1]),
        (name for name, A in call.variables.items() if A is call.output),
    )
    return next((n for n in names if n.isidentifier() and n not in call.arguments), "output")
