"""A trained model with all that it takes to apply it to a graph."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from minignn.arrays import Dense, Params
from minignn.datasets import Dataset, load
from minignn.datasets.columns import Column
from minignn.datasets.recipe import Recipe
from minignn.errors import InputError
from minignn.graph import is_symmetric
from minignn.models import Model
from minignn.training.apply import node_outputs
from minignn.training.outputs import as_text, write_csv


@dataclass(frozen=True, eq=False)
class Predictor:
    """The model, its parameters, and what its inputs and outputs mean."""

    model: Model
    params: Params = field(repr=False)
    class_names: list[str]
    is_multilabel: bool
    n_features: int
    recipe: Recipe = field(repr=False)

    @classmethod
    def of(cls, model: Model, params: Params, data: Dataset) -> "Predictor":
        """From a model and the parameters that it learned on `data`."""
        directed = data.recipe.directed or not is_symmetric(data.adjacency)
        recipe = replace(data.recipe, directed=directed)
        return cls(model, params, [*data.class_names], data.is_multilabel, data.n_features, recipe)

    def read(
        self, source: Any, *, nodes: str | Path | None = None, weights: Column | None = None
    ) -> Dataset:
        """Load a graph with the columns, scaling and directions that the model was trained on."""
        return load(source, nodes=nodes, weights=weights, like=self.recipe)

    def probabilities(self, data: Dataset) -> Dense:
        """(n, classes). A row sums to 1, unless a node can have several labels."""
        from scipy.special import expit, softmax

        logits = self._outputs(data, None)
        return np.asarray(expit(logits) if self.is_multilabel else softmax(logits, axis=1))

    def embeddings(self, data: Dataset, layer: int) -> Dense:
        """(n, width): the output of a layer. A negative `layer` counts back from the last."""
        return self._outputs(data, layer)

    def write_predictions(self, path: str | Path, data: Dataset) -> None:
        """CSV of id, class and a probability for each class. Several labels are joined by "|"."""
        p, names = self.probabilities(data), np.array(self.class_names, object)
        classes = (
            ["|".join(names[row > 0.5]) for row in p]
            if self.is_multilabel
            else names[p.argmax(axis=1)]
        )
        rows = zip(data.node_ids, classes, p, strict=True)
        cells = ([as_text(node), as_text(name), *map(str, row)] for node, name, row in rows)
        write_csv(path, ["id", "class", *(f"p_{name}" for name in names)], cells)

    def write_embeddings(self, path: str | Path, data: Dataset, layer: int) -> None:
        """CSV of id and a column for each of the layer's outputs."""
        H = self.embeddings(data, layer)
        cells = (
            [as_text(node), *map(str, row)] for node, row in zip(data.node_ids, H, strict=True)
        )
        write_csv(path, ["id", *(f"h{i + 1}" for i in range(H.shape[1]))], cells)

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
