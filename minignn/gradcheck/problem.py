"""A function under test, seen as a map from one long vector x to one long vector y."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from minignn.arrays import Backward, Dense
from minignn.entries import with_entries
from minignn.errors import InputError
from minignn.gradcheck.conventions import (
    call_backward,
    gradients_by_name,
    is_dense,
    names_in,
    require_real,
)
from minignn.gradcheck.tracing.values import (
    GENERATORS,
    as_dense,
    copy_of,
    is_array,
    is_pair,
    is_real,
    leaves,
    map_leaves,
    with_leaves,
)


@dataclass(frozen=True, eq=False)
class Problem:
    """`output, backward = fn(inputs | constants)`, where `backward` has the inputs' gradients.

    x holds the entries of the `checked` arrays; of a sparse one, the stored entries.
    """

    fn: Callable[[dict[str, Any]], tuple[Any, Backward]]
    inputs: dict[str, Any]  # each is an array, or a dict or list of them
    constants: dict[str, Any]
    checked: tuple[str, ...] = ()
    needed: frozenset[str] = frozenset()  # the arrays whose gradient may not be None

    @cached_property
    def arrays(self) -> dict[str, Any]:
        """Every array in the inputs, by name."""
        values = (leaf for _, leaf in leaves(self.inputs))
        return dict(zip(names_in(self.inputs), values, strict=True))

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where each checked array lies in x."""
        ends = np.cumsum([0, *(_entries(self.arrays[name]).size for name in self.checked)])
        return {name: slice(ends[i], ends[i + 1]) for i, name in enumerate(self.checked)}

    @cached_property
    def x(self) -> Dense:
        return _joined(_entries(self.arrays[name]) for name in self.checked)

    @cached_property
    def magnitudes(self) -> Dense:
        """|x|, where an entry of zero takes the usual size of its array."""
        result = np.where(np.isfinite(self.x), np.abs(self.x), 0)
        for span in self.spans.values():
            part, zero = result[span], result[span] == 0
            if zero.any():
                part[zero] = 1 if zero.all() else np.median(part[~zero])
        return result

    @cached_property
    def output(self) -> Any:
        """The output at x, as the function returned it."""
        output, _ = self.call()
        for _, leaf in leaves(output):
            A = leaf if is_array(leaf) else np.asarray(leaf)
            require_real(A, "the output", type(leaf).__name__)
        return output

    @cached_property
    def masked(self) -> Dense:
        """The outputs that are -inf, as masked scores are. They have no slope, and count as 0."""
        return np.isneginf(flat(self.output))

    def call(self, x: Dense | None = None) -> tuple[Any, Backward]:
        """Call the function at x. Its generators are copies, so every call draws the same."""
        constants = map_leaves(
            lambda v: copy_of(v) if isinstance(v, GENERATORS) else v, self.constants
        )
        inputs = self.inputs if x is None else self._inputs_with(self._arrays_at(x))
        return self.call_on(inputs | constants)

    def call_on(self, arguments: dict[str, Any]) -> tuple[Any, Backward]:
        result = self.fn(arguments)
        if not is_pair(result):
            raise InputError("the function must return two things: its output, and its backward")
        return result

    def y(self, x: Dense | None = None) -> Dense:
        y = flat(self.output if x is None else self.call(x)[0])
        y[self.masked] = 0
        return y

    def as_upstream(self, u: Dense) -> Any:
        """A vector as long as y, in the form of the output."""
        shapes = [np.shape(leaf) for _, leaf in leaves(self.output)]
        ends = np.cumsum([np.prod(shape, dtype=int) for shape in shapes])
        parts = zip(np.split(np.where(self.masked, 0, u), ends[:-1]), shapes, strict=True)
        return with_leaves(self.output, (part.reshape(shape)[()] for part, shape in parts))

    def named(self, returned: Any) -> dict[str, Any]:
        """What a call of `backward` returned, by the name of the array that it is for."""
        return gradients_by_name(self.inputs, returned)

    def returned(self, u: Dense) -> dict[str, Any]:
        return self.named(call_backward(self.call()[1], self.as_upstream(u)))

    def gradients(self, upstreams: Iterable[Dense]) -> Dense:
        """The claimed gradient of x for each upstream gradient: (upstreams, entries)."""
        return np.array(list(self.each_gradient(upstreams)))

    def each_gradient(self, upstreams: Iterable[Dense]) -> Iterator[Dense]:
        _, backward = self.call()
        for u in upstreams:
            yield self.as_vector(self.named(call_backward(backward, self.as_upstream(u))))

    def as_vector(self, gradients: dict[str, Any]) -> Dense:
        """The gradients of the checked arrays, laid out as x is."""
        return _joined(self.entries_of(gradients[name], name) for name in self.checked)

    def entries_of(self, G: Any, name: str) -> Dense:
        """A gradient of the array `name`, laid out as that array's entries are."""
        A = self.arrays[name]
        G = as_dense(G)
        return G[A.tocoo().coords] if sp.issparse(A) and G.shape == A.shape else G

    def dense_arrays_in(self, arguments: Iterable[str]) -> list[str]:
        """The names of the dense floating-point arrays that these arguments hold."""
        chosen, found = set(arguments), zip(self.arrays, leaves(self.inputs), strict=True)
        return [name for name, (path, A) in found if path[0] in chosen and is_dense(A)]

    def copy(self) -> "Problem":
        """The same problem, with arguments that the function may spoil."""
        return replace(self, inputs=copy_of(self.inputs), constants=copy_of(self.constants))

    def only(self, *names: str) -> "Problem":
        return replace(self, checked=names)

    def at(self, x: Dense) -> "Problem":
        return self.with_values(self._arrays_at(x))

    def nudged(self) -> "Problem":
        """The function a little way off, with every entry of x changed."""
        direction = np.random.default_rng(0).standard_normal(self.x.size)
        return self.at(self.x + 1e-4 * self.magnitudes * direction)

    def with_values(self, changes: Mapping[str, Any]) -> "Problem":
        """The same function with some arrays or constants replaced."""
        constants = {name: changes.get(name, value) for name, value in self.constants.items()}
        return replace(self, inputs=self._inputs_with(changes), constants=constants)

    def operands(self) -> dict[str, Any]:
        """Every input and constant that is an array or a sparse matrix, by name."""
        return {name: A for name, A in (self.constants | self.arrays).items() if is_array(A)}

    def index_of(self, name: str, entry: int) -> tuple[int, ...]:
        """The index of an array's `entry`-th entry, as its owner would write it."""
        A = self.arrays[name]
        if sp.issparse(A):
            return tuple(int(axis[entry]) for axis in A.tocoo().coords)
        return tuple(map(int, np.unravel_index(entry, np.shape(A))))

    def entry_name(self, name: str, entry: int) -> str:
        return f"{name}{list(self.index_of(name, entry)) or ''}"

    def _arrays_at(self, x: Dense) -> dict[str, Any]:
        def like(A: Any, entries: Dense) -> Any:
            return with_entries(A, entries) if sp.issparse(A) else entries.reshape(np.shape(A))

        return {name: like(self.arrays[name], x[span]) for name, span in self.spans.items()}

    def _inputs_with(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        return with_leaves(self.inputs, (changes.get(name, A) for name, A in self.arrays.items()))


def flat(value: Any) -> Dense:
    """All the numbers in an array, or in a tuple or dict of arrays, as one new vector."""
    return _joined(leaf.toarray() if sp.issparse(leaf) else leaf for _, leaf in leaves(value))


def in_float64(value: Any) -> Any:
    """A copy of a constant, with its floating-point arrays in float64."""
    return map_leaves(
        lambda A: A.astype(np.float64) if is_array(A) and is_real(A) else copy_of(A), value
    )


def _entries(A: Any) -> Dense:
    return A.data if sp.issparse(A) else np.asarray(A)


def _joined(parts: Iterable[Any]) -> Dense:
    return np.concatenate([np.zeros(0), *map(np.ravel, parts)])
