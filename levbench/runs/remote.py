"""Running jobs on a Dask cluster whose workers share no disk with us."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from distributed import Client, get_client, get_worker
from joblib import Parallel, delayed
from joblib._dask import DaskDistributedBackend

from levbench.data import stored
from levbench.data.dataset import Dataset
from levbench.errors import UserError, one_line
from levbench.io.files import cache_dir, write_atomically
from levbench.runs.fitting import key_of, model_path
from levbench.runs.launcher import Job, Launcher
from levbench.runs.local import Finished, Report, data_file
from levbench.runs.machine import probe


class Remote:
    def __init__(self, address: str, device: str, jobs: int | None) -> None:
        try:
            self._client = Client(address, set_as_default=False, timeout=10)
        except (OSError, ValueError) as error:
            raise UserError(
                f"no Dask scheduler answers at {address}: start one with `dask scheduler` ({error})"
            ) from None
        self._client.wait_for_workers(1)  # a batch queue may take hours
        self.machines = sorted(set(self._client.run(probe, device).values()))
        if len({(machine.device, machine.torch) for machine in self.machines}) > 1:
            raise UserError("the workers differ in device or torch version: install one on all")
        self._limit = jobs
        self.slots = min(jobs or 2**31, sum(self._client.nthreads().values()))
        self._data = f"levbench-{uuid4().hex}"

    def share(self, dataset: Dataset) -> None:
        # Kept on the scheduler: scattered data would be lost with the workers that held it.
        self._client.set_metadata(self._data, stored.dumps(dataset))

    def run(self, jobs: list[Job], report: Report, *, alone: bool) -> Iterator[Finished]:
        def send(job: Job) -> object:
            report(job.key, 0)
            path = model_path(job.fit_key)
            model = path.read_bytes() if path.exists() and not job.force else b""
            job, files = _pack(job)
            return delayed(_run_there)(job, files, model, self._data)

        fit_keys = {job.key: job.fit_key for job in jobs}
        # joblib refills as many calls as it has workers, so a limit is kept by sending in groups.
        group = 1 if alone else self._limit or len(jobs)
        for start in range(0, len(jobs), max(group, 1)):
            backend = _AlwaysRemote(client=self._client)
            dispatch = Parallel(
                -1, backend, return_as="generator_unordered", batch_size=1, pre_dispatch="all"
            )
            for key, result, model in dispatch(map(send, jobs[start : start + group])):
                if model:
                    with suppress(OSError):
                        write_atomically(model_path(fit_keys[key]), model)
                yield key, result

    def close(self) -> None:
        with suppress(Exception):  # the scheduler may be what went away
            self._client.set_metadata(self._data, None)
        self._client.close()


class _AlwaysRemote(DaskDistributedBackend):
    def effective_n_jobs(self, n_jobs: int) -> int:
        """With one worker thread, joblib would run the jobs on this machine instead."""
        return max(2, sum(self.client.nthreads().values()))


def _pack(job: Job) -> tuple[Job, dict[str, bytes]]:
    """A plugin file and the helpers beside it, by their paths from its folder."""
    if not (job.entry and job.entry.file):
        return job, {}
    folder = Path(job.entry.file).parent
    beside = [path for path in map(Path, job.plugin_files) if path.is_relative_to(folder)]
    return job, {str(path.relative_to(folder)): path.read_bytes() for path in beside}


def _run_there(
    job: Job, files: dict[str, bytes], model: bytes, data: str
) -> tuple[str, dict, bytes]:
    """On a worker: put the job's files in its own cache, run it, and send back any new model."""
    launcher, fitted, worker = Launcher(), model_path(job.fit_key), get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    try:
        job = replace(job, data_file=str(_fetch(data, job.terms.data)))
        if job.entry and files:
            folder = cache_dir() / "plugins" / key_of(files)
            for name, content in files.items():
                write_atomically(folder / name, content)
            job = replace(
                job, entry=replace(job.entry, file=str(folder / Path(job.entry.file).name))
            )
        if model:
            write_atomically(fitted, model)
        result = launcher.run(job, lambda share: None, lambda: task.state == "cancelled")
        return job.key, result, fitted.read_bytes() if fitted.exists() and not model else b""
    except Exception as error:  # joblib would give up on every other job
        return job.key, {"status": "failed", "reason": one_line(error)}, b""
    finally:
        launcher.close()


def _fetch(data: str, digest: str) -> Path:
    path = data_file(digest)
    try:
        stored.read(path)
    except (OSError, ValueError):
        write_atomically(path, get_client().get_metadata(data))
    return path
