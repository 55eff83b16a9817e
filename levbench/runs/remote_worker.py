"""What runs inside a Dask worker."""

import asyncio
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from distributed import Reschedule, Semaphore, Worker, WorkerPlugin, get_client, get_worker

from levbench.data import stored
from levbench.errors import Damaged
from levbench.io.files import write_atomically
from levbench.keys import key_of
from levbench.records import Result
from levbench.runs.backend import JOBS_ON_A_GPU, data_file, on_this_machine
from levbench.runs.fitting import model_path
from levbench.runs.launcher import Launcher
from levbench.runs.machine import Machine
from levbench.runs.parcel import Parcel

_idle: list[Launcher] = []  # kept between jobs, which spares each the import of its libraries


class Cancellations(WorkerPlugin):
    """Dask cannot stop a task that has started, but it tells a plugin when one is given up."""

    name = "levbench-cancellations"
    idempotent = True

    def setup(self, worker: Worker) -> None:
        self._given_up: set[str] = set()  # the keys of tasks that nobody waits for any more
        self._closing = False

    def teardown(self, worker: Worker) -> None:
        self._closing = True

    def transition(self, key: Any, start: str, finish: str, **details: Any) -> None:
        if start == "executing" and finish in ("released", "cancelled"):
            self._given_up.add(key)
        else:
            self._given_up.discard(key)

    def covers(self, key: str) -> bool:
        """Whether the task with this key should stop."""
        return self._closing or key in self._given_up


async def prepare(probe: Callable[[], Machine]) -> Machine:
    """Make this worker ready for a new run, and describe its machine."""
    with suppress(IndexError):
        while True:  # their libraries may have been upgraded since the last run
            _idle.pop().close()
    return await asyncio.to_thread(probe)  # a GPU is slow to start, and Dask must answer meanwhile


def run_parcel(
    parcel: Parcel, data_key: str, task_key: str, takes_turns: bool
) -> tuple[Result, bytes]:
    """Run a job as a local run would. Gives its result, and its model if that is new."""
    cancellations: Any = get_worker().plugins[Cancellations.name]

    def stop_if_cancelled() -> bool:
        if cancellations.covers(task_key):
            raise Reschedule  # it has no result, and runs elsewhere if it is still wanted
        return False

    job = on_this_machine(parcel.unpack())
    _fetch_data(job.conditions.data, data_key)
    turn = _turn_on(job.conditions.device) if takes_turns else nullcontext()
    with turn, _launcher() as launcher:
        result = launcher.run(job, lambda share: None, stop_if_cancelled)
    result.worker = label_of(get_worker())
    cached = model_path(job.fit_key)
    model = cached.read_bytes() if cached.exists() else b""
    return result, b"" if model == parcel.model else model


def label_of(dask_worker: Worker) -> str:
    """The worker's `--name`. One that has none gets a label that does not give its host away."""
    name = str(dask_worker.name)
    return f"worker-{key_of(name)[:6]}" if "://" in name else name


def gpu_of(device: str) -> str:
    """A name that is the same in all the workers that share one GPU."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    number = int(device.partition(":")[2] or 0)
    return key_of(socket.gethostname(), "".join(visible[number : number + 1]) or str(number))


def _turn_on(device: str) -> Semaphore:
    """Dask moves the jobs of a lost worker by its count of threads, whatever GPU they share."""
    return Semaphore(JOBS_ON_A_GPU, f"levbench-gpu-{gpu_of(device)}")


@contextmanager
def _launcher() -> Iterator[Launcher]:
    try:
        launcher = _idle.pop()
    except IndexError:
        launcher = Launcher()
    try:
        yield launcher
    except BaseException:
        launcher.close()
        raise
    _idle.append(launcher)


def _fetch_data(digest: str, data_key: str) -> None:
    try:
        stored.read(data_file(digest))
    except OSError, Damaged:
        write_atomically(data_file(digest), get_client().get_metadata(data_key))
