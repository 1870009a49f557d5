"""Run many trainings in parallel, record each as it ends, and never run one twice."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import scipy.sparse as sp
from tqdm import tqdm

from minignn import __version__
from minignn.datasets import Dataset
from minignn.errors import require_count
from minignn.experiments.identity import Measure as Measure
from minignn.experiments.identity import is_built_in, measure_identity, model_identity, same
from minignn.experiments.records import (
    FORMAT,
    Record,
    append_record,
    describe,
    model_key,
    read_records,
    same_code,
)
from minignn.experiments.workers import Job as Job
from minignn.experiments.workers import by_name, run_all
from minignn.experiments.workers import outcome as outcome
from minignn.models import Model


def repeat(
    model: Model, data: Dataset, runs: int, *, seed: int = 0, measures: Iterable[Measure] = ()
) -> list[Job]:
    """`runs` jobs with consecutive seeds, cycling through the data set's splits."""
    require_count("runs", runs)
    splits = max(len(data.splits), 1)
    return [Job(model, data, seed + i, i % splits, tuple(measures)) for i in range(runs)]


def sweep(
    jobs: Iterable[Job],
    records: str | Path | None = None,
    *,
    workers: int | None = None,
    progress: bool = True,
) -> list[Record]:
    """A record for each job, in order. Jobs already in the file `records` are not run again.

    Results do not depend on `workers`, which defaults to as many as the cores and memory allow.
    """
    jobs = list(jobs)
    file = None if records is None else Path(records).expanduser()
    done: dict[object, list[Record]] = defaultdict(list)  # oldest first
    if file is not None:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        for record in read_records(file):
            done[_key(record)].append(record)

    tasks = [_task(job) for job in jobs]
    distinct = dict(zip(tasks, jobs, strict=True))
    headers = dict(zip(distinct, _headers(distinct.values(), file is not None), strict=True))
    answers = {task: _recorded(header, done[_key(header)]) for task, header in headers.items()}
    todo = [task for task in distinct if answers[task] is None]

    finished = run_all([distinct[task] for task in todo], workers, progress)
    hidden = None if progress else True  # None hides the bar unless there is a terminal
    for i, result in tqdm(finished, total=len(todo), unit="run", leave=False, disable=hidden):
        record = answers[todo[i]] = headers[todo[i]] | result
        if file is not None:
            earlier = done[_key(record)]
            earlier.append(_with_other_measures(record, earlier))
            append_record(file, earlier[-1])
    return [dict(answers[task] or {}) for task in tasks]


def _task(job: Job) -> tuple[Any, ...]:
    """Equal for jobs that are sure to give one result. A user's `==` may overlook some state."""
    return _which(job.model), job.data, job.seed, job.split, tuple(map(id, job.measures))


def _which(model: Model) -> object:
    return model if is_built_in(model) else id(model)


def _headers(jobs: Iterable[Job], with_identity: bool) -> Iterator[Record]:
    """The part of each job's record that is known before it runs."""
    known: dict[Any, Any] = {}

    def once(key: object, compute: Callable[..., Any], *args: Any, **options: Any) -> Any:
        if (compute, key) not in known:
            known[compute, key] = compute(*args, **options)
        return known[compute, key]

    for job in jobs:
        model, data = job.model, job.data
        header = {
            "format": FORMAT,
            **once(_which(model), describe, model),
            "data": data.name,
            "fingerprint": once(data, Dataset.fingerprint, data),
            "version": __version__,
            "seed": int(job.seed),
            "split": int(job.split),
        }
        if with_identity:
            kind = {"sparse": sp.issparse(data.features), "multilabel": data.is_multilabel}
            key = _which(model), *kind.values()
            header["identity"] = once(key, model_identity, model, **kind)
            header["measured_by"] = {
                name: once(id(measure), measure_identity, measure)
                for name, measure in by_name(job.measures).items()
            }
        yield header


def _key(record: Record) -> object:
    """Which job a record is of, apart from the code that ran it."""
    return model_key(record), *(record[name] for name in ("data", "fingerprint", "seed", "split"))


def _recorded(header: Record, earlier: list[Record]) -> Record | None:
    """The newest record of this job, with the measures that it asks for and no others."""
    for record in reversed(earlier):
        if not same_code(record, header):
            continue
        if record["diverged"]:
            return record
        wanted, has = header["measured_by"], record["measured_by"]
        if all(same(identity, has.get(name)) for name, identity in wanted.items()):
            measures = {name: record["measures"][name] for name in wanted}
            return record | {"measured_by": wanted, "measures": measures}
    return None


def _with_other_measures(record: Record, earlier: list[Record]) -> Record:
    """The newest line of a run holds all that has been measured on it."""
    for old in reversed(earlier):
        if same_code(old, record) and not (old["diverged"] or record["diverged"]):
            return record | {key: old[key] | record[key] for key in ("measured_by", "measures")}
    return record
