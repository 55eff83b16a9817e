"""Running jobs on a Dask cluster whose workers share no disk with us."""

import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from time import monotonic, sleep
from typing import Any, NamedTuple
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
from levbench.runs.remote_worker import Cancellations, gpu_of, label_of, prepare, run_parcel

_CONNECT_SECONDS = 10
_FETCH_SECONDS = 60  # for a result, before the cluster is looked at again
_RESTART_SECONDS = 30  # that a nanny gets to replace its worker, however short --timeout is
_SECONDS_BETWEEN_CHECKS = 0.05

Workers = dict[str, int]  # how many threads each has, by its address


class SchedulerLost(ConnectionError):
    """The cluster is gone. Like a full disk, that stops a run and keeps its finished cells."""


class _Sent(NamedTuple):
    job: Job
    worker: str | None  # that it was meant for, if the choice was not left to Dask


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Ctrl-C can make Dask cancel a request before it has begun, which it logs as an error."""
    return "sync.<locals>.cancel" not in record.getMessage()


class Remote:
    """The `Backend` of `--scheduler`."""

    def __init__(
        self, address: str, probe: Callable[[], Machine], jobs: int | None, timeout: float | None
    ) -> None:
        logging.getLogger("tornado.application").addFilter(_is_worth_logging)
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
            self._wait_for_workers(timeout=None)  # a batch queue may take hours
            self._client.register_plugin(Cancellations())
            self.machines: list[Machine] = []
            while not self.machines:  # the first worker may have left already
                workers = self._wait_for_workers(timeout=None)
                self.machines = list(self._client.run(prepare, probe).values())
            _check_alike(self.machines)
            self._device = self.machines[0].device
            self.slots = self._slots(workers)
        except BaseException:
            self.close()
            raise

    def share(self, dataset: Dataset) -> None:
        # Kept on the scheduler: scattered data would be lost with the workers that held it.
        self._ask(self._client.set_metadata, self._data_key, stored.dumps(dataset))

    def run(self, jobs: list[Job], on_progress: OnProgress, *, alone: bool) -> Iterator[Finished]:
        given_up: list[Finished] = []
        for job, result in self._attempts(jobs, on_progress, alone):
            if isinstance(result, KilledWorker):
                deaths = result.allowed_failures + 1
                reason = f"{deaths} Dask workers died while running it, perhaps for want of memory"
                given_up.append((job, Result(status="failed", reason=reason)))
            else:
                yield job, result
        if len(given_up) > 1 and not alone:
            # Dask blames a death on every job that the worker had. Alone, only the cause fails.
            yield from self.run([job for job, _ in given_up], on_progress, alone=True)
        else:
            yield from given_up

    def close(self) -> None:
        with suppress(SchedulerLost):
            self._ask(self._client.set_metadata, self._data_key, None)
        logging.disable(logging.CRITICAL)  # Dask logs tracebacks as it leaves a lost scheduler
        try:
            with suppress(OSError):
                self._client.close()
        finally:
            logging.disable(logging.NOTSET)

    def _attempts(
        self, jobs: list[Job], on_progress: OnProgress, alone: bool
    ) -> Iterator[tuple[Job, Result | KilledWorker]]:
        """Send jobs as slots come free, and give each one's outcome as it ends."""
        waiting = list(jobs)
        running: dict[Future, _Sent] = {}
        while waiting or running:
            workers = self._wait_for_workers(self._timeout)
            while waiting and len(running) < (1 if alone else self._slots(workers)):
                job = waiting.pop(0)
                worker = self._one_of(workers) if alone else self._least_busy(workers, running)
                on_progress(job, 0)
                running[self._submit(job, worker)] = _Sent(job, worker)
            sleep(_SECONDS_BETWEEN_CHECKS)
            for future, (job, _) in list(running.items()):
                if outcome := self._outcome(job, future):
                    del running[future]
                    yield job, outcome

    def _submit(self, job: Job, worker: str | None) -> Future:
        preferred = {"workers": [worker], "allow_other_workers": True} if worker else {}
        key = f"levbench-{uuid4().hex}"
        takes_turns = self._device != "cpu" and not self._most_jobs
        arguments = Parcel.of(job), self._data_key, key, takes_turns
        return self._ask(self._client.submit, run_parcel, *arguments, key=key, **preferred)

    def _outcome(self, job: Job, future: Future) -> Result | KilledWorker | None:
        """None while the job has yet to end."""
        if future.cancelled():
            raise self._lost()
        if future.status not in ("finished", "error"):
            return None
        try:
            result, model = future.result(timeout=_FETCH_SECONDS)
        except KilledWorker as error:
            return error
        except Exception as error:
            if future.status == "error":
                return result_of_error(error)
            return None  # the result went with its worker, so Dask runs the job again
        if model:
            with suppress(OSError):  # it is then fitted again where it is next needed
                write_atomically(model_path(job.fit_key), model)
        return result

    def _wait_for_workers(self, timeout: float | None) -> Workers:
        """The workers, once there are any. They come and go, as under a batch queue."""
        if workers := self._ask(self._client.nthreads):
            return workers
        print(f"Waiting for a Dask worker to join {self._address}", file=sys.stderr)
        patience = max(timeout, _RESTART_SECONDS) if timeout else float("inf")
        start = monotonic()
        while not (workers := self._ask(self._client.nthreads)):
            if monotonic() - start > patience:
                raise SchedulerLost(f"the Dask cluster has had no worker for {patience:g} s")
            sleep(_SECONDS_BETWEEN_CHECKS)
        return workers

    def _slots(self, workers: Workers) -> int:
        """A job for each thread, but only a few for each GPU unless --jobs says how many."""
        if self._most_jobs:
            return min(sum(workers.values()), self._most_jobs)
        if self._device == "cpu":
            return sum(workers.values())
        threads: Counter[str] = Counter()
        for worker, gpu in self._gpus_of(workers).items():
            threads[gpu] += workers[worker]
        return sum(min(count, JOBS_ON_A_GPU) for count in threads.values())

    def _least_busy(self, workers: Workers, running: dict[Future, _Sent]) -> str | None:
        """Dask knows nothing of GPUs, and might queue jobs for one while another stands idle."""
        if self._device == "cpu":
            return None
        gpus = self._gpus_of(workers)
        on_worker = Counter(sent.worker for sent in running.values())
        on_gpu = Counter(gpus.get(sent.worker or "") for sent in running.values())
        free = [worker for worker, threads in workers.items() if on_worker[worker] < threads]
        return min(free, key=lambda worker: on_gpu[gpus[worker]], default=None)

    def _gpus_of(self, workers: Workers) -> dict[str, str]:
        if new := [worker for worker in workers if worker not in self._gpus]:
            self._gpus |= self._ask_workers(new, gpu_of, self._device)
        return {worker: self._gpus.get(worker, worker) for worker in workers}

    def _one_of(self, workers: Workers) -> str:
        """Timings that share a table come from one worker, for as long as it lives."""
        if self._timing_worker not in workers:
            self._timing_worker = address = min(workers)
            label = self._ask_workers([address], label_of).get(address, "a worker")
            print(f"One job at a time on {label} at {address}", file=sys.stderr)
        return self._timing_worker

    def _ask_workers(
        self, workers: list[str], question: Callable[..., str], *arguments: Any
    ) -> dict[str, str]:
        """The answers of those that are still there."""
        run = self._client.run
        return self._ask(run, question, *arguments, workers=workers, on_error="ignore")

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
