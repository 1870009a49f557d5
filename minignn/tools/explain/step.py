"""One step of a pass."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from types import CodeType
from typing import Any, Literal

import numpy as np

from minignn.arrays import Dense
from minignn.errors import InputError, unknown
from minignn.gradcheck import Report, Stretch, names_in
from minignn.gradcheck.tracing.values import is_array, leaves
from minignn.tools.explain.equations import Equation

Arrays = dict[str, Dense]
Jacobian = dict[str, Arrays]  # {output: {input: derivatives, of shape output.shape + input.shape}}


@dataclass(eq=False, repr=False, kw_only=True)
class Step:
    """A call of an op, a layer of such calls, a line of code between them, or Adam's update."""

    kind: Literal["call", "layer", "line", "update"]
    direction: Literal["forward", "backward", "update"]
    function: str
    code: CodeType
    number: int = 0  # as the page and the text count
    equations: list[Equation] = field(default_factory=list)
    caption: str = ""

    inputs: Arrays = field(default_factory=dict)
    working: Arrays = field(default_factory=dict)  # what it makes along the way, such as a mask
    kept: Arrays = field(default_factory=dict)  # what a backward step has from its forward step
    outputs: Arrays = field(default_factory=dict)
    settings: dict[str, float] = field(default_factory=dict)  # numbers such as alpha
    aliases: dict[int, str] = field(default_factory=dict)  # the caller's names for arrays, by id

    lines: list[int] = field(default_factory=list)  # the lines of `code` that do the work
    site: tuple[int, str] = (0, "")  # the number and the text of the line that made the call
    parent: "Step | None" = None
    parts: list["Step"] = field(default_factory=list)  # the steps inside this one
    partner: "Step | None" = None  # the same call or layer, in the other direction

    report: Report | None = None  # a backward call's gradient check
    measured: Arrays = field(default_factory=dict)  # its gradients, by finite differences
    stretch: Stretch | None = None  # of a wrong backward call: where it goes wrong
    recorded: Any = None  # a call, as the checker recorded it
    find_jacobian: Callable[[], Jacobian] = dict

    @property
    def ok(self) -> bool | None:
        """Whether finite differences confirm a backward call. None for any other step."""
        return None if self.report is None else self.report.ok

    @property
    def is_wrong(self) -> bool:
        """Whether they refute it. A step that could not be checked is neither ok nor wrong."""
        return self.report is not None and self.report.wrong

    @property
    def disputed(self) -> Arrays:
        """What finite differences give instead, for each gradient that is wrong."""
        names = [k for k in (self.arrays if self.is_wrong else self.inputs) if k in self.measured]
        pairs = {name: (self.arrays[name], self.measured[name]) for name in names}
        return {k: G for k, (A, G) in pairs.items() if A.shape != G.shape or differ(A, G).any()}

    @property
    def first_misled(self) -> "Step | None":
        """The part that is handed the wrong gradient at the end of its stretch."""
        call = self.stretch and self.stretch.handed_to
        return next((s for s in self.in_finishing_order() if call and s.recorded is call), None)

    @property
    def given(self) -> Arrays:
        """All its arrays but the outputs."""
        return self.inputs | self.kept | self.working

    @property
    def arrays(self) -> Arrays:
        return self.given | self.outputs

    @property
    def forward(self) -> "Step":
        """The forward step of a backward one. Any other step gives itself."""
        return self.partner if self.partner and self.direction == "backward" else self

    @property
    def ancestors(self) -> list["Step"]:
        """The steps that hold this one, from the outermost in."""
        return [*self.parent.ancestors, self.parent] if self.parent else []

    @property
    def caller(self) -> "Step":
        """The innermost call that holds this step."""
        return next(outer for outer in reversed(self.ancestors) if outer.kind == "call")

    @cached_property
    def jacobian(self) -> Jacobian:
        return self.find_jacobian()

    @property
    def names(self) -> dict[int, str]:
        """One name for each array in this step or inside it, by id. The outermost name wins."""
        arrays = [*self.arrays.items(), *self.inputs.items(), *self.forward.arrays.items()]
        names = {id(A): name for name, A in reversed(arrays)}
        for part in dict.fromkeys([*self.forward.parts, *self.parts]):
            updated = part.inputs.keys() & part.outputs.keys()  # as by `dH0 += dH`
            for key, name in part.names.items():
                name = part.aliases.get(key, name) if "[" not in part.aliases.get(key, "") else name
                while name in names.values() and name not in updated and part.kind != "layer":
                    name += "′"
                names.setdefault(key, name)
        return names

    def alias(self, name: str, A: Dense) -> str | None:
        """Another name for one of its arrays, such as W1 for W."""
        alias = (self.forward.aliases | self.aliases).get(id(A), name)
        return (
            None if "[" in alias or alias.replace("_", "") in (name.replace("_", ""), "") else alias
        )

    def weights(self, output: str, *entry: int) -> Arrays:
        """Where an entry of an output came from: its derivative by each entry of each input."""
        if output not in self.outputs:
            raise unknown("output", output, self.outputs)
        if output not in self.jacobian:
            raise InputError(f"{self.function} has no weights of its own; ask one of its parts")
        return {name: J[entry] for name, J in self.jacobian[output].items()}

    def in_reading_order(self) -> Iterator["Step"]:
        """A forward step comes before its parts, and so a backward step comes after them."""
        if self.direction == "forward":
            yield self
        for part in self.parts:
            yield from part.in_reading_order()
        if self.direction != "forward":
            yield self

    def in_finishing_order(self) -> Iterator["Step"]:
        for part in self.parts:
            yield from part.in_finishing_order()
        yield self

    def __repr__(self) -> str:
        arrays = f"{', '.join(self.inputs)} -> {', '.join(self.outputs)}"
        return f"<step {self.number}, {self.direction} {self.function}: {arrays}>"


def differ(claimed: Dense, measured: Dense) -> Dense:
    """The entries to mark in a wrong gradient. One that was not measured, at a kink, is not."""
    if claimed.shape != measured.shape:
        return np.zeros(0, bool)
    noise = 1e-7 * np.nanmax(np.abs(measured), initial=0.1)
    return ~np.isclose(claimed, measured, rtol=1e-4, atol=noise) & ~np.isnan(measured)


def is_value(leaf: Any) -> bool:
    """Whether it is an array, or a lone number such as a loss."""
    return is_array(leaf) or isinstance(leaf, float | np.floating)


def as_array(value: Any) -> Dense:
    """A dense array, and the very same object if it is one already."""
    return value.toarray() if hasattr(value, "toarray") else np.asarray(value)


def flatten(values: dict[str, Any]) -> dict[str, Any]:
    """Unpack dicts and tuples, under the checker's names for their items, such as W1 and Hs[0]."""
    return dict(zip(names_in(values), (leaf for _, leaf in leaves(values)), strict=True))


def values_in(value: Any) -> list[Dense]:
    """All the arrays and numbers in a result."""
    return [as_array(leaf) for _, leaf in leaves(value) if is_value(leaf)]
