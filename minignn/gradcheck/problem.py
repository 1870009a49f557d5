"""A function under test, in float64 and with its randomness frozen."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from minignn.arrays import Backward, Dense, Sparse
from minignn.errors import InputError
from minignn.graph import with_entries


@dataclass(frozen=True)
class Problem:
    """`fn(*arrays, **constants)`. A sparse argument is held as its stored entries."""

    fn: Callable[..., tuple[Any, Backward]]
    arrays: list[Dense]
    patterns: list[Sparse | None]
    names: list[str]
    constants: dict[str, Any]

    @classmethod
    def of(
        cls,
        fn: Callable[..., tuple[Any, Backward]],
        arrays: Sequence[Any],
        constants: Mapping[str, Any],
        names: Sequence[str] | None,
        seed: int,
    ) -> "Problem":
        signature = inspect.signature(fn).parameters
        if names is None:
            named = [p.name for p in signature.values() if p.kind <= p.POSITIONAL_OR_KEYWORD]
            names = [named[i] if i < len(named) else f"input {i + 1}" for i in range(len(arrays))]
        constants = {name: _in_float64(value) for name, value in constants.items()}
        if "rng" in signature:
            constants.setdefault("rng", np.random.default_rng([seed, 1]))
        patterns = [sp.csr_array(A) if sp.issparse(A) else None for A in arrays]
        values = [A if S is None else S.data for A, S in zip(arrays, patterns, strict=True)]
        return cls(fn, [np.array(A, np.float64) for A in values], patterns, list(names), constants)

    def call(self) -> tuple[Any, Backward]:
        """Call the function on these very arrays and constants."""
        pairs = zip(self.arrays, self.patterns, strict=True)
        result = self.fn(
            *(A if S is None else with_entries(S, A) for A, S in pairs), **self.constants
        )
        if not (isinstance(result, tuple) and len(result) == 2 and callable(result[1])):
            raise InputError("the function must return two things: its output, and its backward")
        return result

    def frozen(self) -> "Problem":
        """The same problem with copies of its generators, so that each call draws the same."""
        generators = (np.random.Generator, np.random.RandomState)
        copies = {
            k: copy.deepcopy(v) for k, v in self.constants.items() if isinstance(v, generators)
        }
        return self.with_constants(**copies)

    def copy(self) -> "Problem":
        """The same problem, sharing nothing that the function could change."""
        return replace(
            self, arrays=copy.deepcopy(self.arrays), constants=copy.deepcopy(self.constants)
        )

    def output(self) -> Dense:
        return as_dense(self.frozen().call()[0])

    def gradients(self, upstream: Dense) -> list[Any]:
        """What `backward` returns, as a list with an item for each array."""
        return self.unpack(self.frozen().call()[1](upstream.copy()[()]))

    def unpack(self, returned: Any) -> list[Any]:
        grads = list(returned) if isinstance(returned, tuple | list) else [returned]
        for i, (G, S) in enumerate(zip(grads, self.patterns, strict=False)):
            if G is not None:
                G = as_dense(G)
                grads[i] = G[S.tocoo().coords] if S is not None and G.shape == S.shape else G
        return grads

    def with_array(self, i: int, value: Dense) -> "Problem":
        return replace(self, arrays=[*self.arrays[:i], value, *self.arrays[i + 1 :]])

    def with_constants(self, **changes: Any) -> "Problem":
        return replace(self, constants={**self.constants, **changes})

    def operands(self) -> dict[str, Any]:
        """Every argument and constant that is an array or a sparse matrix, by name."""
        constants = {k: v for k, v in self.constants.items() if _is_array(v)}
        return {**dict(zip(self.names, self.arrays, strict=True)), **constants}

    def with_operands(self, changes: Mapping[str, Any]) -> "Problem":
        arrays = [changes.get(name, A) for name, A in zip(self.names, self.arrays, strict=True)]
        constants = {name: changes.get(name, value) for name, value in self.constants.items()}
        return replace(self, arrays=arrays, constants=constants)

    def entry_name(self, i: int, flat: int) -> tuple[int, ...]:
        """The index of an array's `flat`-th entry, as its owner would write it."""
        S = self.patterns[i]
        if S is None:
            return tuple(map(int, np.unravel_index(flat, self.arrays[i].shape)))
        return tuple(int(axis[flat]) for axis in S.tocoo().coords)


def as_dense(value: Any) -> Dense:
    """A float64 copy."""
    return np.array(value.toarray() if sp.issparse(value) else value, dtype=np.float64)


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) or sp.issparse(value)


def _in_float64(value: Any) -> Any:
    return value.astype(np.float64) if _is_array(value) and value.dtype.kind == "f" else value
