"""Where each entry of a result came from, and with what weight.

The weight of an input's entry is the derivative by it. An op's own backward pass gives these: hand
it a 1 at one entry of the output, and 0 at all the others.
"""

from contextlib import suppress
from functools import partial
from itertools import combinations, permutations, product
from typing import Any, NamedTuple

import numpy as np

from minignn.arrays import Dense
from minignn.errors import InputError
from minignn.gradcheck import claimed_jacobian, numerical_gradient
from minignn.gradcheck.tracing.lines import StatementRun
from minignn.gradcheck.tracing.recording import Call
from minignn.gradcheck.tracing.values import map_leaves
from minignn.tools.explain.step import Arrays, Jacobian, Step, values_in


def of_forward_call(step: Step, call: Call, shown: dict[str, str]) -> Jacobian:
    sizes = [Z.size for Z in step.outputs.values()]
    jacobian: Jacobian = {output: {} for output in step.outputs}
    for name, J in claimed_jacobian(call).items():
        if (name := shown.get(name, name)) in step.inputs and len(J) == sum(sizes):
            blocks = np.split(J, np.cumsum(sizes))
            for (output, Z), block in zip(step.outputs.items(), blocks, strict=False):
                jacobian[output][name] = block.reshape(Z.shape + J.shape[1:])
    return jacobian if any(jacobian.values()) else {}


def of_backward_call(step: Step, forward: Step) -> Jacobian:
    """The backward pass uses the forward pass's weights, read from the other end."""
    jacobian: Jacobian = {}
    for upstream, output in zip(step.inputs, forward.outputs, strict=False):
        if step.inputs[upstream].shape != forward.outputs[output].shape:
            return {}
        axes = range(forward.outputs[output].ndim)
        for name, J in forward.jacobian.get(output, {}).items():
            jacobian.setdefault(f"d{name}", {})[upstream] = np.moveaxis(
                J, axes, range(-len(axes), 0)
            )
    return jacobian


def of_line(step: Step, run: StatementRun) -> Jacobian:
    """A line of code has no backward pass, so nudge each input and work the line out again."""
    if run.calls:
        return {}

    def result(name: str, place: int, nudged: Dense) -> Dense:
        variable, A = name.partition("[")[0], step.inputs[name]
        value = map_leaves(lambda leaf: nudged if leaf is A else leaf, run.scope[variable])
        return values_in(run.evaluate({variable: value}))[place]

    # A line that draws random numbers from elsewhere gives another result now, and gets no weights.
    try:
        again = values_in(run.evaluate({}))
    except Exception:  # and some lines cannot run outside their function at all
        return {}
    floats = {k: Z for k, Z in step.outputs.items() if Z.dtype.kind == "f"}  # a mask has no slope
    places = {k: i for k, Z in floats.items() for i, A in enumerate(again) if equal(Z, A)}
    inputs = {k: A for k, A in step.inputs.items() if A is run.read[k] and A.dtype.kind == "f"}
    jacobian: Jacobian = {output: {} for output in places}
    for (output, place), (name, A) in product(places.items(), inputs.items()):
        with suppress(InputError):  # it refuses a nudged input, such as a label
            J = numerical_gradient(partial(result, name, place), A)
            jacobian[output][name] = np.where(np.abs(J) < 1e-7, 0, J.round(9))
    return jacobian


def of_layer(layer: Step) -> Jacobian:
    """The chain rule through a layer's parts: weights multiply along a path, and paths add up."""
    if not all(part.outputs.keys() <= part.jacobian.keys() for part in layer.parts):
        return {}
    by_id = {id(A): {name: np.eye(A.size).reshape(A.shape * 2)} for name, A in layer.inputs.items()}
    for part in layer.parts:
        for output, Z in part.outputs.items():
            total: Arrays = {}
            for middle, J in part.jacobian[output].items():
                A = part.inputs[middle]
                for name, K in by_id.get(id(A), {}).items():
                    total[name] = total.get(name, 0) + np.tensordot(J, K, A.ndim)
            by_id.setdefault(id(Z), total)
    return {output: by_id[id(Z)] for output, Z in layer.outputs.items()}


def summed_inputs(step: Step, output: str) -> tuple[str, ...]:
    """Inputs whose entries, times their weights, add up to the output: all, a few or none."""
    weights, Z = step.jacobian[output], step.outputs[output]
    sums = {k: np.tensordot(J, step.inputs[k], step.inputs[k].ndim) for k, J in weights.items()}
    # P H is as much a sum over P's entries as over H's, but we read a square matrix as the weights.
    names = sorted(sums, key=lambda k: len(set(step.inputs[k].shape)) == 1)
    for size in (len(names), 1, 2, 3) if names else ():
        for chosen in combinations(names, size):
            if equal(Z, sum(sums[name] for name in chosen)):
                return chosen
    return ()


class Origin(NamedTuple):
    """The weight J[i] is `factor` times the entry `i[axes]` of the array `name`."""

    name: str
    axes: tuple[int, ...]
    factor: float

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
    others = {k: A for k, A in step.given.items() if k != name and A.ndim}
    for other, A in others.items() if len(weights) else ():
        # Going back, try the transpose first, since a symmetric P fits both ways.
        orders = list(permutations(range(J.ndim), A.ndim))
        for axes in orders if step.direction == "forward" else reversed(orders):
            if A.shape == tuple(J.shape[axis] for axis in axes):
                entries = A[tuple(indices[axis] for axis in axes)].astype(float)
                factor = weights[0] / entries[0] if np.ptp(weights) and entries[0] else 1
                if equal(weights, factor * entries):
                    return Origin(other, axes, factor)
    return None


def equal(A: Dense, B: Any) -> bool:
    if A.shape != np.shape(B):
        return False
    size = np.abs(A[np.isfinite(A)]).max(initial=0)
    return np.allclose(A, B, rtol=1e-6, atol=1e-7 * size)
