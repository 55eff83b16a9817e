"""Making the records that a plan lacks."""

import sys
from dataclasses import asdict, replace

from levbench.errors import Damaged
from levbench.keys.opened import still_hold
from levbench.records import Cell, Folder, Record, Result
from levbench.runs.backend import Backend
from levbench.runs.fitting import model_path
from levbench.runs.job import Job
from levbench.runs.plan import Stage, Work
from levbench.runs.progress import Progress, one_of_each_first
from levbench.runs.saved import Saved


class Execution:
    """One plan's way through its stages. `records` always holds what has been made so far."""

    def __init__(self, work: Work, folder: Folder) -> None:
        self.work, self.folder = work, folder
        self.records: dict[str, Record] = {}
        self._outdated: list[Record] = []

    def reuse_stored(self) -> None:
        """Take each stored record that succeeded, if the files that it read are as they were."""
        for key, job in self.work.jobs.items():
            try:
                record = self.folder.load(key)
            except Damaged:
                label = job.subject.label
                print(
                    f"{self.folder.file(key)} is damaged, so {label} is computed again.",
                    file=sys.stderr,
                )
                continue
            if record and record.status == "ok":
                if still_hold(record.files, job.code):
                    self.records[key] = record
                else:
                    self._outdated.append(record)

    @property
    def has_jobs_left(self) -> bool:
        return not self.work.jobs.keys() <= self.records.keys()

    def run(self, backend: Backend, *, refit: bool, live: bool) -> None:
        """Go stage by stage. The first fits the models, and the rest find them in the cache."""
        for record in self._outdated:
            self.folder.set_aside(record)
        tried: set[str] = set()  # the fits that this run has asked for
        for number, stage in enumerate(self.work.stages):
            cells = self._cells_waiting_for(stage)
            for key in cells.keys() & self.work.obstacles.keys():
                self._keep(key, cells.pop(key), stage, self.work.obstacles[key])
            jobs = one_of_each_first([self.work.jobs[key] for key in cells])
            if number == 0:
                jobs = [replace(job, refit=refit or self._failed_before(job)) for job in jobs]
            elif stage.timed:
                _refit([job for job in jobs if job.fit_key not in tried], backend, live)
            tried |= {job.fit_key for job in jobs}
            verb = "Timed" if stage.timed else "Measured" if number else "Fitted"
            slots = 1 if stage.timed else backend.slots
            with Progress(verb, jobs, slots, live, fitting=number == 0) as progress:
                for job, result in backend.run(jobs, progress.advance, alone=stage.timed):
                    self._keep(job.key, cells[job.key], stage, result)
                    progress.finish(job, result)

    def _cells_waiting_for(self, stage: Stage) -> dict[str, Cell]:
        """By the key of the record that they lack. A cell stops at its first failure."""
        waiting = {}
        for cell in self.work.plan.cells:
            key = cell.records.get(stage.task.name)
            made = (self.records[each] for each in cell.records.values() if each in self.records)
            if key and key not in self.records and not any(record.failed for record in made):
                waiting[key] = cell
        return waiting

    def _failed_before(self, job: Job) -> bool:
        """After a failure no cached fit is trusted: it may be what --force meant to replace."""
        return self.folder.file(job.key, "failed").exists()

    def _keep(self, key: str, cell: Cell, stage: Stage, result: Result) -> None:
        job = self.work.jobs.get(key)
        self.records[key] = record = Record(
            key=key,
            task=stage.task.name,
            task_params=stage.task.params,
            run=job.run if job else "",
            timed=stage.timed,
            method=cell.implementation or cell.name,
            params=cell.params,
            dataset=self.work.plan.data.name,
            conditions=asdict(job.conditions) if job else {},
            **dict(result),
        )
        self.folder.save(record)


def _refit(timings: list[Job], backend: Backend, live: bool) -> None:
    """Fit side by side the models that the cache lacks. Each timing would fit its own, alone.

    A fit that fails here is left to its timing, which records the reason.
    """
    jobs = [
        replace(job, plugins={"method": job.subject})
        for job in timings
        if "method" in job.plugins
        and not isinstance(job.subject.origin, Saved)
        and not model_path(job.fit_key).exists()
    ]
    with Progress("Refitted", jobs, backend.slots, live) as progress:
        for job, result in backend.run(jobs, progress.advance, alone=False):
            progress.finish(job, result)
