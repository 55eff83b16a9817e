"""Running jobs on a Dask cluster whose workers share no disk with us."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from time import monotonic, sleep
from typing import Any
from uuid import uuid4

from distributed import Client, Future, KilledWorker

from levbench.data import stored
from levbench.data.dataset import Dataset
from levbench.errors import UserError
from levbench.io.files import write_atomically
from levbench.records import Result
from levbench.runs.backend import JOBS_ON_A_GPU, Finished, OnProgress
from levbench.runs.fitting import model_path
from levbench.runs.job import Job
from levbench.runs.machine import Machine
from levbench.runs.parcel import Parcel
from levbench.runs.perform import result_of_error
from levbench.runs.remote_worker import Cancellations, gpu_of, label_of, run_parcel

_CONNECT_SECONDS = 10
_SECONDS_BETWEEN_CHECKS = 0.2


class SchedulerLost(ConnectionError):
    """The cluster is gone. Like a full disk, that stops a run and keeps its finished cells."""


class Remote:
    """The `Backend` of `--scheduler`."""

    def __init__(
        self, address: str, probe: Callable[[], Machine], jobs: int | None, timeout: float | None
    ) -> None:
        try:
            self._client = Client(address, set_as_default=False, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise UserError(
                f"no Dask scheduler answers at {address}: start one with `dask scheduler` ({error})"
            ) from None
        self._address, self._most_jobs, self._timeout = address, jobs, timeout
        self._data_key = f"levbench-{uuid4().hex}"
        self._gpus: dict[str, str] = {}  # by worker
        self._timing_worker = ""
        try:
            self._client.wait_for_workers(1)  # a batch queue may take hours
            self._client.register_plugin(Cancellations())
            self.machines: list[Machine] = list(self._client.run(probe).values())
            _check_alike(self.machines)
            self.slots = self._slots(self._workers())
        except BaseException:
            self._client.close()
            raise

    def share(self, dataset: Dataset) -> None:
        # Kept on the scheduler: scattered data would be lost with the workers that held it.
        self._ask(self._client.set_metadata, self._data_key, stored.dumps(dataset))

    def run(self, jobs: list[Job], on_progress: OnProgress, *, alone: bool) -> Iterator[Finished]:
        waiting, running = list(jobs), dict[Future, Job]()
        last_had_workers = monotonic()
        while waiting or running:
            for future in [each for each in running if each.status in ("finished", "error")]:
                job = running.pop(future)
                yield job, self._result(job, future)
            if any(future.cancelled() for future in running):
                raise self._lost()
            if workers := self._workers():
                last_had_workers = monotonic()
            elif self._timeout and monotonic() - last_had_workers > self._timeout:
                raise SchedulerLost(f"the Dask cluster has had no worker for {self._timeout:g} s")
            while workers and waiting and len(running) < (1 if alone else self._slots(workers)):
                on_progress(job := waiting.pop(0), 0)
                running[self._submit(job, self._one_of(workers) if alone else None)] = job
            sleep(_SECONDS_BETWEEN_CHECKS)

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(SchedulerLost):
                self._ask(self._client.set_metadata, self._data_key, None)
        with suppress(OSError):
            self._client.close()

    def _submit(self, job: Job, worker: str | None) -> Future:
        preferred = {"workers": [worker], "allow_other_workers": True} if worker else {}
        parcel, key = Parcel.of(job), f"levbench-{uuid4().hex}"
        return self._ask(
            self._client.submit, run_parcel, parcel, self._data_key, key, key=key, **preferred
        )

    def _result(self, job: Job, future: Future) -> Result:
        if future.status == "error":
            error = self._ask(future.exception)
            if isinstance(error, KilledWorker):
                deaths = error.allowed_failures + 1
                reason = f"{deaths} Dask workers died while running it, perhaps for want of memory"
                return Result(status="failed", reason=reason)
            return result_of_error(error)
        result, model = self._ask(future.result)
        if model:
            with suppress(OSError):  # it is then fitted again where it is next needed
                write_atomically(model_path(job.fit_key), model)
        return result

    def _workers(self) -> dict[str, int]:
        """How many threads each worker has now. They come and go, as under a batch queue."""
        return self._ask(self._client.nthreads)

    def _slots(self, workers: dict[str, int]) -> int:
        slots = sum(workers.values())
        if (device := self.machines[0].device) != "cpu":
            if new := [worker for worker in workers if worker not in self._gpus]:
                self._gpus |= self._ask(
                    self._client.run, gpu_of, device, workers=new, on_error="ignore"
                )
            threads: dict[str, int] = defaultdict(int)
            for worker, count in workers.items():
                threads[self._gpus.get(worker, worker)] += count
            slots = sum(min(count, JOBS_ON_A_GPU) for count in threads.values())
        return min(slots, self._most_jobs or slots)

    def _one_of(self, workers: dict[str, int]) -> str:
        """Timings that share a table come from one worker, for as long as it lives."""
        if self._timing_worker not in workers:
            self._timing_worker = address = min(workers)
            labels = self._ask(self._client.run, label_of, workers=[address], on_error="ignore")
            print(f"Timing on {labels.get(address, 'a worker')} at {address}", file=sys.stderr)
        return self._timing_worker

    def _ask(self, request: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Dask has many kinds of error for a scheduler that has gone."""
        if self._client.status != "running":
            raise self._lost()
        try:
            return request(*arguments, **options)
        except Exception as error:
            raise self._lost() from error

    def _lost(self) -> SchedulerLost:
        return SchedulerLost(f"the Dask scheduler at {self._address} was lost")


def _check_alike(machines: list[Machine]) -> None:
    first = machines[0]
    for other in machines:
        if other.device != first.device:
            raise UserError("only some workers have a working GPU: use --device cpu")
        for library, version in first.versions.items():
            if other.versions[library] != version:
                raise UserError(
                    f"the workers have {library} {version} and {other.versions[library]}: "
                    "install one version on all"
                )
