"""Read a function's statements and comments from its source."""

import ast
import inspect
import linecache
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import takewhile
from types import CellType, CodeType, FunctionType


@dataclass
class Statement:
    """A simple statement, or the heading of a loop or a branch."""

    lines: range
    node: ast.stmt | None = None  # None if the source cannot be found

    @property
    def text(self) -> str:
        if isinstance(self.node, ast.Assign):  # `unparse` would put brackets round "a, b ="
            targets = [bare(target) for target in self.node.targets]
            return " = ".join([*targets, bare(self.node.value)])
        if isinstance(self.node, ast.Return) and self.node.value:
            return f"return {bare(self.node.value)}"
        return ast.unparse(self.node).splitlines()[0] if self.node else f"line {self.lines[0]}"

    @cached_property
    def expression(self) -> ast.expr | None:
        """What it works out. For `a += b`, that is `a + b`."""
        if isinstance(self.node, ast.AugAssign):
            return ast.BinOp(self.node.target, self.node.op, self.node.value)
        return getattr(self.node, "value", None)

    @cached_property
    def compiled(self) -> CodeType:
        return compile(ast.unparse(self.expression or ast.Constant(None)), "<line>", "eval")

    @property
    def arguments(self) -> list["Statement"]:
        """The arithmetic that it does inside the brackets of a call, as in `relu(S + b)`."""
        calls = _calls_in(self.expression) if self.expression else []
        sums = [x for call in calls for x in call.args if isinstance(x, ast.BinOp | ast.IfExp)]
        plain = [x for x in sums if all(isinstance(c.func, ast.Attribute) for c in _calls_in(x))]
        return [Statement(self.lines, ast.Expr(x)) for x in plain]

    @property
    def returned(self) -> list[ast.expr]:
        """The formulas that it returns, as against bare names and a `backward`."""
        value = self.node.value if isinstance(self.node, ast.Return) else None
        items = value.values if isinstance(value, ast.Dict) else getattr(value, "elts", [value])
        return [x for x in items if x and not isinstance(x, ast.Name | ast.Lambda | ast.Constant)]

    @cached_property
    def operands(self) -> list[ast.Name | ast.Subscript]:
        """The variables and the look-ups in its expression, from left to right."""
        parts = ast.walk(self.expression) if self.expression else ()
        operands = [part for part in parts if isinstance(part, ast.Name | ast.Subscript)]
        return sorted(operands, key=lambda part: (part.lineno, part.col_offset))

    @cached_property
    def names(self) -> set[str]:
        return {part.id for part in self.operands if isinstance(part, ast.Name)}

    @cached_property
    def reads(self) -> set[str]:
        """Every variable that it reads, in a heading or a target too."""
        return self.names | _variables(x for x in self._parts if not _is_stored(x))

    @cached_property
    def assigns(self) -> set[str]:
        return _variables(x for x in self._parts if _is_stored(x))

    @cached_property
    def changes(self) -> set[str]:
        """Those that it assigns, and those that it may change, as in `a[0] = b` or `a.pop()`."""
        holders = [x for x in self._parts if _is_stored(x)]
        methods = [x for x in self._parts if isinstance(x, ast.Attribute)]
        holders += [x for x in methods if isinstance(self.node, ast.Expr) or x.attr == "pop"]
        return self.assigns | _variables(getattr(x, "value", None) for x in holders)

    @cached_property
    def _parts(self) -> list[ast.AST]:
        parts = ast.walk(self.node) if self.node else ()
        return [part for part in parts if getattr(part, "lineno", 0) in self.lines]


def _is_stored(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store)


def _variables(nodes: Iterable[ast.AST | None]) -> set[str]:
    return {node.id for node in nodes if isinstance(node, ast.Name)}


def _calls_in(node: ast.AST) -> list[ast.Call]:
    return [part for part in ast.walk(node) if isinstance(part, ast.Call)]


def bare(node: ast.expr) -> str:
    """An expression's text, with no brackets round a tuple."""
    text = ast.unparse(node)
    return text[1:-1] if isinstance(node, ast.Tuple) else text


def statements_of(code: CodeType) -> dict[int, Statement]:
    """The statement that each line of a function's file belongs to."""
    statements = _statements("".join(_file_of(code)))
    around = statements.get(code.co_firstlineno)
    if code.co_name == "<lambda>" and around and around.node:  # its one statement is a return
        bodies = [part.body for part in ast.walk(around.node) if isinstance(part, ast.Lambda)]
        if len(bodies) == 1:
            return dict.fromkeys(around.lines, Statement(around.lines, ast.Return(bodies[0])))
    return statements


@lru_cache(maxsize=64)
def _statements(text: str) -> dict[int, Statement]:
    try:
        tree = ast.parse(text)
    except SyntaxError:  # a notebook's cell may hold commands that are not Python
        return {}
    statements: dict[int, Statement] = {}
    for node in ast.walk(tree):  # inner statements come later, and take over their own lines
        if isinstance(node, ast.stmt):
            body = getattr(node, "body", None)
            last = max(node.lineno, body[0].lineno - 1) if body else node.end_lineno or node.lineno
            lines = range(node.lineno, last + 1)
            statements |= dict.fromkeys(lines, Statement(lines, node))
    return statements


def _cell_that_defined(code: CodeType, cells: list[str]) -> list[str]:
    """The body of the latest %% cell that compiles to this function."""
    for cell in reversed(cells):
        body = cell.lstrip().partition("\n")[2]
        with suppress(SyntaxError):
            if code in _functions_in(compile(body, code.co_filename, "exec")):
                return body.splitlines(keepends=True)
    return []


def _functions_in(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _functions_in(constant)


def _file_of(code: CodeType) -> list[str]:
    """The lines of the file, the cell or the text typed at a prompt that holds a function."""
    if not code.co_filename.startswith("<"):
        return linecache.getlines(code.co_filename)
    cells = tuple(CellType() for _ in code.co_freevars)
    with suppress(OSError):  # Python finds text typed at its prompt only when given a function
        return inspect.findsource(FunctionType(code, {"__name__": "__main__"}, closure=cells))[0]
    # A cell magic such as %%time keeps no source, but IPython's history has the cell.
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    history = shell.history_manager.input_hist_raw if shell else []
    return _cell_that_defined(code, [cell for cell in history if cell.lstrip().startswith("%%")])


def lines_of(code: CodeType) -> list[str]:
    """A function's source, from line `co_firstlineno` on, or [] if Python has none."""
    lines = _file_of(code)[code.co_firstlineno - 1 :]
    return [line.rstrip() for line in inspect.getblock(lines)] if lines else []


def comment_on(code: CodeType, statement: Statement) -> str:
    """The comments just above a statement and at its end, less a shape at the start of that one."""
    *earlier, last = _file_of(code)[: statement.lines[-1]] or [""]
    before = (line.strip() for line in reversed(earlier[: statement.lines[0] - 1]))
    above = [line[2:] for line in takewhile(lambda line: line.startswith("# "), before)]
    at_end = re.sub(r"^\([^)]*\)(: | each$|$)", "", last.partition("  # ")[2].strip())
    return " ".join([*reversed(above), capitalised(at_end)]).strip()


def capitalised(text: str) -> str:
    """With a capital if it starts with a word, and not with a symbol or an equation."""
    word = r"^(?!alpha|beta|theta|lam|eps)(a|[a-z]{2,})\b(?! [=←])"
    return re.sub(word, lambda match: match[0].capitalize(), text)
