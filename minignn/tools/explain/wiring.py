"""When every op is right and the whole is wrong, find the lines between the ops to mark."""

import numpy as np

from minignn.gradcheck import expected_upstream, wiring_slips
from minignn.gradcheck.tracing.recording import BackwardCall
from minignn.tools.explain.step import Step, differ

MOST_ENTRIES = 100  # of one gradient; each costs a few forward passes


def mark_the_slip(whole: Step) -> None:
    """Mark the op whose backward is misused, or else the lines before the first wrong gradient."""
    if slips := wiring_slips(whole.forward.recorded):
        whole.slips = [slip.text for slip in slips]
        whole.lines = [(*slip.call.backward_calls, slip.call)[0].site.line for slip in slips]
        return
    parts = [p for part in whole.parts for p in (part.parts if part.kind == "layer" else [part])]
    lines: list[int] = []  # those that have run since the last gradient that was right
    for part in parts:
        lines += part.lines if part.kind == "line" else [part.site[0]]
        if _can_measure(whole.recorded) and _can_measure(part.recorded):
            ((name, handed),) = part.inputs.items()
            measured = expected_upstream(whole.recorded, part.recorded.call)
            if differ(handed, measured).any():
                whole.first_misled, whole.lines, part.measured[name] = part, lines, measured
                return
            lines = lines[-1:]


def _can_measure(back: object) -> bool:
    if not isinstance(back, BackwardCall) or not isinstance(Z := back.call.output, np.ndarray):
        return False
    is_called_once = len(back.call.backward_calls) == 1
    return is_called_once and Z.size <= MOST_ENTRIES and np.shape(back.upstream) == Z.shape
