"""Handing a job to a worker process, and stopping it when it must stop."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from time import monotonic
from typing import NamedTuple

from levbench.io.files import redirect_library_caches
from levbench.records import Result
from levbench.runs.choice import InMemory
from levbench.runs.job import Job
from levbench.runs.worker import cause_of_death

THREADS = 1  # for every cell, so that its result does not depend on --jobs

_THREAD_LIMITS = ("OMP_NUM", "MKL_NUM", "OPENBLAS_NUM", "NUMBA_NUM", "VECLIB_MAXIMUM")
ENVIRONMENT = {f"{limit}_THREADS": str(THREADS) for limit in _THREAD_LIMITS} | {
    "PYTHONHASHSEED": "0",
    # glibc would hand each step's large arrays back to the system, and fault them in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**30),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
}
_SECONDS_BETWEEN_CHECKS = 0.1
_WORKER_PROGRAM = "from levbench.runs.worker import main; main()"


class _Worker(NamedTuple):
    process: subprocess.Popen[bytes]
    connection: Connection
    environment: dict[str, str]


class Launcher:
    """Owns at most one worker process, and starts another after any that had to be killed."""

    def __init__(self) -> None:
        self._worker: _Worker | None = None
        self._libraries: set[str] = set()  # that the worker has imported for its jobs

    def run(
        self, job: Job, progress: Callable[[float], None], cancelled: Callable[[], bool]
    ) -> Result:
        """The job's result, or else how it ended."""
        start = monotonic()
        result = self._wait(job, progress, cancelled)
        return result.model_copy(update={"seconds": monotonic() - start, "threads": THREADS})

    def close(self) -> None:
        """Kill the worker, with all that it started."""
        worker, self._worker = self._worker, None
        if worker:
            with suppress(OSError):
                os.killpg(worker.process.pid, signal.SIGKILL)
            worker.process.wait()

    def _wait(
        self, job: Job, progress: Callable[[float], None], cancelled: Callable[[], bool]
    ) -> Result:
        deadline = monotonic() + (job.timeout or float("inf"))
        process, connection, _ = self._worker_for(job)
        with suppress(EOFError, OSError):
            connection.send(job)
            while process.poll() is None:
                if connection.poll(_SECONDS_BETWEEN_CHECKS):
                    if isinstance(message := connection.recv(), Result):
                        return message
                    progress(message)
                if cancelled() or monotonic() > deadline:
                    self.close()
                    return Result(status="timeout", reason=f"stopped after {job.timeout or 0:g} s")
        self.close()
        return Result(status="failed", reason=cause_of_death(process.wait()))

    def _worker_for(self, job: Job) -> _Worker:
        # A job inherits the worker's libraries, and another job's would count as its memory.
        libraries, environment = set(job.subject.code.slow_libraries), _environment(job)
        if worker := self._worker:
            suits_job = self._libraries <= libraries and worker.environment == environment
            if worker.process.poll() is not None or not suits_job:
                self.close()
        self._libraries = libraries
        self._worker = self._worker or _start(environment)
        return self._worker


def _environment(job: Job) -> dict[str, str]:
    redirect_library_caches()
    environment = os.environ | ENVIRONMENT
    if any(isinstance(choice.origin, InMemory) for choice in job.plugins.values()):
        # An object may use any module that its script could import.
        environment["PYTHONPATH"] = os.pathsep.join(entry or "." for entry in sys.path)
    return environment


def _start(environment: dict[str, str]) -> _Worker:
    ours, theirs = Pipe()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", _WORKER_PROGRAM, str(theirs.fileno())],
            stdin=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            env=environment,
            start_new_session=True,
        )
    return _Worker(process, ours, environment)
