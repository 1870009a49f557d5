"""Find a student's answers among their files and notebooks, and run them."""

import ast
import dis
import inspect
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from minignn.course.exercise import ASSIGNMENT, Exercise
from minignn.course.marker import STUDENT


def files_below(folder: Path) -> Iterator[Path]:
    """What a student handed in, less any copy of the solutions and Jupyter's old versions."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "solutions")
        yield from (Path(parent, name) for name in sorted(names) if name[0] != ".")


def find(exercises: Sequence[Exercise], files: Sequence[Path]) -> dict[Exercise, list[Path]]:
    """The files that answer each exercise. An untouched starter counts only if it is alone."""
    scripts = {f"{file_name(exercise)}.py" for exercise in exercises}
    texts = {path: _text(path) for path in files if path.suffix == ".ipynb" or path.name in scripts}
    found = {}
    for exercise in exercises:
        paths = [path for path, text in texts.items() if _answers(exercise, path, text)]
        starter = None if exercise.is_stage else inspect.getsource(exercise.starter).strip()
        found[exercise] = [p for p in paths if not starter or starter not in texts[p]] or paths[:1]
    return found


def file_name(exercise: Exercise) -> str:
    return ASSIGNMENT if exercise.is_stage else exercise.name


def _answers(exercise: Exercise, path: Path, text: str) -> bool:
    if path.stem == file_name(exercise):
        return True
    if path.suffix == ".py":
        return False
    # A lesson may define a function of the same name for its own use, so go by what it marks.
    marked, words = _marked_and_words(text)
    if marked:
        return exercise.function in marked or exercise.name in words  # its answer cell names it
    return all(re.search(rf"^(def|class) {name}\b", text, re.M) for name in exercise.defines)


@lru_cache(64)
def _marked_and_words(text: str) -> tuple[list[str], set[str]]:
    return re.findall(r"""\bmark\(\s*["']?(\w+)""", text), set(re.findall(r"\w+", text))


def _text(path: Path) -> str:
    try:
        return "\n".join(_cells(path)) if path.suffix == ".ipynb" else path.read_text("utf-8")
    except (OSError, ValueError, LookupError, TypeError):  # a damaged file fails when it is run
        return ""


def _cells(notebook: Path) -> list[str]:
    cells = json.loads(notebook.read_bytes())["cells"]
    return ["".join(cell["source"]) if cell["cell_type"] == "code" else "" for cell in cells]


def run(path: Path, names: Sequence[str]) -> dict[str, Any]:
    """Run a file whole. Of a notebook, run only what `names` need, and so not the lesson."""
    module = sys.modules[STUDENT] = ModuleType(STUDENT)
    module.__file__, work = str(path), vars(module)
    if path.suffix == ".ipynb":
        for statement in _needed(list(_statements(path, names)), names):
            exec(statement, work)
    else:
        exec(compile(path.read_bytes(), path, "exec"), work)
    return work


def _statements(notebook: Path, names: Sequence[str]) -> Iterator[CodeType]:
    for number, cell in enumerate(_cells(notebook), 1):
        place = f"{notebook.name}, cell {number}"
        python = re.sub(r"^[%!].*", "", cell, flags=re.M)  # without lines such as %pip install
        try:
            for statement in ast.parse(python, place).body:
                yield compile(ast.Module([statement], []), place, "exec")
        except SyntaxError:
            if any(re.search(rf"\b(def|class) {name}\b", cell) for name in names):
                raise


def _needed(statements: list[CodeType], names: Sequence[str]) -> list[CodeType]:
    """The last statement that sets each name, and in turn those that set what it reads."""
    sets = [_names(statement, "STORE_NAME") for statement in statements]
    # A star import may set any name.
    chosen = {i for i, statement in enumerate(statements) if ("*",) in statement.co_consts}
    end = len(statements)
    wanted = [(name, end) for name in names]
    while wanted:
        name, before = wanted.pop()
        i = max((i for i in range(before) if name in sets[i]), default=None)
        if i is not None and i not in chosen:
            chosen.add(i)
            wanted += [(read, i) for read in _names(statements[i], "LOAD_NAME")]
            # A function looks a name up only when it is called.
            wanted += [(read, end) for read in _names(statements[i], "LOAD_GLOBAL")]
    return [statements[i] for i in sorted(chosen)]


def _names(code: CodeType, operation: str) -> set[str]:
    """The names on which the code, or a function within it, performs this operation."""
    own = {step.argval for step in dis.get_instructions(code) if step.opname == operation}
    inner = [part for part in code.co_consts if isinstance(part, CodeType)]
    return own.union(*(_names(part, operation) for part in inner if operation != "STORE_NAME"))
