"""Run many trainings in parallel, record each as it ends, and never run one twice."""

import json
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from tqdm import tqdm

from minignn import __version__
from minignn.datasets import Dataset
from minignn.errors import Diverged, require_count
from minignn.experiments.records import FORMAT, Record, append_record, describe, read_records
from minignn.models import Model
from minignn.training import Run, fit
from minignn.training.memory import memory_needed

Measure = Callable[[Run, Dataset], Any]  # returns something that JSON can hold

_IDENTITY = ("model", "settings", "data", "fingerprint", "version", "seed", "split")


@dataclass(frozen=True)
class Job:
    """One training. Each of `measures` is recorded under its function's name."""

    model: Model
    data: Dataset
    seed: int = 0
    split: int = 0
    measures: tuple[Measure, ...] = ()


def repeat(
    model: Model, data: Dataset, runs: int, *, seed: int = 0, measures: Iterable[Measure] = ()
) -> list[Job]:
    """`runs` jobs with consecutive seeds, cycling through the data set's splits."""
    require_count("runs", runs)
    splits = max(len(data.splits), 1)
    return [Job(model, data, seed + i, i % splits, tuple(measures)) for i in range(runs)]


def sweep(
    jobs: Iterable[Job], records: str | Path | None = None, *, workers: int | None = None
) -> list[Record]:
    """A record for each job, in order. Jobs already in the file `records` are not run again.

    Results do not depend on `workers`, which defaults to as many as the cores and memory allow.
    """
    jobs = list(jobs)
    fingerprints = {data: data.fingerprint() for data in {job.data for job in jobs}}
    headers = [_header(job, fingerprints[job.data]) for job in jobs]
    done: dict[str, Record] = {}
    if records is not None:
        records = Path(records)
        records.parent.mkdir(parents=True, exist_ok=True)
        records.touch()
        done = {_key(record): record for record in read_records(records)}

    todo = {
        (_key(header), job.measures): (job, header)
        for job, header in zip(jobs, headers, strict=True)
        if not _answers(done.get(_key(header)), job)
    }
    finished = _run_all(list(todo.values()), workers)
    for record in tqdm(finished, total=len(todo), unit="run", leave=False, disable=None):
        record["measures"] = done.get(_key(record), {}).get("measures", {}) | record["measures"]
        done[_key(record)] = record
        if records is not None:
            append_record(records, record)
    return [done[_key(header)] for header in headers]


def _run_all(todo: list[tuple[Job, Record]], workers: int | None) -> Iterable[Record]:
    from joblib import Parallel, cpu_count, delayed

    if workers is None:
        # A process costs the run's memory, twice over for validation, and an interpreter.
        each = 2 * max((memory_needed(job.model, job.data) for job, _ in todo), default=0) + 2e8
        room = int(psutil.virtual_memory().available // each)
        workers = max(min(cpu_count(only_physical_cores=True), room), 1)
    require_count("the number of parallel jobs", workers)
    workers = max(min(workers, len(todo)), 1)
    parallel = Parallel(workers, batch_size=1, return_as="generator_unordered")
    return parallel(delayed(_run)(job, header, progress=workers == 1) for job, header in todo)


def _run(job: Job, header: Record, *, progress: bool) -> Record:
    start = time.perf_counter()
    try:
        run = fit(job.model, job.data, seed=job.seed, split=job.split, progress=progress)
    except Diverged as error:
        return {**header, "diverged": str(error), "measures": {}}
    return {
        **header,
        "diverged": None,
        **outcome(run),
        "seconds": round(time.perf_counter() - start, 1),
        "measures": {measure.__name__: measure(run, job.data) for measure in job.measures},
    }


def outcome(run: Run) -> Record:
    """What a record keeps of a run."""
    scores = {name: getattr(run, name) for name in ("train_score", "val_score", "test_score")}
    return {"epochs": len(run.history), "best_epoch": run.best_epoch, **scores}


def _header(job: Job, fingerprint: str) -> Record:
    return {
        "format": FORMAT,
        **describe(job.model),
        "data": job.data.name,
        "fingerprint": fingerprint,
        "version": __version__,
        "seed": int(job.seed),
        "split": int(job.split),
    }


def _key(record: Record) -> str:
    return json.dumps([record[name] for name in _IDENTITY], sort_keys=True)


def _answers(record: Record | None, job: Job) -> bool:
    if record is None:
        return False
    return bool(record["diverged"]) or all(m.__name__ in record["measures"] for m in job.measures)
