"""Run a recorded call again with a small change, to see what depends on what."""

from collections.abc import Callable, Iterator, Mapping
from types import FrameType
from typing import Any

from minignn.gradcheck.tracing.hooks import traced
from minignn.gradcheck.tracing.recording import Call
from minignn.gradcheck.tracing.values import is_pair, is_real, leaves, same

Change = Callable[[Any, dict[str, Any]], object]


def changing_outputs(whole: Call, changes: Mapping[Call, Change]) -> traced:
    """Run `whole` again inside the `with` block, and these calls in it get other outputs.

    As each returns, its change is given the output, to alter in place, and the arguments by name.
    """
    started = sorted(whole.walk(), key=lambda call: call.started)
    codes = {call.code for call in changes}
    waiting = {code: iter([call for call in started if call.code == code]) for code in codes}

    def on_call(frame: FrameType, event: str, _: Any) -> Any:
        call = next(waiting[frame.f_code], None) if frame.f_code in codes else None
        if call is None or call not in changes:
            return None
        arguments = dict(frame.f_locals)

        def on_return(frame: FrameType, event: str, result: Any) -> Any:
            if event == "return" and is_pair(result):
                changes[call](result[0], arguments)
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
