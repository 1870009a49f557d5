"""Trade time for memory: forget a forward pass, and run it again on the way back."""

from collections.abc import Callable
from copy import deepcopy
from functools import wraps
from typing import Any

import numpy as np

from minignn.arrays import Backward, Dense
from minignn.engine.fingerprints import checksums
from minignn.errors import InputError

Op = Callable[..., tuple[Dense, Backward]]


def checkpoint(fn: Op) -> Op:
    """`fn` again, keeping only its inputs for the backward pass (Chen et al. 2016).

    A generator among its arguments is kept as it stood, so that dropout draws the same masks.
    `fn` runs twice, so one that updates an array or a float, such as a running mean, is refused.
    """

    @wraps(fn)
    def checkpointed(*arrays: Any, **constants: Any) -> tuple[Dense, Backward]:
        """Run the function, and keep only its inputs."""
        inputs = _with_copied_generators(arrays, constants)
        output, _ = fn(*arrays, **constants)  # with its `backward` goes all that the pass kept
        expected = checksums(output)  # a number or two, to compare the second run with

        def backward(*doutput: Dense) -> Any:
            """Run the function again, and then its backward pass."""
            arrays, constants = _with_copied_generators(*inputs)  # so `backward` can be repeated
            before = checksums((fn, arrays, constants))
            again, fn_back = fn(*arrays, **constants)
            _require_no_updates(before, checksums((fn, arrays, constants)))
            if checksums(again) != expected:
                raise InputError(
                    "a checkpointed function gave another output when it was run again; "
                    "pass its generator as an argument, and do not change its inputs in place"
                )
            return fn_back(*doutput)

        return output, backward

    return checkpointed


def _require_no_updates(before: dict[Any, Any], after: dict[Any, Any]) -> None:
    if any(after.get(place, checksum) != checksum for place, checksum in before.items()):
        raise InputError(
            "a checkpointed function runs twice, so it must change nothing; "
            "update a running mean, or any other array, outside it"
        )


def _with_copied_generators(
    arrays: tuple[Any, ...], constants: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    def keep(value: Any) -> Any:
        is_generator = isinstance(value, np.random.Generator | np.random.RandomState)
        return deepcopy(value) if is_generator else value

    return tuple(map(keep, arrays)), {name: keep(value) for name, value in constants.items()}
