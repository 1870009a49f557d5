"""Classes and splits. Arrays of labels come this way too, so it loads no pandas."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from minignn.arrays import Indices
from minignn.datasets.readers.words import UNKNOWN, fold, listing, quoted, simplify
from minignn.datasets.recipe import Choices, Column
from minignn.datasets.splits import Split, stratified_split, with_validation
from minignn.errors import InputError

if TYPE_CHECKING:
    from minignn.datasets.readers.table import Table

_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_PART_OF_WORD = {
    **dict.fromkeys(["train", "training"], 0),
    **dict.fromkeys(["val", "valid", "validation", "validate", "dev"], 1),
    **dict.fromkeys(["test", "testing"], 2),
    **dict.fromkeys([*UNKNOWN, "none"], -1),
}


class Targets(NamedTuple):
    labels: Indices  # (n,)
    class_names: Sequence[str] = ()
    splits: Sequence[Split] = ()
    name: str | None = None  # of the column of labels
    columns: Sequence[int] = ()  # those that hold the labels and the split


def read_targets(table: "Table", id_at: int, n: int, choices: Choices) -> Targets:
    """The labels of n nodes, of which the table holds the first, and their split."""
    labels, at = np.full(n, -1), [] if choices.label is None else [table.find(choices.label)]
    is_moot = choices.split == "none" and choices.features or choices.like and not choices.split
    split_at = [] if is_moot else _split_columns(table, choices.split, {id_at, *at})
    if not at:
        return Targets(labels, columns=split_at)
    name, words = table.name(at[0]), table.text(at[0])
    if at == [id_at]:
        raise InputError(f"{table.source}: {name} holds the ids; count columns from 1")
    labels[: len(words)], names = read_classes(words, choices.unlabelled, table.error)
    table.notes.append(f"ids: {table.name(id_at)}; labels: {name} ({listing(names)})")
    if blanks := {word for word, k in zip(words, labels, strict=False) if word and k < 0}:
        table.notes.append(f"taken as no label: {listing(sorted(blanks))}")
    splits = [stratified_split(labels)] if names and not choices.like else []
    if names and split_at and choices.split != "none":
        splits = [_read_split(table, split_at, labels)]
    return Targets(labels, names, splits, name, at + split_at)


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
        unclear = "-1" if names == ["-1", "0", "1"] else None
        if names[:1] == ["-1"] and names != ["-1", "1"] and not is_literal:
            names.remove("-1")  # the usual mark of no label, except in a choice of -1 or +1
        doubt = _quantity(list(map(float, names)), sum(counts[word] for word in kept))
    else:
        spelling = {fold(word): word for word in sorted(kept, key=lambda w: (counts[w], w))}
        name_of = {word: spelling[fold(word)] for word in kept}  # the commoner spelling
        names = sorted(spelling.values())
        unclear = "NA" if all(re.fullmatch("[A-Z]{2}", name) for name in names) else None
        doubt = _tags(names)
    for word in counts:
        if _plain(word) == unclear and word.casefold() not in named and not is_literal:
            problem = f"{word!r} could be a class or a missing label"
            remedy = f"pass --unlabelled none if it is a class, or else --unlabelled={unclear}"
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
    word = word.replace(",", ".").replace("−", "-").removeprefix("+")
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


def _split_columns(table: "Table", column: Column | None, taken: set[int]) -> list[int]:
    """The column that names each node's part, or else the masks of the parts."""
    if column not in (None, "none"):
        return [table.find(column)]
    free = [j for j in range(table.width) if j not in taken]
    is_text = [dtype.kind == "O" for dtype in table.frame.dtypes]
    named = [j for j in free if simplify(table.name(j)) == "split"]
    for j in named or (j for j in free if is_text[j]):
        parts = {_PART_OF_WORD.get(word.casefold()) for word in table.words(j)[1]}
        if named or parts >= {0, 2} or parts - {-1} == {0, 1}:
            return [j]
    masks = [j for j in free if _mask_part(table.name(j)) >= 0]
    # In a bag of words, "train" and "test" are only words, but then they are far apart.
    if masks and masks[-1] - masks[0] >= len(masks):
        masks = [j for j in masks if simplify(table.name(j)) not in _PART_OF_WORD]
    return masks if masks[1:] and any(_mask_part(table.name(j)) == 0 for j in masks) else []


def _mask_part(name: str) -> int:
    return _PART_OF_WORD.get(re.sub("^is|mask$", "", simplify(name)), -1)


def _read_split(table: "Table", columns: list[int], labels: Indices) -> Split:
    """The split in one column of words, or in several columns of 0/1."""
    part = np.full(len(labels), -1)
    for j in columns if columns[1:] else ():
        values = np.nan_to_num(table.finite(j))
        for row in np.flatnonzero((values != 0) & ((values != 1) | (part[: len(table)] >= 0)))[:1]:
            problem = f"{table.listing(columns)} must be 0 or 1, and 1 in one of them at most"
            raise table.error(row, problem)
        part[np.flatnonzero(values)] = _mask_part(table.name(j))
    for row, word in enumerate(() if columns[1:] else table.text(columns[0])):
        if word.casefold() not in _PART_OF_WORD:
            problem = f"{quoted(word)} in {table.name(columns[0])} is not train, val or test"
            raise table.error(row, f"{problem}; correct it, or pass --split none")
        part[row] = _PART_OF_WORD[word.casefold()]
    train, val, test = (np.flatnonzero((part == k) & (labels >= 0)) for k in range(3))
    if not train.size:
        raise InputError(f"{table.source}: no labelled node is marked train; mark some")
    return with_validation(Split(train, val, test), labels)
