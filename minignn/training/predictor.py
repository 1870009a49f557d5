"""A trained model with all that it takes to apply it to a graph."""

import csv
import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from minignn.arrays import Dense, Indices, Params
from minignn.datasets import Dataset, Split, load
from minignn.datasets.recipe import Column, Recipe
from minignn.datasets.splits import PARTS
from minignn.errors import InputError, require_suffix
from minignn.graph import is_symmetric
from minignn.models import Model
from minignn.training.apply import node_outputs
from minignn.training.outputs import Kind, as_text, replacing
from minignn.training.ranges import moments, require_usual_ranges


def _table_of(contents: str, header: str) -> Kind:
    """A table is known by its header, so one to which somebody has added a column is kept."""

    def has_header(path: Path) -> bool:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return bool(re.match(header + "\n", file.read(1_000_000)))

    return Kind(has_header, f"is not a table of minignn's {contents}")


# A class's name is in quotes if it holds a comma, a quote or a line break.
PREDICTIONS = _table_of(
    "predictions", r'id,class(,p_[^,\n]*|,"p_([^"]|"")*"){2,}(,known_label)?(,split)?'
)
EMBEDDINGS = _table_of("embeddings", r"id,h1(,h\d+)*")


class TrainingSplit(NamedTuple):
    """What each node was used for. It holds no ids or labels, since a saved model gets shared."""

    graph: str  # a hash by which to know the graph again
    parts: Indices  # for each node, in the order of the ids: its place in PARTS, or -1

    @classmethod
    def of(cls, data: Dataset, split: Split) -> "TrainingSplit":
        parts = np.full(data.n_nodes, -1, np.int8)
        for k, part in enumerate(PARTS):
            parts[getattr(split, part)] = k
        graph, order = _hash_and_order(data)
        return cls(graph, parts[order])

    def column(self, data: Dataset) -> list[str] | None:
        """Each node's part, or None if this is another graph, where the ids mean other nodes."""
        if data.n_nodes != len(self.parts):
            return None
        graph, order = _hash_and_order(data)
        names = [*PARTS, ""]
        return [names[k] for k in self.parts[np.argsort(order)]] if graph == self.graph else None


def _hash_and_order(data: Dataset) -> tuple[str, Indices]:
    """A hash of the ids and their degrees, whatever order the files list them in."""
    order = np.array(sorted(range(data.n_nodes), key=data.node_ids.__getitem__))
    ids = "\n".join(sorted(data.node_ids)).encode(errors="backslashreplace")
    degrees = np.diff(data.adjacency.indptr)[order].astype("<i8")
    return hashlib.sha256(ids + degrees.tobytes()).hexdigest()[:16], order


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model, its parameters, and what its inputs and outputs mean. `of` makes one."""

    model: Model
    params: Params = field(repr=False)
    class_names: list[str]
    is_multilabel: bool
    n_features: int
    recipe: Recipe = field(repr=False)
    split: TrainingSplit | None = field(default=None, repr=False)
    moments: Dense | None = field(default=None, repr=False)  # of the features in training

    @classmethod
    def of(
        cls, model: Model, params: Params, data: Dataset, split: int | None = None
    ) -> "Predictor":
        """From a model and the parameters that it learned on `data`.

        If the data set has several splits, `split` says which one `write_predictions` is to show.
        """
        split = 0 if len(data.splits) == 1 else split
        used = None if split is None else TrainingSplit.of(data, data.splits[split])
        directed = data.recipe.directed or not is_symmetric(data.adjacency)
        recipe = replace(data.recipe, directed=directed)
        meaning = [*data.class_names], data.is_multilabel, data.n_features
        return cls(model, params, *meaning, recipe, used, moments(data))

    def read(
        self,
        source: Any,
        *,
        nodes: Any = None,
        ends: tuple[Column, Column] | None = None,
        weights: Column | None = None,
        decimal: str | None = None,
        force: bool = False,
    ) -> Dataset:
        """Load a graph with the columns, scaling and directions that the model was trained on.

        The arguments are those of `datasets.load`. A column that lies grossly outside what training
        saw is refused, unless `force` is true.
        """
        data = load(
            source, nodes=nodes, ends=ends, weights=weights, decimal=decimal, like=self.recipe
        )
        self._require_same_meaning(data)
        if not force:
            require_usual_ranges(data, self.moments)
        return data

    def probabilities(self, data: Dataset) -> Dense:
        """(n, classes), for the nodes of `data`. A row sums to 1 unless the labels are several."""
        from scipy.special import expit, softmax

        logits = self._outputs(data, None)
        return np.asarray(expit(logits) if self.is_multilabel else softmax(logits, axis=1))

    def embeddings(self, data: Dataset, layer: int) -> Dense:
        """(n, width): the output of a layer. A negative `layer` counts back from the last."""
        return self._outputs(data, layer)

    def write_predictions(
        self, path: str | Path, data: Dataset, *, overwrite: bool = False
    ) -> None:
        """CSV of id, class, each class's probability, and the known label and split, if any.

        It replaces only a table of predictions, unless `overwrite` is true.
        """
        require_suffix(path, ".csv")
        p = self.probabilities(data)
        predicted = p > 0.5 if self.is_multilabel else p.argmax(axis=1)
        columns: dict[str, Iterable[str]] = {
            "id": map(as_text, data.node_ids),
            "class": _named(predicted, self.class_names),
            **{f"p_{name}": map(str, p[:, k]) for k, name in enumerate(self.class_names)},
        }
        if data.labelled.any():
            columns["known_label"] = _named(data.labels, data.class_names)
        if parts := self.split and self.split.column(data):
            columns["split"] = parts
        rows = zip(*columns.values(), strict=True)
        _write_csv(path, list(columns), rows, PREDICTIONS, overwrite)

    def write_embeddings(
        self, path: str | Path, data: Dataset, layer: int, *, overwrite: bool = False
    ) -> None:
        """CSV of id and a column for each of the layer's outputs.

        It replaces only a table of embeddings, unless `overwrite` is true.
        """
        require_suffix(path, ".csv")
        H = self.embeddings(data, layer)
        cells = (
            [as_text(node), *map(str, row)] for node, row in zip(data.node_ids, H, strict=True)
        )
        header = ["id", *(f"h{i + 1}" for i in range(H.shape[1]))]
        _write_csv(path, header, cells, EMBEDDINGS, overwrite)

    def _outputs(self, data: Dataset, layer: int | None) -> Dense:
        self._require_same_meaning(data)
        with np.errstate(all="ignore"):
            outputs = node_outputs(self.model, self.params, data, layer)
        if not np.isfinite(outputs).all():
            raise InputError(f"the model overflows on {data.name}; check the size of its features")
        return outputs

    def _require_same_meaning(self, data: Dataset) -> None:
        """Features of the right width can still be other columns, or be scaled another way."""
        mine, theirs = self.recipe, replace(data.recipe, weights=self.recipe.weights)
        if not mine.columns and not mine.nodes:
            theirs = replace(theirs, directed=mine.directed)
        if theirs != mine or not mine.directed and not is_symmetric(data.adjacency):
            trained_on = "no features, on another graph" if mine.nodes else "data read another way"
            raise InputError(
                f"the model does not fit {data.name}, since it was trained with {trained_on}; "
                "give it the same kind of files, in Python through Predictor.read"
            )
        if data.n_features != self.n_features:
            raise InputError(
                f"{data.name} has {data.n_features:,} features and the model takes "
                f"{self.n_features:,}; give it the features that it was trained on"
            )


def _write_csv(
    path: str | Path, header: list[str], rows: Iterable[Sequence[str]], kind: Kind, overwrite: bool
) -> None:
    with (
        replacing(path, kind, overwrite) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        csv.writer(file, lineterminator="\n").writerows(chain([header], rows))


def _named(labels: Dense, class_names: Sequence[str]) -> Iterable[str]:
    """Each node's class, or "" for -1. Several labels are joined by "|"."""
    if labels.ndim == 2:
        return (as_text("|".join(compress(class_names, row == 1))) for row in labels)
    names = [*map(as_text, class_names), ""]
    return (names[label] for label in labels)
