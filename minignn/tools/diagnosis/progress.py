"""One line that says what a diagnosis is doing, with a clock that never stops."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm


@contextmanager
def announcing(progress: bool) -> Iterator[Callable[[str], None]]:
    """Yield a function that names the present step, on a terminal or in a notebook."""
    is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    line = tqdm(bar_format="[{elapsed}] {desc}", leave=False, disable=not (progress and is_watched))
    done = threading.Event()

    def tick() -> None:  # one training on a large graph can take minutes
        while not done.wait(1):
            line.refresh()

    clock = threading.Thread(target=tick, daemon=True)
    clock.start()
    try:
        yield line.set_description_str
    finally:
        done.set()
        clock.join()
        line.close()
