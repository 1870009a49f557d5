"""A hash of an object with all the code and state that it can reach.

A function counts with its instructions, defaults, closure and the globals that it names, so an
edited helper changes the hash, while a comment, a docstring or a moved line does not. Installed
packages count by name and version alone.
"""

import copyreg
import dis
import hashlib
import importlib
import importlib.util
import site
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np
import scipy.sparse as sp

_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_ATOMS = (type(None), type(...), bool, int, float, complex, str, bytes)


def digest(value: object) -> str:
    """16 hex digits. What cannot be read, such as an open file, never gives the same ones twice."""
    try:
        return _hash(value, {})[:16]
    except (TypeError, RecursionError):
        return uuid.uuid4().hex[:16]


def is_ours(definition: object) -> bool:
    """Whether a function or class was defined inside minignn."""
    return str(getattr(definition, "__module__", "")).partition(".")[0] == "minignn"


def _hash(value: Any, seen: dict[int, tuple[int, Any]]) -> str:
    if type(value) in _ATOMS:
        return hashlib.sha256(repr(value).encode()).hexdigest()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return hashlib.sha256(
            repr((value.dtype, value.shape)).encode() + value.tobytes()
        ).hexdigest()
    if id(value) in seen:  # met before, perhaps in a cycle
        return f"object {seen[id(value)][0]}"
    if type(value) not in (tuple, frozenset):  # Python shares equal constants as it pleases
        seen[id(value)] = len(seen), value  # holding the value stops its id from being reused
    if type(value) in (set, frozenset):
        hashes = sorted(_hash(member, dict(seen)) for member in value)
    else:
        hashes = [_hash(part, seen) for part in _parts(value)]
    return hashlib.sha256(repr((type(value).__name__, hashes)).encode()).hexdigest()


def _parts(value: Any) -> list[Any]:
    """What the value is made of."""
    if type(value) in (list, tuple):
        return list(value)
    if type(value) in (dict, MappingProxyType):
        return list(value.items())
    if sp.issparse(value):
        entries = value.tocoo()
        return [value.format, value.shape, entries.data, entries.coords]
    if isinstance(value, CodeType):
        arguments = value.co_varnames, value.co_argcount, value.co_kwonlyargcount
        steps = [  # a docstring is a constant that no instruction uses
            (i.opname, value.co_consts[i.arg or 0] if i.opcode in dis.hasconst else i.argval)
            for i in dis.get_instructions(value)
        ]
        return [steps, value.co_exceptiontable, arguments]
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, type):
        if _is_installed(value.__module__):
            return [_release(value.__module__), value.__qualname__]
        return [value.__qualname__, value.__bases__, _members(value)]
    if isinstance(value, ModuleType):
        return [_release(value.__name__) if _is_installed(value.__name__) else _members(value)]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, cached_property):
        return [value.func]
    if isinstance(value, staticmethod | classmethod) or hasattr(type(value), "cache_info"):
        return [value.__wrapped__]
    # Any other object is whatever pickle would keep of it, and its attributes.
    reduce = copyreg.dispatch_table.get(type(value))
    pickled = reduce(value) if reduce else value.__reduce_ex__(4)
    if isinstance(pickled, str):
        return [type(value), pickled]
    kept = [list(part) if isinstance(part, Iterator) else part for part in pickled]
    return (
        [kept] if _is_installed(type(value).__module__) else [kept, getattr(value, "__dict__", 0)]
    )


def _function_parts(function: FunctionType) -> list[Any]:
    closure = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a variable that has no value yet
            closure.append(cell.cell_contents)
    home = function.__globals__.get("__name__", "")
    if _is_installed(home):  # it may be a decorator's wrapper around a user's function
        return [_release(home), function.__qualname__, getattr(function, "__wrapped__", None)]

    instructions = list(_instructions(function.__code__))
    names = sorted({i.argval for i in instructions if i.opcode in dis.hasname})
    used = [i.argval for i in instructions if i.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    reached = [function.__globals__[name] for name in used if name in function.__globals__]
    for name in (i.argval for i in instructions if i.opname == "IMPORT_NAME"):
        reached += _imported(name, function.__globals__.get("__package__"))
    reached = [_only(names, value) for value in closure + reached]
    defaults = function.__defaults__, function.__kwdefaults__
    return [function.__code__, defaults, vars(function), reached]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of a function and of the functions inside it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _imported(name: str, package: str | None) -> list[ModuleType]:
    """The modules, other than installed ones, that an import inside a function may mean."""
    modules = []
    for candidate in [name, f"{package}.{name}".rstrip(".")] if package else [name]:
        with suppress(ImportError, ValueError):
            if not _is_installed(candidate):
                modules.append(importlib.import_module(candidate))
    return modules


def _only(names: list[str], value: Any) -> Any:
    """Of one of minignn's modules, only the members that a function names."""
    if not isinstance(value, ModuleType) or value.__name__.partition(".")[0] != "minignn":
        return value
    members = {name: getattr(value, name) for name in names if hasattr(value, name)}
    return [_only([n for n in names if n != name], member) for name, member in members.items()]


def _members(owner: type | ModuleType) -> dict[str, Any]:
    """Its attributes, without those that Python keeps for itself."""
    return {
        name: member
        for name, member in sorted(vars(owner).items())
        if not name.startswith(("__", "_abc_"))
        or (isinstance(member, FunctionType) and isinstance(owner, type))
    }


def _is_installed(module: str) -> bool:
    """Whether it is part of Python or of an installed package. minignn may have been edited."""
    package = module.partition(".")[0]
    if package in ("minignn", "__main__", ""):
        return False
    if package in sys.modules:
        file = getattr(sys.modules[package], "__file__", None)
    else:
        file = getattr(importlib.util.find_spec(package), "origin", None)
    if file in (None, "built-in", "frozen"):
        return package in sys.stdlib_module_names
    return str(file).startswith(_INSTALLED)


def _release(module: str) -> tuple[str, str]:
    package = sys.modules.get(module.partition(".")[0])
    return module, str(getattr(package, "__version__", ""))
