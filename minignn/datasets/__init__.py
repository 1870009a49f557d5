"""Graphs to train on: bundled, downloaded, generated, or read from your own files."""

from minignn.datasets import generators
from minignn.datasets.catalogue import DATASETS, load
from minignn.datasets.dataset import Dataset, row_normalise
from minignn.datasets.in_memory import from_arrays
from minignn.datasets.splits import Split, per_class_split, stratified_split

__all__ = [
    "DATASETS",
    "Dataset",
    "Split",
    "generators",
    "from_arrays",
    "load",
    "per_class_split",
    "row_normalise",
    "stratified_split",
]
