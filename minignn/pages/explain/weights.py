"""Where each entry of a result came from, and with what weight.

The weight of an input's entry is the derivative by it. An op's own backward pass gives these: hand
it a 1 at one entry of the output, and 0 at all the others.
"""

from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np

from minignn.arrays import Dense
from minignn.gradcheck.recording import Call
from minignn.gradcheck.values import map_leaves
from minignn.pages.explain.calls import named_gradients
from minignn.pages.explain.lines import Run
from minignn.pages.explain.step import Jacobian, Step, as_dense, flatten, is_value

NUDGE = 1e-6


def of_forward_call(step: Step, call: Call) -> Jacobian:
    jacobian: Jacobian = {output: {} for output in step.outputs}
    _, backward = call.again()
    for output, Z in step.outputs.items():
        for entry in np.ndindex(Z.shape):
            units = {name: np.zeros(other.shape) for name, other in step.outputs.items()}
            units[output][entry] = 1
            returned = backward(in_form_of(call.output, list(units.values())))
            for name, G in named_gradients(call, returned).items():
                if G is not None and name in step.inputs and np.shape(G) == step.inputs[name].shape:
                    J = jacobian[output].setdefault(name, np.zeros(Z.shape + np.shape(G)))
                    J[entry] = as_dense(G)
    return jacobian


def of_backward_call(step: Step, forward: Step) -> Jacobian:
    """The backward pass uses the forward pass's weights, read from the other end."""
    jacobian: Jacobian = {}
    for upstream, output in zip(step.inputs, forward.outputs, strict=False):
        axes = range(forward.outputs[output].ndim)
        for name, J in forward.jacobian[output].items():
            jacobian.setdefault(f"d{name}", {})[upstream] = np.moveaxis(
                J, axes, range(-len(axes), 0)
            )
    return jacobian


def of_line(step: Step, run: Run) -> Jacobian:
    """A line of code has no backward pass, so nudge each input and work the line out again."""
    if run.calls:
        return {}

    def results(changes: dict[str, Any]) -> list[Dense]:
        leaves = flatten({"": run.evaluate(changes)}).values()
        return [as_dense(leaf) for leaf in leaves if is_value(leaf)]

    def nudged(name: str, change: Dense) -> list[Dense]:
        variable, A = name.partition("[")[0], step.inputs[name]
        value = map_leaves(lambda leaf: A + change if leaf is A else leaf, run.scope[variable])
        return results({variable: value})

    # A line that draws random numbers from elsewhere gives another result now, and gets no weights.
    try:
        again = results({})
    except Exception:  # and some lines cannot run outside their function at all
        return {}
    places = {k: i for k, Z in step.outputs.items() for i, A in enumerate(again) if _equal(Z, A)}
    jacobian: Jacobian = {output: {} for output in places}
    for name, A in step.inputs.items():
        for entry in np.ndindex(A.shape) if A is run.read[name] and A.dtype.kind == "f" else ():
            change = np.zeros(A.shape)
            change[entry] = NUDGE * max(abs(A[entry]), 1)
            above, below = nudged(name, change), nudged(name, -change)
            for output, i in places.items():
                J = jacobian[output].setdefault(name, np.zeros(again[i].shape + A.shape))
                J[(..., *entry)] = np.round((above[i] - below[i]) / (2 * change[entry]), 8)
    return jacobian


def in_form_of(output: Any, arrays: list[Dense]) -> Any:
    """The arrays, packed in tuples and dicts just as the arrays of `output` are."""
    remaining = iter(arrays)
    return map_leaves(lambda leaf: next(remaining)[()] if is_value(leaf) else leaf, output)


def summed_inputs(step: Step, output: str) -> tuple[str, ...]:
    """The fewest inputs whose entries, times their weights, add up to the output. Maybe none."""
    weights, Z = step.jacobian[output], step.outputs[output]
    sums = {k: np.tensordot(J, step.inputs[k], step.inputs[k].ndim) for k, J in weights.items()}
    # P H is as much a sum over P's entries as over H's, but we read a square matrix as the weights.
    names = sorted(sums, key=lambda k: len(set(step.inputs[k].shape)) == 1)
    for size in sorted({1, 2, 3, len(names)} - {0}):
        for chosen in combinations(names, size):
            if _equal(Z, sum(sums[name] for name in chosen)):
                return chosen
    return ()


class Origin(NamedTuple):
    """The weight J[i] is, up to one factor, the entry `i[axes]` of the array `name`."""

    name: str
    axes: tuple[int, ...]

    def entry(self, flat: int, shape: tuple[int, ...]) -> int:
        """Which entry holds J.flat[flat], counting along the rows."""
        index = np.unravel_index(flat, shape)
        return int(
            np.ravel_multi_index([index[a] for a in self.axes], [shape[a] for a in self.axes])
        )


def origin_of_weights(step: Step, output: str, name: str) -> Origin | None:
    """The array that holds an input's weights, such as P or a mask, if there is one."""
    J = step.jacobian[output][name]
    indices, weights = np.nonzero(np.atleast_1d(J)), J[J != 0]
    others = {k: A for k, A in step.arrays.items() if k not in (name, *step.outputs) and A.ndim}
    for other, A in others.items() if len(weights) else ():
        # Going back, try the transpose first, since a symmetric P fits both ways.
        orders = list(permutations(range(J.ndim), A.ndim))
        for axes in orders if step.direction == "forward" else reversed(orders):
            if A.shape == tuple(J.shape[axis] for axis in axes):
                entries = A[tuple(indices[axis] for axis in axes)].astype(float)
                factor = weights[0] / entries[0] if np.ptp(weights) and entries[0] else 1
                if _equal(weights, factor * entries):
                    return Origin(other, axes)
    return None


def _equal(A: Dense, B: Any) -> bool:
    size = np.abs(A).max(initial=0)
    return A.shape == np.shape(B) and np.allclose(A, B, rtol=1e-6, atol=1e-7 * size)
