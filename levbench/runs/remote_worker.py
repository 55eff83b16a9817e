"""What runs inside a Dask worker."""

import os
import socket
from contextlib import AbstractContextManager, closing, nullcontext
from typing import Any

from distributed import Semaphore, Worker, WorkerPlugin, get_client, get_worker

from levbench.data import stored
from levbench.errors import Damaged
from levbench.io.files import write_atomically
from levbench.keys import key_of
from levbench.records import Result
from levbench.runs.backend import JOBS_ON_A_GPU, data_file, on_this_machine
from levbench.runs.fitting import model_path
from levbench.runs.launcher import Launcher
from levbench.runs.parcel import Parcel

_cancelled: set[str] = set()  # the keys of tasks that nobody waits for any more


class Cancellations(WorkerPlugin):
    """Dask cannot stop a task that has started, but it tells a plugin when one is given up."""

    name = "levbench-cancellations"
    idempotent = True

    def transition(self, key: Any, start: str, finish: str, **details: Any) -> None:
        if finish == "cancelled":
            _cancelled.add(key)
        else:
            _cancelled.discard(key)


def run_parcel(parcel: Parcel, data_key: str, task_key: str) -> tuple[Result, bytes]:
    """Run a job as a local run would. Gives its result, and its model if that is new."""
    job = on_this_machine(parcel.unpack())
    _fetch_data(job.conditions.data, data_key)
    with _turn_on(job.conditions.device), closing(Launcher()) as launcher:
        result = launcher.run(job, lambda share: None, lambda: task_key in _cancelled)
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


def _turn_on(device: str) -> AbstractContextManager[Any]:
    """Dask places jobs by its count of threads, which knows nothing of a GPU's memory."""
    if device == "cpu":
        return nullcontext()
    return Semaphore(JOBS_ON_A_GPU, f"levbench-gpu-{gpu_of(device)}")


def _fetch_data(digest: str, data_key: str) -> None:
    try:
        stored.read(data_file(digest))
    except (OSError, Damaged):
        write_atomically(data_file(digest), get_client().get_metadata(data_key))
