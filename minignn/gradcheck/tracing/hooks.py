"""Python's profile and trace hooks. No other file sets them.

Each thread has one hook of each kind, which cProfile, coverage or a debugger may be using. The
`with` blocks here put back what they found. Those tools pair each return with a call, which a
generator that spans the block would upset, so these and their wrappers are classes.
"""

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

Hook = Callable[[FrameType, str, Any], Any]  # takes the frame, the event and its value


class profiled:
    """Inside the `with` block, `hook` is told of every call and every return."""

    def __init__(self, hook: Hook) -> None:
        self.hook = hook

    def __enter__(self) -> None:
        self.earlier: Any = sys.getprofile()
        sys.setprofile(self.hook)

    def __exit__(self, *_: object) -> None:
        if hasattr(self.earlier, "enable"):  # cProfile's object is not a function
            self.earlier.enable()
        else:
            sys.setprofile(self.earlier)


class traced:
    """Inside the `with` block, `hook` is told of every call, and may return a hook for lines."""

    def __init__(self, hook: Hook) -> None:
        self.hook = hook

    def __enter__(self) -> None:
        self.earlier = sys.gettrace()
        sys.settrace(self.hook)

    def __exit__(self, *_: object) -> None:
        sys.settrace(self.earlier)


def on_calls(callback: Callable[[FrameType], object]) -> profiled:
    """Inside the `with` block, `callback` gets the frame of each Python function that starts."""
    return profiled(lambda frame, event, _: callback(frame) if event == "call" else None)
