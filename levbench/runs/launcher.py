"""Handing a job to a worker process, and stopping it when it must stop."""

import json
import os
import select
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from time import monotonic
from typing import Any

from levbench.registry import Entry
from levbench.runs.fitting import Terms

THREADS = 1  # for every cell, so that its result does not depend on --jobs

_THREAD_LIMITS = ("OMP_NUM", "MKL_NUM", "OPENBLAS_NUM", "NUMBA_NUM", "VECLIB_MAXIMUM")
ENVIRONMENT = {f"{limit}_THREADS": str(THREADS) for limit in _THREAD_LIMITS} | {
    "PYTHONHASHSEED": "0",
    # glibc would hand each step's large arrays back to the system, and fault them in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**30),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",
}


@dataclass(frozen=True)
class Job:
    """One task on one cell: all that a worker needs to know."""

    key: str
    label: str
    name: str
    task: str
    task_digest: str
    terms: Terms
    entry: Entry | None = None  # None for a rival, which has no method
    params: dict[str, Any] = field(default_factory=dict)
    fit_key: str = ""
    preload: tuple[str, ...] = ()
    plugin_files: tuple[str, ...] = ()
    data_file: str = ""
    force: bool = False
    timeout: float | None = None


class Launcher:
    """Owns at most one worker process, and starts another after any that had to be killed."""

    def __init__(self) -> None:
        self._worker: subprocess.Popen[bytes] | None = None
        self._loaded: set[str] = set()

    def run(
        self, job: Job, progress: Callable[[float], None], cancelled: Callable[[], bool]
    ) -> dict[str, Any]:
        """The job's result, or else how it ended."""
        start = monotonic()
        result: dict[str, Any] = {}
        for message in self._messages(job):
            if "progress" in message:
                progress(message["progress"])
            result = message.get("result", result)
            if "exit" in message:
                result = result or {"status": "failed", "reason": _death(message["exit"])}
                break
            if cancelled() or (job.timeout and not result and monotonic() - start > job.timeout):
                self.close()
                result = {"status": "timeout", "reason": f"stopped after {job.timeout or 0:g} s"}
                break
        return result | {"seconds": monotonic() - start, "threads": THREADS}

    def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            with suppress(OSError), worker:
                os.killpg(worker.pid, signal.SIGKILL)

    def _messages(self, job: Job) -> Iterator[dict[str, Any]]:
        """What the worker says, with an empty message whenever it has been silent for a moment."""
        # A job inherits the worker's libraries, and another job's would count as its memory.
        if self._worker and (self._worker.poll() is not None or self._loaded - set(job.preload)):
            self.close()
        self._loaded = set(job.preload)
        if not self._worker:
            self._worker = subprocess.Popen(
                [sys.executable, "-P", "-m", "levbench.runs.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | ENVIRONMENT,
                start_new_session=True,
            )
        worker, unread = self._worker, b""
        assert worker.stdin and worker.stdout
        with suppress(BrokenPipeError):
            worker.stdin.write(json.dumps(asdict(job), default=str).encode() + b"\n")
            worker.stdin.flush()
        while True:
            if not select.select([worker.stdout], [], [], 0.1)[0]:
                yield {}
            elif received := os.read(worker.stdout.fileno(), 2**20):
                *lines, unread = (unread + received).split(b"\n")
                for line in lines:
                    with suppress(json.JSONDecodeError):
                        yield json.loads(line)
            else:
                self.close()
                yield {"exit": worker.returncode}


def _death(code: int) -> str:
    if code >= 0:
        return f"its process exited with status {code}"
    hint = ", perhaps for want of memory" if code == -signal.SIGKILL else ""
    return f"its process was killed by signal {-code} ({signal.strsignal(-code)}){hint}"
