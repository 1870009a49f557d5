"""Under a memory limit, run a command in a child process, so that someone is left to explain.

A container's limit is enforced with SIGKILL, and under `ulimit -v` OpenBLAS exits from C. Python
can catch neither, and a process that has no memory left may fail even to print a message.
"""

import os
import re
import signal
import sys
import warnings
from collections.abc import Callable
from tempfile import TemporaryFile

from minignn.processes import address_limit, container_limit, end_with

# Loading NumPy and SciPy takes more address space than this, and with less OpenBLAS can hang.
LEAST_ADDRESS_SPACE = 1e8

# How Python and C libraries say that they were refused memory.
_NO_MEMORY = (
    "MemoryError|SystemError|[Mm]emory alloc|allocate memory|out of memory|bad_alloc"
    "|failed to map segment|start new thread|pthread_create"
)


def supervised(command: Callable[[], int]) -> int:
    """The command's exit status, or MemoryError. With no limit, it just runs in this process."""
    if sys.platform != "linux":
        return command()
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if min(address_limit(), container_limit()) >= installed:
        return command()
    if address_limit() < LEAST_ADDRESS_SPACE:
        raise MemoryError

    stops: list[int] = []

    def pass_on(number: int, frame: object) -> None:
        stops.append(number)
        os.kill(child, signal.SIGTERM)

    with TemporaryFile() as held_back:
        parent, child = os.getpid(), os.fork()
        if child == 0:
            sys.exit(_in_child(command, parent, held_back.fileno()))
        signal.signal(signal.SIGINT, pass_on)
        signal.signal(signal.SIGTERM, pass_on)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        held_back.seek(0)
        messages = held_back.read().decode(errors="replace")

    if stops:
        return 128 + stops[0]
    if status == -signal.SIGKILL or status not in (0, 2) and re.search(_NO_MEMORY, messages):
        raise MemoryError
    if status != 2:  # which has had its one line
        sys.stderr.write(messages)
    return status if status >= 0 else 128 - status


def _in_child(command: Callable[[], int], parent: int, held_back: int) -> int:
    """Our own messages go where they did. Tracebacks and those of C libraries go to the parent."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # each thread reserves its own buffers
    warnings.filterwarnings("ignore", "tqdm:disabling monitor")  # it was refused a thread
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent passes Ctrl-C on
    sys.stderr = os.fdopen(os.dup(2), "w", 1, sys.stderr.encoding, "backslashreplace")
    os.dup2(held_back, 2)
    try:
        end_with(parent)
        return command()
    except MemoryError:
        raise SystemExit("MemoryError") from None  # for the parent, which has room to explain
    finally:
        sys.stderr = sys.__stderr__
