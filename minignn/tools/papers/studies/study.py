"""A study is a table: its cells say what to train, and what to read from each run."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from minignn.datasets import Dataset, load
from minignn.experiments.records import Record
from minignn.experiments.sweeps import Measure
from minignn.models import Base

PLANETOID = ("planetoid-cora", "planetoid-citeseer", "planetoid-pubmed")
DEPTHS = (2, 4, 8, 16, 32, 64)
CLASSES = dict(zip(PLANETOID, (7, 6, 3), strict=True))  # for the line that marks chance


class Quantity(NamedTuple):
    """A number in a record, or None where it has none. `measure` puts it there."""

    name: str
    read: Callable[[Record], float | None]
    digits: int = 1
    measure: Measure | None = None
    limits: tuple[float, float] = (0, 100)  # the least and the most that it can be


TEST = Quantity("test accuracy (%)", lambda record: 100 * record["test_score"])
TRAIN = Quantity("training accuracy (%)", lambda record: 100 * record["train_score"])


class Cell(NamedTuple):
    """The mean of `quantity` over the runs of `model`. Cells with one `panel` form a table."""

    panel: str
    row: str
    column: Hashable
    model: Base
    quantity: Quantity = TEST
    published: str = ""  # † marks a figure that could not be confirmed against a source
    costly: bool = False  # trained only in the paper's full protocol


# One graph's measured means, by row and then by column. A cell with no runs is absent.
Means = dict[str, dict[Any, float]]


class Claim(NamedTuple):
    """A sentence, and the test that a graph's means of `quantity` must pass for it to be true.

    A test that looks up a cell with no runs raises LookupError, and the claim is left untested.
    """

    text: str
    holds: Callable[[Means], bool]
    quantity: str = TEST.name


@dataclass(frozen=True, kw_only=True)
class Study:
    """`cells(data)` lists the cells for the data set of that name."""

    title: str
    method: str  # printed under the title
    cells: Callable[[str], Iterable[Cell]]
    datasets: tuple[str, ...]  # the paper's
    load: Callable[[str], Dataset] = load
    laptop_datasets: tuple[str, ...] = ("planetoid-cora",)
    paper_runs: int = 100
    laptop_runs: int = 3
    minutes: float  # roughly, for the laptop defaults on two cores
    claim: Claim | None = None  # the figure's title, for the graphs on which it holds
    drawn: tuple[str, ...] = ()  # the rows that the figure draws, if not all of them
    split: str = ""  # how the paper's data sets are split; printed only if one of them is used
    x_axis: str = ""  # what the columns are, if the table is also drawn as curves
    classes: Mapping[str, int] = field(default_factory=CLASSES.copy)  # by data set, where known

    def proper_name(self, data: object) -> str:
        """ "Cora" for the study's own "planetoid-cora". Any other name stays as it is."""
        name = str(data)
        if name not in self.datasets:
            return name
        return "PPI" if name == "ppi" else name.split("-")[-1].capitalize()


def gain(row: dict[int, float], at_least: int = 16) -> float:
    """From 2 layers to the deepest that has been run, which must be `at_least`."""
    return row[max(*row, at_least)] - row[2]


def figures(text: str, keys: Iterable[Any]) -> dict[Any, str]:
    """A row of published figures by column. A dash stands where the paper has none."""
    return {key: value for key, value in zip(keys, text.split(), strict=True) if value != "-"}
