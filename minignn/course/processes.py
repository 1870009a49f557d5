"""Mark each answer in a process of its own, so that a loop or a crash costs only its own mark."""

import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

import psutil

from minignn.course import answers
from minignn.course.exercise import Exercise
from minignn.course.marker import Mark, from_error, judge

Job = tuple[Exercise, Path]

GIGABYTES = 2  # for one answer
# On Linux a new process is a copy of one that has done its imports, and so starts at once.
START = "forkserver" if sys.platform == "linux" else "spawn"


def mark_file(exercise: Exercise, path: Path) -> Mark:
    try:
        work = answers.run(path, exercise.defines)
    except (Exception, SystemExit) as error:
        return from_error(error)
    return judge(exercise, work)


def mark_files(
    jobs: Sequence[Job], seconds: Callable[[Exercise], float]
) -> Iterator[tuple[Job, Mark]]:
    """Each job's mark as it arrives, with one process running on each core."""
    from joblib import cpu_count  # here, so that the new processes need not import it

    context: Any = multiprocessing.get_context(START)
    if START == "forkserver":
        context.set_forkserver_preload([__name__])
    waiting, running, cores = list(reversed(jobs)), list[_Attempt](), cpu_count()
    try:
        while waiting or running:
            while waiting and len(running) < cores:
                job = waiting.pop()
                running.append(_Attempt(context, job, seconds(job[0])))
            wait([attempt.pipe for attempt in running], 0.05)
            for attempt in list(running):
                if (result := attempt.result()) is not None:
                    running.remove(attempt)
                    attempt.stop()
                    yield attempt.job, result
    finally:
        for attempt in running:
            attempt.stop()


class _Attempt:
    def __init__(self, context: Any, job: Job, limit: float) -> None:
        self.job, self.limit = job, limit
        self.scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.pipe, far_end = context.Pipe(duplex=False)
        self.process = context.Process(target=_work, args=(*job, self.scratch.name, far_end))
        self.process.start()
        far_end.close()
        self.seconds, self.last_look = 0.0, time.monotonic()

    def result(self) -> Mark | None:
        """The mark, or None while the answer is running within its limits."""
        if self.pipe.poll():
            try:
                return self.pipe.recv()
            except (EOFError, OSError):
                return Mark("error", "The code ended Python, or crashed it.")
        now = time.monotonic()
        self.seconds += min(now - self.last_look, 1)  # a laptop that sleeps fails nobody
        self.last_look = now
        if self.seconds > self.limit:
            return Mark("timeout", f"No result in {self.limit:g} s: an endless loop?")
        with suppress(psutil.Error):
            if psutil.Process(self.process.pid).memory_info().rss > GIGABYTES * 1e9:
                return Mark("error", f"The code took more than {GIGABYTES} GB of memory.")
        return None

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()
        self.scratch.cleanup()


def _work(exercise: Exercise, path: Path, scratch: str, pipe: Connection) -> None:
    path = path.absolute()
    sys.path.append(str(path.parent))  # an answer may import its author's other files
    sys.dont_write_bytecode = True
    os.chdir(scratch)  # any file that it writes is thrown away
    os.environ["MPLBACKEND"] = "agg"  # and it opens no window
    for stream in (1, 2):  # the terminal is for the marks alone
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    pipe.send(mark_file(exercise, path))
