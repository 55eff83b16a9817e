"""Running jobs on this machine."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from queue import LifoQueue
from threading import Event
from typing import Any

from joblib import Parallel, cpu_count, delayed

from levbench.data import stored
from levbench.data.dataset import Dataset
from levbench.io.files import cache_dir, write_atomically
from levbench.runs.launcher import Job, Launcher
from levbench.runs.machine import probe

Finished = tuple[str, dict[str, Any]]  # a job's key and its result
Report = Callable[[str, float], None]  # takes a job's key and the share of it that is done

_JOBS_ON_A_GPU = 2  # each holds a context in the GPU's memory


def data_file(digest: str) -> Path:
    return cache_dir() / "for-workers" / f"{digest}.safetensors"


class Local:
    def __init__(self, device: str, jobs: int | None) -> None:
        self.machines = [probe(device)]
        on_gpu = self.machines[0].device != "cpu"
        self.slots = jobs or (min(cpu_count(), _JOBS_ON_A_GPU) if on_gpu else cpu_count())
        self._launchers = [Launcher() for _ in range(self.slots)]
        self._closed = Event()

    def share(self, dataset: Dataset) -> None:
        write_atomically(data_file(dataset.digest), stored.dumps(dataset))

    def run(self, jobs: list[Job], report: Report, *, alone: bool) -> Iterator[Finished]:
        idle: LifoQueue[Launcher] = LifoQueue()
        for launcher in self._launchers:
            idle.put(launcher)

        def supervise(job: Job) -> Finished:
            launcher = idle.get()
            report(job.key, 0)
            job = replace(job, data_file=str(data_file(job.terms.data)))
            result = launcher.run(job, lambda share: report(job.key, share), self._closed.is_set)
            idle.put(launcher)
            return job.key, result

        # Threads only watch over the worker processes, so one death cannot take the others along.
        slots = 1 if alone else self.slots
        dispatch = Parallel(slots, backend="threading", return_as="generator_unordered")
        return dispatch(delayed(supervise)(job) for job in jobs)

    def close(self) -> None:
        self._closed.set()
        warnings.filterwarnings("ignore", ".* tasks .* cancelled", module="joblib")
        for launcher in self._launchers:
            launcher.close()
