"""From the columns of a node table to classes and a split."""

import re
from collections import Counter

import numpy as np

from minignn.arrays import Indices
from minignn.datasets.columns import MISSING, Column, Table, is_number, simplify
from minignn.datasets.splits import PARTS, Split, with_validation
from minignn.errors import InputError

_PART_OF_WORD = {
    **dict.fromkeys(["train", "training"], 0),
    **dict.fromkeys(["val", "valid", "validation", "validate", "dev"], 1),
    **dict.fromkeys(["test", "testing"], 2),
    **dict.fromkeys([*MISSING, "none", "unlabelled", "unlabeled"], -1),
}


def read_labels(table: Table, j: int) -> tuple[Indices, list[str]]:
    """Each row's class number, -1 if it has none, and the names of the classes in order."""
    words = table.cells[:, j].tolist()
    counts = Counter(word for word in words if word.casefold() not in MISSING)
    if all(is_number(word) or word == "None" for word in counts):
        name_of = {word: _plain_number(word) for word in counts if word != "None"}
        names = sorted(set(name_of.values()), key=lambda name: (float(name), name))
        unclear = "-1" if names == ["-1", "0", "1"] else None
        if names[:2] == ["-1", "0"]:
            names.remove("-1")  # the usual mark of no label, except in a choice of -1 or 1
    else:
        # Spam and spam are one class, under the commoner spelling. A and a may well be two.
        key = {word: word.casefold() if len(word) > 2 else word for word in counts}
        spelling = {key[word]: word for word in sorted(counts, key=lambda w: (counts[w], w))}
        name_of = {word: spelling[key[word]] for word in counts}
        names = sorted(spelling.values())
        unclear = "NA" if all(re.fullmatch("[A-Z]{2}", name) for name in names) else None
    for row, word in enumerate(words if unclear else ()):
        if name_of.get(word, word) == unclear:
            problem = f"{word!r} could be a class or a missing label"
            raise table.error(row, f"{problem}; rename the class, or empty those cells")
    if len(names) > max(counts.total() / 2, 20):
        raise InputError(
            f"{table.source}: {table.name(j)} has {len(names):,} values for {counts.total():,} "
            "nodes, so it does not hold classes; choose another column"
        )
    number = {name: i for i, name in enumerate(names)}
    return np.array([number.get(name_of.get(word, ""), -1) for word in words], int), names


def _plain_number(word: str) -> str:
    """1.0 as 1, since one missing label makes pandas write all the others so."""
    word = word.replace(",", ".").removeprefix("+")
    return str(int(float(word))) if re.search("[.eE]", word) and float(word).is_integer() else word


def split_columns(table: Table, column: Column | None, taken: set[int]) -> list[int]:
    """The column that names each node's part, or else the masks of the parts."""
    if column not in (None, "none"):
        return [table.find(column)]
    free = [j for j in range(table.width) if j not in taken]
    named = [j for j in free if simplify(table.name(j)) == "split"]
    worded = [
        j
        for j in free
        if table.cells[0, j].casefold() in _PART_OF_WORD
        and {_PART_OF_WORD.get(word.casefold()) for word in table.cells[:, j].tolist()} - {-1}
        in ({0, 1}, {0, 2}, {0, 1, 2}, {0, 1, 2, None}, {0, 2, None})
    ]
    masks = [j for j in free if _mask_part(table.name(j)) >= 0]
    # In a bag of words, "train" and "test" are only words, but then they are far apart.
    if masks and masks[-1] - masks[0] >= len(masks):
        masks = [j for j in masks if simplify(table.name(j)) not in _PART_OF_WORD]
    has_masks = len(masks) > 1 and any(_mask_part(table.name(j)) == 0 for j in masks)
    return (named or worded)[:1] or (masks if has_masks else [])


def _mask_part(name: str) -> int:
    return _PART_OF_WORD.get(re.sub("^is|mask$", "", simplify(name)), -1)


def read_split(table: Table, columns: list[int], labels: Indices) -> Split:
    """The split in one column of words, or in several columns of 0/1."""
    part = np.full(len(labels), -1)
    for j in columns if len(columns) > 1 else ():
        values = np.nan_to_num(table.numbers(j, required=True))  # type: ignore[arg-type]
        if (wrong := (values != 0) & ((values != 1) | (part >= 0))).any():
            problem = f"{table.listing(columns)} must be 0 or 1, and 1 in one of them at most"
            raise table.error(int(wrong.argmax()), problem)
        part[values == 1] = _mask_part(table.name(j))
    for row, word in enumerate(table.cells[:, columns[0]].tolist() if len(columns) == 1 else ()):
        if word.casefold() not in _PART_OF_WORD:
            problem = f"{word!r} in {table.name(columns[0])} is not {', '.join(PARTS)} or empty"
            raise table.error(row, f"{problem}; correct it, or pass --split none")
        part[row] = _PART_OF_WORD[word.casefold()]
    train, val, test = (np.flatnonzero((part == k) & (labels >= 0)) for k in range(3))
    if not train.size:
        raise InputError(f"{table.source}: no labelled node is marked train; mark some")
    return with_validation(Split(train, val, test), labels)
