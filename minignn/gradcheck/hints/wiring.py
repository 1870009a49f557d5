"""Slips in the lines that join the ops: a `backward` that is never called, or called too soon."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, islice, product
from typing import Any

import numpy as np

from minignn.arrays import Dense
from minignn.gradcheck.centred import centred_difference
from minignn.gradcheck.conventions import is_dense
from minignn.gradcheck.numerics.rounding import signs
from minignn.gradcheck.problem import Problem
from minignn.gradcheck.readings import problem_of
from minignn.gradcheck.report import WiringSlip
from minignn.gradcheck.tracing.nudging import Change, changed_arguments, changing_outputs
from minignn.gradcheck.tracing.recording import Call, Place, record
from minignn.gradcheck.tracing.values import is_real, leaves

MOST_GUESSES = 100  # at which ops were skipped; each costs two forward passes


def wiring_slips(call: Call) -> list[WiringSlip]:
    """For a recorded call whose gradient is wrong: how it misuses the backward of its ops."""
    if not call.backward_calls:
        return []
    with np.errstate(all="ignore"), suppress(Exception):  # it need not accept a nudged input
        return list(islice(_out_of_order(call), 1)) or _never_called(call)
    return []


def _out_of_order(call: Call) -> Iterator[WiringSlip]:
    """If an op reads another's output, its backward must run before the other's last does."""
    raised = call.backward_calls[0].output is None
    ops = [op for op in call.children if isinstance(op, Call)]
    for i, early in enumerate(ops):
        if not early.backward_calls:
            continue
        last = early.backward_calls[-1].started
        too_late = [
            op
            for op in ops[i + 1 :]
            if (op.backward_calls[0].started > last if op.backward_calls else raised)
        ]
        readers = _readers(call, early) if too_late else []
        if late := next((op for op in too_late if op in readers), None):
            text = (
                f"The backward of {_name(early, call)} is called out of order: it must come after "
                f"that of {_name(late, call)}, which runs later in the forward pass."
            )
            yield WiringSlip("out of order", early, text)


def _never_called(call: Call) -> list[WiringSlip]:
    """The fewest ops whose unused backward explains the gradient that was returned.

    An unused backward proves nothing: the op may act on data, be differentiated by hand, or run
    again in a checkpoint. But skipping one treats its op as a constant or as the identity. So make
    the forward pass do the same, and see whether the returned gradient is then the right one.
    """
    back, problem = call.backward_calls[0], problem_of(call)
    idle: dict[Place, list[Call]] = {}  # a line in a loop makes many calls
    for op in call.children:
        if isinstance(op, Call) and not op.backward_calls and isinstance(op.output, np.ndarray):
            idle.setdefault(op.site, []).append(op)
    if problem is None or not idle:
        return []
    returned = problem.named(back.output)
    problem = problem.only(
        *(k for k in problem.dense_arrays_in(problem.inputs) if returned[k] is not None)
    )
    rng = np.random.default_rng(0)
    u, v = signs(problem.y().size, rng), problem.magnitudes * signs(problem.x.size, rng)
    (G,) = problem.gradients([u])

    def explains(changes: dict[Call, Change]) -> bool:
        def f(t: float) -> float:
            with changing_outputs(call, changes):
                return float(u @ problem.y(problem.x + t * v))

        return abs(centred_difference(f) - G @ v) < 1e-6 * np.linalg.norm(G * v)

    groups = (group for size in range(4) for group in combinations(idle.values(), size))
    guesses = ((g, ways) for g in groups for ways in product((True, False), repeat=len(g)))
    for group, ways in islice(guesses, MOST_GUESSES):
        pairs = zip(group, ways, strict=True)
        if explains({op: _skipped(op, as_identity) for ops, as_identity in pairs for op in ops}):
            text = "The backward of {} is never called."
            return [WiringSlip("never called", op, text.format(_name(op))) for op, *_ in group]
    return []


def _skipped(op: Call, as_identity: bool) -> Change:
    """Hold the op's output as it was, or let it follow its first input of the same shape."""
    alike = [k for k, A in op.arguments.items() if is_dense(A) and np.shape(A) == op.output.shape]

    def change(Z: Dense, arguments: dict[str, Any]) -> None:
        moved = arguments[alike[0]] - op.arguments[alike[0]] if as_identity and alike else 0
        Z[...] = op.output + moved

    return change


def arguments_that_move(call: Call, problem: Problem, names: list[str]) -> dict[Call, list[str]]:
    """For each call inside `call`, its arguments that depend on these arrays of its `problem`."""
    with record() as recording:
        problem.only(*(k for k in names if is_real(problem.arrays[k]))).nudged().call()
    again = next(step for step in recording.walk() if step.code == call.code)
    return dict(changed_arguments(call, again))


def _readers(call: Call, op: Call) -> list[Call]:
    """The calls inside `call` whose arguments depend on the output of `op`."""
    with record() as recording, changing_outputs(call, {op: _nudge}):
        call.again()
    again = next(step for step in recording.walk() if step.code == call.code)
    return [inner for inner, changed in changed_arguments(call, again) if changed]


def _nudge(output: Any, arguments: dict[str, Any]) -> None:
    for _, Z in leaves(output):
        if isinstance(Z, np.ndarray) and is_real(Z):
            Z += 1e-3 * (1 + np.abs(Z)) * np.random.default_rng(0).standard_normal(Z.shape)


def _name(op: Call, caller: Call | None = None) -> str:
    """With the `caller`, it also says which call this is of those that a loop made."""
    alike = [other for other in caller.children if other.site == op.site] if caller else []
    which = f", call {alike.index(op) + 1} of {len(alike)}" if len(alike) > 1 else ""
    return f"`{op.function}` (line {op.site.line}{which})"
