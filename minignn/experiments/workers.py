"""Train jobs side by side, in processes that end when this one does."""

import copy
import os
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import psutil

from minignn.datasets import Dataset
from minignn.errors import Diverged, InputError, require_count
from minignn.experiments.identity import is_built_in, is_ours
from minignn.experiments.records import Record
from minignn.models import Model
from minignn.processes import container_limit, end_with
from minignn.training import fit
from minignn.training.fingerprint import Measure
from minignn.training.resources import memory_needed


@dataclass(frozen=True)
class Job:
    """One training of `model` on `data.splits[split]`, from the random `seed`.

    Each of `measures` is a function f(run, data), whose result is recorded under its name.
    `key` names this version of your own model or measures. A run of your own code is reused only
    if it was recorded under the same key, so change the key whenever you change the code.
    """

    model: Model
    data: Dataset
    seed: int = 0
    split: int = 0
    measures: tuple[Measure, ...] = ()
    key: str | None = None


def by_name(measures: Iterable[Measure]) -> dict[str, Measure]:
    """By the function's name. A second "<lambda>" becomes "<lambda> 2"."""
    named: dict[str, Measure] = {}
    for measure in measures:
        function = getattr(measure, "func", measure)  # of a functools.partial
        name = base = getattr(function, "__name__", type(function).__name__)
        count = 1
        while name in named and named[name] is not measure:
            count += 1
            name = f"{base} {count}"
        named[name] = measure
    return named


def run_all(jobs: list[Job], workers: int | None, progress: bool) -> Iterator[tuple[int, Record]]:
    """Each job's index and result, as it ends."""
    from joblib import Parallel, delayed
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    workers = _affordable_workers(jobs) if workers is None else workers
    require_count("the number of parallel jobs", workers)
    workers = max(min(workers, len(jobs)), 1)
    # joblib keeps its workers while their arguments stay the same. They would keep a user's
    # modules too, as they were before an edit, so a user's code gets new workers every time.
    only_ours = all(is_built_in(job.model) and all(map(is_ours, job.measures)) for job in jobs)
    parallel = Parallel(
        workers,
        batch_size=1,
        return_as="generator_unordered",
        initializer=_start_worker,
        initargs=(os.getpid(), None if only_ours else uuid.uuid4()),
    )
    progress = progress and workers == 1  # several bars of epochs would write over one another
    threads = None if workers == 1 else 1  # the other cores have runs of their own
    try:
        yield from parallel(delayed(_run)(i, job, threads, progress) for i, job in enumerate(jobs))
    except TerminatedWorkerError:
        raise InputError(
            "a worker process was killed, most likely for lack of memory; "
            "run fewer at once, with --jobs 1 or workers=1"
        ) from None


def _affordable_workers(jobs: list[Job]) -> int:
    from joblib import cpu_count

    sizes = [memory_needed(job.model, job.data) for job in jobs]  # 0 where it is unknown
    work = sum(size * job.model.epochs for size, job in zip(sizes, jobs, strict=True))
    if len(jobs) < 2 or len(jobs) <= 8 and all(sizes) and work < 1e9:
        return 1  # about a second's work, which is what starting the workers would take
    # A process costs the run's memory, twice over for validation, and an interpreter.
    each = 2 * max(sizes) + 2e8
    used = psutil.Process().memory_info().rss
    free = min(psutil.virtual_memory().available, container_limit() - used)
    return max(min(int(cpu_count(only_physical_cores=True)), int(free // each)), 1)


def _start_worker(parent: int, generation: object) -> None:
    end_with(parent)


def _run(index: int, job: Job, threads: int | None, progress: bool) -> tuple[int, Record]:
    start = time.perf_counter()
    model = job.model
    with suppress(TypeError):  # a model that holds an open file, say, cannot be copied
        model = copy.deepcopy(model)  # so that state on `self` cannot pass from run to run
    try:
        run = fit(
            model, job.data, seed=job.seed, split=job.split, threads=threads, progress=progress
        )
    except Diverged as error:
        return index, {"diverged": str(error), "measures": {}}
    return index, {
        "diverged": None,
        "epochs": len(run.history),
        "best_epoch": run.best_epoch,
        **{name: getattr(run, name) for name in ("train_score", "val_score", "test_score")},
        "seconds": round(time.perf_counter() - start, 1),
        "measures": {name: f(run, job.data) for name, f in by_name(job.measures).items()},
    }
