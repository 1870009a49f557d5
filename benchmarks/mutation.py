"""Make small mechanical slips in Python source, one at a time.

    for mutant in mutants(path.read_text(), within=in_backward):
        with applied(mutant, module):
            ...  # every caller of the function now runs the mutant

`mutant.source` is the whole changed file, for those who would rather write it to disk. Its lines
keep their numbers. Nothing here knows about gradients, except the filter `in_backward`.
"""

import ast
import copy
import inspect
import linecache
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import CodeType, ModuleType

Function = ast.FunctionDef | ast.Lambda

OPERATORS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
    ast.MatMult: ast.Mult,
    ast.Pow: ast.Mult,
    ast.BitAnd: ast.BitOr,
    ast.BitOr: ast.BitAnd,
    ast.And: ast.Or,
    ast.Or: ast.And,
}
COMPARISONS = {
    ast.Lt: (ast.LtE, ast.Gt),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.Lt),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
}
_PAIRS = ["sum mean", "min max", "minimum maximum", "any all", "zeros_like ones_like", "sign abs"]
LOOKALIKES = {a: b for pair in map(str.split, _PAIRS) for a, b in (pair, pair[::-1])}


@dataclass(frozen=True)
class Mutant:
    function: str  # the outermost function around the change: "linear" or "GCN.forward"
    line: int
    kind: str
    before: str
    after: str
    source: str

    def __str__(self) -> str:
        return f"{self.function}, line {self.line}: {self.before}  ->  {self.after}"


def in_backward(functions: list[Function]) -> bool:
    """Whether code inside these nested functions, outermost first, is in a backward pass."""

    def is_backward(function: Function) -> bool:
        if isinstance(function, ast.Lambda):
            return any(argument.arg.startswith("d") for argument in function.args.args)
        return function.name == "backward"

    return any(map(is_backward, functions[1:]))


def mutants(source: str, within: Callable[[list[Function]], bool] = bool) -> Iterator[Mutant]:
    """Every distinct mutant, in the order of the source. By default, those of every function."""
    seen = {source}
    for node, classes, functions in _walk(ast.parse(source), [], []):
        if not functions or not within(functions):
            continue
        name = ".".join([*classes, getattr(functions[0], "name", "<lambda>")])
        for kind, new in _changes(node, functions[-1]):
            changed = _spliced(source, node, new)
            if changed not in seen and _compiles(changed):
                seen.add(changed)
                yield Mutant(name, node.lineno, kind, ast.unparse(node), ast.unparse(new), changed)


@contextmanager
def applied(mutant: Mutant, module: ModuleType) -> Iterator[None]:
    """Swap the function's code in place, so that those who imported it get the mutant too."""
    function = module
    code = compile(mutant.source, module.__file__, "exec")
    for name in mutant.function.split("."):
        function = vars(function)[name]
        code = next(c for c in code.co_consts if isinstance(c, CodeType) and c.co_name == name)
    for wrapped in ("fget", "func", "__func__"):  # a property, a cached one, a class method
        function = getattr(function, wrapped, function)
    function = inspect.unwrap(function)
    original, function.__code__ = function.__code__, code
    lines = mutant.source.splitlines(keepends=True)  # for tools that read the source
    linecache.cache[module.__file__] = len(mutant.source), None, lines, module.__file__
    try:
        yield
    finally:
        linecache.cache.pop(module.__file__, None)
        function.__code__ = original


def _walk(node: ast.AST, classes: list[str], functions: list[Function]) -> Iterator[tuple]:
    """Each node with the classes and functions around it. Types and messages are left out."""
    if isinstance(node, ast.JoinedStr):
        return
    yield node, classes, functions
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.ClassDef) and not functions:
        classes = [*classes, node.name]
    elif isinstance(node, Function):
        functions = [*functions, node]
        children = node.body if isinstance(node.body, list) else [node.body]
    elif isinstance(node, ast.AnnAssign):
        children = [node.value] if node.value else []
    elif isinstance(node, ast.Raise):
        children = []
    for child in children:
        yield from _walk(child, classes, functions)


def _changes(node: ast.AST, function: Function) -> Iterator[tuple[str, ast.AST]]:
    """The kind of each slip that could be made at this node, and what would stand there."""
    if isinstance(node, ast.BinOp | ast.BoolOp | ast.AugAssign) and type(node.op) in OPERATORS:
        yield "operator", _with(node, op=OPERATORS[type(node.op)]())
    match node:
        case ast.BinOp(left=left, right=right):
            yield "operand dropped", left
            yield "operand dropped", right
        case ast.UnaryOp(operand=operand):
            yield "negation dropped", operand
        case ast.Compare(ops=[op]):
            for other in COMPARISONS[type(op)]:
                yield "comparison", _with(node, ops=[other()])
        case ast.IfExp(body=body, orelse=orelse):
            yield "one branch", body
            yield "one branch", orelse
        case ast.Constant(value=bool(value)):
            yield "constant", ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)):
            yield "constant", ast.Constant(value + 1)
            yield "constant", ast.Constant(value - 1 if isinstance(value, int) else value / 2)
        case ast.Attribute(attr="T" | "mT", value=value):
            yield "transpose dropped", value
        case ast.Attribute(attr=name) if name in LOOKALIKES:
            yield "function", _with(node, attr=LOOKALIKES[name])
        case ast.Name(id=name) if name in LOOKALIKES:
            yield "function", _with(node, id=LOOKALIKES[name])
        case ast.Name(id=name, ctx=ast.Load()) if other := _nearest_variable(node, function):
            yield "variable", _with(node, id=other)
        case ast.Tuple(elts=[first, second, *rest]):
            yield "order", _with(node, elts=[second, first, *rest])
        case ast.Call(args=arguments, keywords=keywords):
            if len(arguments) == 1 and not isinstance(arguments[0], ast.Starred):
                yield "call dropped", arguments[0]
            for keyword in keywords:
                others = [other for other in keywords if other is not keyword]
                yield "keyword dropped", _with(node, keywords=others)
        case ast.AugAssign(target=target, value=value):
            yield "overwritten", ast.Assign([target], value, lineno=node.lineno)
    is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    if is_call or isinstance(node, ast.Assign | ast.AugAssign | ast.Raise):
        yield "statement dropped", ast.Pass()


def _nearest_variable(node: ast.Name, function: Function) -> str | None:
    """The variable with the same first letter that was used last: dH for dZ, or H for H0."""
    earlier = [
        (other.lineno, other.col_offset, getattr(other, "id", None) or other.arg)
        for other in ast.walk(function)
        if isinstance(other, ast.Name | ast.arg) and other.lineno < node.lineno
    ]
    alike = [name for *_, name in sorted(earlier) if name != node.id and name[0] == node.id[0]]
    return alike[-1] if alike else None


def _with(node: ast.AST, **fields: object) -> ast.AST:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _spliced(source: str, old: ast.AST, new: ast.AST) -> str:
    """The source with `new` in the place of `old`, padded to as many lines."""
    lines = source.encode().splitlines(keepends=True)  # columns count bytes
    start = sum(map(len, lines[: old.lineno - 1])) + old.col_offset
    end = sum(map(len, lines[: old.end_lineno - 1])) + old.end_col_offset
    text = ast.unparse(new) + "\n" * (old.end_lineno - old.lineno)
    if isinstance(new, ast.expr):
        text = f"({text})"
    whole = b"".join(lines)
    return (whole[:start] + text.encode() + whole[end:]).decode()


def _compiles(source: str) -> bool:
    try:
        ast.parse(source)
    except SyntaxError:
        return False
    return True
