"""Run a recorded call again with a small change, to see what depends on what."""

from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any

import numpy as np

from minignn.arrays import Dense
from minignn.gradcheck.tracing.hooks import traced
from minignn.gradcheck.tracing.recording import Call, Place
from minignn.gradcheck.tracing.values import is_pair, is_real, leaves, same


def changing_outputs(whole: Call, changes: Mapping[Call, Dense]) -> traced:
    """Run `whole` again inside the `with` block, and these calls in it give these outputs.

    An output is overwritten. That raises ValueError if it would change the call's input too.
    """
    started = sorted(whole.walk(), key=lambda call: call.started)
    places = {(call.code, call.site) for call in changes}
    waiting = {
        at: iter([call for call in started if (call.code, call.site) == at]) for at in places
    }

    def on_call(frame: FrameType, event: str, _: Any) -> Any:
        caller = frame.f_back or frame
        at = frame.f_code, Place(caller.f_code.co_filename, caller.f_lineno)
        call = next(waiting[at], None) if at in places else None
        if call is None or call not in changes:
            return None
        given = [A for _, A in leaves(dict(frame.f_locals)) if isinstance(A, np.ndarray)]

        def on_return(frame: FrameType, event: str, result: Any) -> Any:
            if event == "return" and is_pair(result):
                Z = result[0]
                if not isinstance(Z, np.ndarray) or any(np.may_share_memory(Z, A) for A in given):
                    raise ValueError("this output cannot be changed by itself")
                Z[...] = changes[call]
            return on_return

        return on_return

    return traced(on_call)


def changed_arguments(first: Call, second: Call) -> Iterator[tuple[Call, list[str]]]:
    """Compare two recordings of one function: each call in the first, with its changed arguments.

    Calls are paired in order, for as long as both recordings call the same functions.
    """
    yield first, [k for k, value in first.arguments.items() if differ(value, second.arguments[k])]
    for one, other in zip(first.children, second.children, strict=False):
        if one.code != other.code or not isinstance(one, Call):
            return
        yield from changed_arguments(one, other)


def differ(first: Any, second: Any) -> bool:
    """Whether any floating-point number differs between two values of the same form."""
    pairs = zip(leaves(first), leaves(second), strict=False)
    return any(is_real(A) and not same(A, B) for (_, A), (_, B) in pairs)
