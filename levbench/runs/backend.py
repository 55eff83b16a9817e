"""What every place that runs jobs offers: this machine, this process or a Dask cluster."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from levbench.data.dataset import Dataset
from levbench.io.files import cache_dir
from levbench.records import Result
from levbench.runs.job import Job
from levbench.runs.machine import Machine, hardware_of

JOBS_ON_A_GPU = 2  # each holds a context in the GPU's memory

Finished = tuple[Job, Result]
OnProgress = Callable[[Job, float], None]  # takes a job and the share of it that is done


class Backend(Protocol):
    """`machines` all have one device and the same library versions."""

    machines: list[Machine]
    slots: int  # how many jobs run at once

    def share(self, dataset: Dataset) -> None:
        """Put the data where the jobs will find it."""

    def run(self, jobs: list[Job], on_progress: OnProgress, *, alone: bool) -> Iterator[Finished]:
        """Each job with its result, as it ends. Those that run `alone` go one at a time."""

    def close(self) -> None:
        """Stop whatever is still running."""


def data_file(digest: str) -> Path:
    """Where the cache keeps a data set for this machine's jobs."""
    return cache_dir() / "for-jobs" / f"{digest}.safetensors"


def on_this_machine(job: Job) -> Job:
    """The job, with what only the machine that runs it can say."""
    conditions = job.conditions
    return replace(
        job, data_file=str(data_file(conditions.data)), hardware=hardware_of(conditions.device)
    )
