"""What the operating system allows this process, and how a child process ends with its parent."""

import math
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

_MY_CGROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def memory_limit() -> tuple[float, str]:
    """The most bytes that this process can have, and the words that say who sets that."""
    import psutil

    return min(
        (psutil.virtual_memory().total, "this computer has"),
        (container_limit(), "this container allows"),
        (address_limit(), "ulimit -v allows"),
    )


def address_limit() -> float:
    """The bytes that `ulimit -v` allows, or infinity."""
    if sys.platform == "win32":
        return math.inf
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return math.inf if limit == resource.RLIM_INFINITY else limit


def container_limit() -> float:
    """The least memory limit of this process's Linux cgroup and those above it, or infinity."""
    limits = [math.inf]
    for line in _MY_CGROUPS.read_text().splitlines() if _MY_CGROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers in ("", "memory"):  # version 2 and version 1
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            below = Path(group.lstrip("/"))
            for folder in (below, *below.parents):
                with suppress(OSError, ValueError):  # not mounted here, or "max"
                    limits.append(int((_CGROUPS / controllers / folder / name).read_text()))
    return min(limits)


def end_with(parent: int) -> None:
    """Make this process exit as soon as the process `parent` has, even if that one is killed."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
