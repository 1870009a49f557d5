"""How a graph's files became arrays. A saved model keeps this, to read new files the same way."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Recipe:
    """With neither `columns` nor `nodes`, the features were given ready-made."""

    directed: bool = False
    weights: str | None = None  # the column of edge weights, or "none"

    # Features from a table: first the columns of 0/1 that are row-normalised, then the others.
    columns: list[str] = field(default_factory=list)
    mean: list[float] = field(default_factory=list)  # of each of the others
    scale: list[float] = field(default_factory=list)
    width: int | None = None  # of a table with no header, whose columns are known by position

    # Then a feature for each node: the i-th is 1 for nodes[i], which suits that graph alone.
    nodes: list[str] = field(default_factory=list)
    graph: str | None = None  # a hash of its edges
    ready_made: bool = False  # whether ready-made features stand before them
