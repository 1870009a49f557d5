"""Write the reference for Sphinx: a page for each public module, and an entry for each name.

An entry is made from the docstring. An argument's meaning comes from glossary.toml, or from the
comment beside a dataclass's field, or else the docstring must name it. What a function returns
comes from returns.toml, or else from its annotation.
"""

import ast
import inspect
import re
import textwrap
import tomllib
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin

from minignn import arrays

GLOSSARY = tomllib.loads(Path(__file__).with_name("glossary.toml").read_text("utf-8"))
RETURNS = tomllib.loads(Path(__file__).with_name("returns.toml").read_text("utf-8"))
TYPES = {
    None: "nothing",
    type(None): "None",
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "a string",
    dict[str, Any]: "a dict",
    arrays.Dense: "an array",
    arrays.Indices: "an array of node numbers",
    arrays.Sparse: "a sparse matrix",
    arrays.Params: "{name: array}",
    Any: "a value whose type depends on the arguments",
}
MODULES = [
    "minignn",
    "minignn.graph",
    "minignn.engine",
    "minignn.models",
    "minignn.models.ista",
    "minignn.datasets",
    "minignn.datasets.generators",
    "minignn.training",
    "minignn.analysis",
    "minignn.plots",
    "minignn.experiments",
    "minignn.gradcheck",
    "minignn.gradcheck.strategies",
    "minignn.course",
]


class Entry(NamedTuple):
    """A public name, such as "relu" or "Adam.step", in its module."""

    module: str
    name: str
    value: Any
    is_result: bool = False  # a class that a function returns, and that a user never builds
    same_as: str | None = None  # an earlier entry for the same thing

    @property
    def path(self) -> str:
        return f"{self.module}.{self.name}"


def public_names(module: Any) -> list[str]:
    """`__all__`, or else what the file defines or imports `as` itself, except its constants."""
    if hasattr(module, "__all__"):
        return sorted(module.__all__, key=str.lower)
    names = []
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.append(node.name)
        elif isinstance(node, ast.ImportFrom):
            names += [alias.name for alias in node.names if alias.asname == alias.name]
        elif isinstance(node, ast.Assign):
            names += [t.id for t in node.targets if isinstance(t, ast.Name) and t.id.islower()]
    return [name for name in names if not name.startswith("_")]


def entries() -> list[Entry]:
    """Every public name. A class is followed by its members, and a function by its result."""
    named = [
        Entry(module, name, value)
        for module in MODULES
        for name in public_names(import_module(module))
        if not inspect.ismodule(value := getattr(import_module(module), name))
    ]
    found, first = [], {}
    for entry in named:
        if first.setdefault(id(entry.value), entry.path) != entry.path:
            found.append(entry._replace(same_as=first[id(entry.value)]))
            continue
        found += [entry, *_members(entry)]
        result = getattr(entry.value, "__annotations__", {}).get("return")
        is_ours = inspect.isclass(result) and result.__module__.startswith("minignn")
        if is_ours and id(result) not in first and all(result is not e.value for e in named):
            returned = Entry(entry.module, result.__name__, result, is_result=True)
            first[id(result)] = returned.path
            found += [returned, *_members(returned)]
    return found


def _members(entry: Entry) -> Iterator[Entry]:
    """The methods and properties that have docstrings. A model's are given once, under Base."""
    cls, base = entry.value, import_module("minignn.models").Base
    if not inspect.isclass(cls) or (base in cls.__mro__ and cls is not base):
        return
    ours = [vars(one) for one in cls.__mro__[::-1] if one.__module__.startswith("minignn")]
    for name in dict.fromkeys(name for members in ours for name in members):
        value = getattr(cls, name, None)
        is_code = inspect.isroutine(value) or isinstance(value, property)
        if not name.startswith("_") and is_code and inspect.getdoc(value):
            yield Entry(entry.module, f"{entry.name}.{name}", value)


def kind(entry: Entry) -> str:
    """The name of Sphinx's directive."""
    value = entry.value
    if inspect.isclass(value):
        return "exception" if issubclass(value, Exception) else "class"
    if "." in entry.name:
        return "method" if callable(value) else "property"
    return "function" if inspect.isfunction(value) else "data"


def description(entry: Entry) -> str:
    """The docstring. A value that cannot have one is described in the glossary."""
    if kind(entry) == "data":
        return GLOSSARY.get(entry.module, {}).get(entry.name, "")
    text = inspect.getdoc(entry.value) or ""
    return "" if text.startswith(f"{entry.name}(") else text  # a dataclass's default docstring


def parameters(entry: Entry) -> list[inspect.Parameter]:
    is_protocol = getattr(entry.value, "_is_protocol", False)
    if kind(entry) in ("data", "property", "exception") or entry.is_result or is_protocol:
        return []
    return [p for p in inspect.signature(entry.value).parameters.values() if p.name != "self"]


def meaning(entry: Entry, argument: str) -> str | None:
    """An argument's meaning, from the most specific source that has one."""
    of_class = f"{entry.module}.{entry.name.partition('.')[0]}"
    specific = [GLOSSARY.get(scope, {}) for scope in (entry.path, of_class, entry.module)]
    for meanings in (*specific, field_comments(entry.value), GLOSSARY["everywhere"]):
        if argument in meanings:
            return meanings[argument]
    return None


def field_comments(cls: Any) -> dict[str, str]:
    """{field: the comment at the end of its line}, for a class and its parents."""
    parents = getattr(cls, "__mro__", ())[::-1]
    source = "".join(inspect.getsource(c) for c in parents if c.__module__.startswith("minignn"))
    return dict(re.findall(r"^    (\w+): .*?  # (?!type:)(.+)$", source, re.M))


def unexplained(entry: Entry) -> list[str]:
    """The arguments that have no meaning, and that the docstring does not name."""
    names = [parameter.name for parameter in parameters(entry)]
    return [n for n in names if not meaning(entry, n) and f"`{n}`" not in description(entry)]


def returned(entry: Entry) -> str:
    """What a function or a method returns, in words."""
    if kind(entry) not in ("function", "method"):
        return ""
    own = RETURNS.get(entry.module, {}).get(entry.name)
    return own or in_words(entry.value.__annotations__["return"])


def in_words(annotation: Any) -> str:
    origin, parts = get_origin(annotation), get_args(annotation)
    if annotation in TYPES:
        return TYPES[annotation]
    if origin is tuple and parts[-1] == arrays.Backward:
        return (
            "(the output, `backward`); `backward` takes the output's gradient, and gives the "
            "gradient of each positional argument"
        )
    if origin is tuple and parts[-1] is not ...:
        return f"({', '.join(map(in_words, parts))})"
    if origin in (Union, UnionType):
        return ", or ".join(map(in_words, parts))
    if origin is dict:
        return f"a dict, in which each value is {in_words(parts[1])}"
    if origin is Callable:
        return "a function"
    if origin in (list, tuple, Iterator):
        whole = "an iterator" if origin is Iterator else f"a {origin.__name__}"
        return f"{whole}, in which each item is {in_words(parts[0])}"
    name = getattr(annotation, "__name__", annotation)  # or it is a name already, in quotes
    return f"{'an' if name[0] in 'AEIOU' else 'a'} `{name}`"


def backward_equations(value: Any) -> str:
    """The docstring of the `backward` that an op defines."""
    if inspect.isfunction(value) and value.__module__.startswith("minignn.engine"):
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(value)))):
            if isinstance(node, ast.FunctionDef) and node.name == "backward":
                return ast.get_docstring(node) or ""
    return ""


def signature(entry: Entry) -> str:
    """Without types, since the meanings give the shapes."""

    class Shown(str):
        def __repr__(self) -> str:
            return str(self)

    def plain(parameter: inspect.Parameter) -> inspect.Parameter:
        default = parameter.default
        if default is not parameter.empty:
            default = Shown(getattr(default, "__name__", repr(default)))
            default = Shown("...") if "<" in default else default
        return parameter.replace(annotation=parameter.empty, default=default)

    if kind(entry) in ("function", "method") or parameters(entry):
        return entry.name + str(inspect.Signature(map(plain, parameters(entry))))
    return entry.name


def as_rst(text: str) -> str:
    """A docstring is plain text, with `code` in backticks and equations indented."""

    def prose(paragraph: str) -> str:
        parts = re.split(r"`([^`]+)`", " ".join(paragraph.split()))
        parts[::2] = [re.sub(r"([^\w\s]|_)", r"\\\1", part) for part in parts[::2]]
        parts[1::2] = [rf"\ ``{part}``\ " for part in parts[1::2]]
        return "".join(parts).removeprefix("\\ ").removesuffix("\\ ")

    def block(paragraph: str) -> str:
        if paragraph.startswith(" ") or "\n " in paragraph or "\n- " in paragraph:
            return "::\n\n" + textwrap.indent(textwrap.dedent(paragraph), "   ")
        return prose(paragraph)

    return "\n\n".join(map(block, text.split("\n\n")))


def directive(entry: Entry) -> str:
    if entry.same_as:
        anchor = f'.. raw:: html\n\n   <span id="{entry.path}"></span>\n\n'
        return f"{anchor}``{entry.path}`` is :py:obj:`{entry.same_as}`.\n\n"
    fields = [
        f":param {as_rst(parameter.name)}: {as_rst(text)}"
        for parameter in parameters(entry)
        if (text := meaning(entry, parameter.name))
    ]
    if entry.is_result:
        known = field_comments(entry.value)
        names = getattr(entry.value, "__annotations__", {})
        fields += [f":var {as_rst(n)}: {as_rst(known[n])}" for n in names if n in known]
    if result := returned(entry):
        fields.append(f":returns: {as_rst(result)}")
    if equations := backward_equations(entry.value):
        fields.append(f":Backward: {as_rst(' '.join(equations.split()))}")
    body = textwrap.indent("\n".join([as_rst(description(entry)), "", *fields]), "   ")
    return f".. py:{kind(entry)}:: {signature(entry)}\n\n{body}\n\n"


def pages() -> dict[str, str]:
    """{module: the reStructuredText of its page}"""
    texts = {}
    for name in MODULES:
        about = as_rst(inspect.getdoc(import_module(name)) or "")
        texts[name] = f"{name}\n{'=' * len(name)}\n\n.. py:module:: {name}\n\n{about}\n\n"
    for entry in entries():
        texts[entry.module] += directive(entry)
    return texts
