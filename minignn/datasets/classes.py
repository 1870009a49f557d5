"""What labels mean, in a table or an array: which are classes, and which say that there is none."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from minignn.arrays import Indices
from minignn.datasets.words import UNKNOWN, fold, quoted, simplify
from minignn.errors import InputError

_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


def read_classes(
    words: list[str], unlabelled: Sequence[str] | None, error: Callable[[int, str], InputError]
) -> tuple[Indices, list[str]]:
    """Each node's class number, -1 if it has none, and the names of the classes in order.

    `unlabelled` adds to the usual words for no label. If it is empty, only "" is no label.
    """
    named = {_plain(str(word)).casefold() for word in unlabelled or ()}
    is_literal = unlabelled is not None and not named
    blank = {""} if is_literal else UNKNOWN | named
    counts = Counter(words)
    kept = [word for word in counts if _plain(word).casefold() not in blank]
    if all(_NUMBER.fullmatch(word) or word == "None" for word in kept):
        name_of = {word: _plain(word) for word in kept if word != "None"}
        names = sorted(set(name_of.values()), key=lambda name: (float(name), name))
        unclear = ["-1"] if names == ["-1", "0", "1"] else []
        if names[:1] == ["-1"] and names != ["-1", "1"] and not is_literal:
            names.remove("-1")  # the usual mark of no label, except in a choice of -1 or +1
        doubt = _quantity(list(map(float, names)), sum(counts[word] for word in kept))
    else:
        spelling = {fold(word): word for word in sorted(kept, key=lambda w: (counts[w], w))}
        name_of = {word: spelling[fold(word)] for word in kept}  # the commoner spelling
        names = sorted(spelling.values())
        # A mark for no label may be a class if it looks like the classes: NA beside EU, - beside +.
        unclear = ["NA"] if all(re.fullmatch("[A-Z]{2}", name) for name in names) else []
        if not all(map(simplify, names)):
            unclear = [mark for mark in UNKNOWN if mark and not simplify(mark)]
        doubt = _tags(names)
    for word in counts:
        if _plain(word) in unclear and word.casefold() not in named and not is_literal:
            problem = f"{word!r} could be a class or a missing label"
            remedy = f"pass --unlabelled none if it is a class, or else --unlabelled={_plain(word)}"
            raise error(words.index(word), f"{problem}; {remedy}")
    if not doubt and len(names) > max(len(words) / 2, 20):
        doubt = f"has {len(names):,} values for {len(words):,} nodes; choose another column"
    if doubt:
        raise error(words.index(kept[0]), f"the label does not hold classes: it {doubt}")
    number = {name: i for i, name in enumerate(names)}
    class_of = {word: number.get(name_of.get(word, ""), -1) for word in counts}
    return np.array([class_of[word] for word in words], int), names


def _plain(word: str) -> str:
    """+1 and 1.0 as 1, since one missing label makes pandas write all the others so."""
    if not _NUMBER.fullmatch(word):
        return word
    word = fold(word).replace(",", ".").replace("−", "-").removeprefix("+")
    return str(int(float(word))) if re.search("[.eE]", word) and float(word).is_integer() else word


def _quantity(values: list[float], n: int) -> str | None:
    """Why these sorted, distinct labels of n nodes seem to be amounts, if they do."""
    k = len(values)
    if not all(value.is_integer() for value in values):
        is_quantity = k > min(10, max(n / 2, 2))
    else:  # classes are numbered from 0 or 1, or are codes that many nodes share
        is_numbering = k <= 10 or values[0] in (0, 1) and values[-1] < 2 * k
        is_quantity = not is_numbering and (n < 5 * k or k > max(20, (values[-1] - values[0]) / 2))
    if not is_quantity:
        return None
    span = f"{k:,} values from {values[0]:g} to {values[-1]:g}"
    return f"seems to be a quantity, with {span}; group them into a few classes"


def _tags(names: list[str]) -> str | None:
    """Whether some label, such as "x;y", is a list made of the others."""
    parts = [set(re.split(r"\s*[;|,]\s*", re.sub(r"[\[\]'\"]", "", name))) for name in names]
    uses = Counter(tag for tags in parts for tag in tags)
    alone = {tag for tags in parts if len(tags) == 1 for tag in tags}
    for name, tags in zip(names, parts, strict=True):
        is_mixture = name[0] == "[" or tags & alone and all(uses[tag] > 1 for tag in tags)
        if len(tags) > 1 and is_mixture:
            return f"has lists of tags, such as {quoted(name)}; keep one tag for each node"
    return None
