"""The process that runs jobs, each in a child of its own, so that nothing a job does outlives it.

Jobs arrive over a connection from the launcher. When that closes, because the run timed out, was
interrupted or was killed, this process ends its whole group.
"""

import multiprocessing
import os
import signal
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection, wait
from time import monotonic
from typing import Any

from levbench.keys.sources import plugin_packages
from levbench.keys.syntax import syntax_of
from levbench.records import Result
from levbench.runs.job import Job
from levbench.runs.perform import perform

_SECONDS_BETWEEN_REPORTS = 0.5  # of progress
_SECONDS_BETWEEN_CHECKS = 0.05  # that the child still lives


def start_method() -> str:
    """A fork spares each job the import of torch. On macOS, system libraries do not survive one."""
    return "fork" if sys.platform == "linux" else "spawn"


def serve(launcher: Connection) -> None:
    """Answer each job with shares of progress, and then with its result."""
    try:
        with suppress(EOFError, ConnectionError):
            while True:
                launcher.send(_supervise(launcher.recv(), launcher))
    except Exception:
        traceback.print_exc()
    finally:
        os.killpg(0, signal.SIGKILL)


def _supervise(job: Job, launcher: Connection) -> Result:
    if start_method() == "fork":
        _prepare_for(job)
    processes: Any = multiprocessing.get_context(start_method())
    from_child, to_parent = processes.Pipe(duplex=False)
    child = processes.Process(target=_work, args=(job, to_parent))
    child.start()
    to_parent.close()
    with from_child, suppress(_ChildEnded):
        while not isinstance(message := _next_message(child, from_child, launcher), Result):
            launcher.send(message)
        child.join()
        return message
    child.join()
    return Result(status="failed", reason=cause_of_death(child.exitcode))


def _prepare_for(job: Job) -> None:
    """Do once here what each forked child would otherwise do for itself."""
    for library in job.subject.code.slow_libraries:
        import_module(library)
    if "numba" in job.subject.code.slow_libraries:  # it loads most of itself at the first call
        import_module("numba.core.registry").cpu_target.target_context.refresh()
    plugin_packages()
    for file in (file for choice in job.plugins.values() for file in choice.code.files):
        with suppress(Exception):  # the child reports a file that has gone or been spoilt
            syntax_of(file)


class _ChildEnded(Exception):
    pass


def _next_message(child: Any, from_child: Connection, launcher: Connection) -> float | Result:
    while True:
        was_alive = child.is_alive()
        ready = wait([from_child, launcher], _SECONDS_BETWEEN_CHECKS)
        if launcher in ready:  # it says nothing during a job, so it has gone
            raise EOFError
        if from_child in ready:
            try:
                return from_child.recv()
            except EOFError, OSError:
                raise _ChildEnded from None
        if not was_alive:  # a process that it started may be holding the pipe open
            raise _ChildEnded


def _work(job: Job, parent: Connection) -> None:
    last_report = monotonic()

    def progress(share: float) -> None:
        nonlocal last_report
        if monotonic() - last_report > _SECONDS_BETWEEN_REPORTS:
            last_report = monotonic()
            parent.send(float(share))

    parent.send(perform(job, progress))
    sys.stdout.flush()
    os._exit(0)  # without waiting for any thread that a plugin left running


def cause_of_death(exit_code: int) -> str:
    """Why a process that gave no result ended."""
    if exit_code >= 0:
        return f"its process exited with status {exit_code}"
    hint = ", perhaps for want of memory" if exit_code == -signal.SIGKILL else ""
    return f"its process was killed by signal {-exit_code} ({signal.strsignal(-exit_code)}){hint}"


def main() -> None:
    """Serve the launcher whose file descriptor is this process's argument."""
    os.dup2(2, 1)  # what a method prints is progress, and no table
    serve(Connection(int(sys.argv[1])))
