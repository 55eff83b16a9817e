"""Running jobs on this machine: in worker processes, or for debugging in this one."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from queue import LifoQueue
from threading import Event
from time import monotonic

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from levbench.data import stored
from levbench.data.dataset import Dataset
from levbench.io.files import write_atomically
from levbench.runs.backend import JOBS_ON_A_GPU, Finished, OnProgress, data_file, on_this_machine
from levbench.runs.job import Job
from levbench.runs.launcher import THREADS, Launcher
from levbench.runs.machine import Machine
from levbench.runs.perform import perform


class Local:
    """The usual `Backend`: a worker process for each core."""

    def __init__(self, machine: Machine, jobs: int | None) -> None:
        self.machines = [machine]
        on_gpu = machine.device != "cpu"
        self.slots = jobs or (min(cpu_count(), JOBS_ON_A_GPU) if on_gpu else cpu_count())
        self._launchers = [Launcher() for _ in range(self.slots)]
        self._closed = Event()

    def share(self, dataset: Dataset) -> None:
        write_atomically(data_file(dataset.digest), stored.dumps(dataset))

    def run(self, jobs: list[Job], on_progress: OnProgress, *, alone: bool) -> Iterator[Finished]:
        idle: LifoQueue[Launcher] = LifoQueue()
        for launcher in self._launchers:
            idle.put(launcher)

        def supervise(job: Job) -> Finished:
            launcher = idle.get()
            on_progress(job, 0)
            result = launcher.run(
                on_this_machine(job), partial(on_progress, job), self._closed.is_set
            )
            idle.put(launcher)
            return job, result

        # Threads only watch over the worker processes, so one death cannot take the others along.
        slots = 1 if alone else self.slots
        dispatch = Parallel(slots, backend="threading", return_as="generator_unordered")
        return dispatch(delayed(supervise)(job) for job in jobs)

    def close(self) -> None:
        self._closed.set()
        warnings.filterwarnings("ignore", ".* tasks .* cancelled", module="joblib")
        for launcher in self._launchers:
            launcher.close()


class InProcess(Local):
    """The `Backend` of `--debug`: one job at a time, where a debugger has the terminal."""

    def __init__(self, machine: Machine) -> None:
        super().__init__(machine, jobs=1)

    def run(self, jobs: list[Job], on_progress: OnProgress, *, alone: bool) -> Iterator[Finished]:
        for job in jobs:
            start = monotonic()
            with _on_one_thread(job):
                result = perform(on_this_machine(job), lambda share: None)
            result.seconds, result.threads = monotonic() - start, THREADS
            print(result.traceback, end="", file=sys.stderr)
            yield job, result


def _on_one_thread(job: Job) -> ExitStack:
    """As in a worker, so that a cell gives the same errors here."""
    limits = ExitStack()
    if job.subject.code.uses_torch:
        torch = import_module("torch")
        limits.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(THREADS)
    limits.enter_context(threadpool_limits(THREADS))
    return limits
