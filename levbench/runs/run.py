"""One run from start to end: plan, do what has no record yet, report."""

import re
import sys
from contextlib import closing, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from levbench.data.load import load_dataset
from levbench.errors import UserError
from levbench.records import Damaged, Folder, Plan, Record
from levbench.report.results import Results
from levbench.report.write import write_reports
from levbench.runs.launcher import Job
from levbench.runs.local import Local
from levbench.runs.options import Options
from levbench.runs.plan import Work, make_plan
from levbench.runs.progress import Progress
from levbench.runs.rows import choose_rows
from levbench.runs.suite import load_suite

if TYPE_CHECKING:
    from levbench.runs.remote import Remote


def run(suite: str | Path, **options: Any) -> pd.DataFrame:
    """Run a suite and return a row for each cell. The options are the command line's."""
    results, stopped = conduct(Options(suite, **options))
    if stopped:
        raise stopped
    return results.table()


def conduct(options: Options) -> tuple[Results, BaseException | None]:
    """The results so far, and what cut the run short if anything did."""
    name, suite = load_suite(options.suite)
    chosen = choose_rows(suite, options)
    with closing(_backend(options)) as backend:
        dataset = load_dataset(options.data or suite.data, options.references)
        work = make_plan(name, suite, options, chosen, dataset, backend.machines)
        folder = Folder(Path(options.out or _default_out(name, dataset.name, options.budget)))
        found = {} if options.force else _find_records(folder, work)
        _say(_outline(work, found, folder, backend.slots))
        if options.dry_run:
            return Results(work.plan, found), None

        _say_what_is_replaced(folder, work.plan)
        work.plan.save(folder.plan_file)
        stopped: BaseException | None = None
        try:
            if any(job.key not in found for job in work.fits + work.timings):
                backend.share(dataset)
            _execute(work, found, folder, backend)
        except (KeyboardInterrupt, OSError) as error:
            stopped = error

    results = Results(work.plan, found)
    try:
        work.plan.save(folder.plan_file)  # another run may have used the folder meanwhile
        write_reports(results, folder.path)
        _say(f"Reports are in {folder.path}")
    except OSError as error:
        stopped = stopped or error
    return results, stopped


def _backend(options: Options) -> "Local | Remote":
    if not options.scheduler:
        return Local(options.device, options.jobs)
    try:
        from levbench.runs.remote import Remote
    except ImportError:
        raise UserError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
    return Remote(options.scheduler, options.device, options.jobs)


def _default_out(suite: str, data: str, budget: str) -> Path:
    def safe(name: str) -> str:
        return re.sub(r"[^\w.=,-]+", "-", name).strip("-.")[:120] or "unnamed"

    return Path("results", safe(suite), f"{safe(data)}-{budget}")


def _say_what_is_replaced(folder: Folder, plan: Plan) -> None:
    """Two files of one name have one default folder."""
    with suppress(UserError):
        if (earlier := folder.plan()).data.digest != plan.data.digest:
            _say(
                f"{folder.path} held reports on other reads, made by: {earlier.command}\n"
                "Their records stay. To write those reports again, run on those reads into it."
            )


def _find_records(folder: Folder, work: Work) -> dict[str, Record]:
    found = {}
    for job in work.fits + work.timings:
        try:
            if (record := folder.load(job.key)) and record.status == "ok":
                found[job.key] = record
        except Damaged:
            _say(f"{folder.file(job.key)} is damaged, so {job.label} is computed again.")
    return found


def _execute(
    work: Work, found: dict[str, Record], folder: Folder, backend: "Local | Remote"
) -> None:
    jobs = {job.key: job for job in work.fits + work.timings}
    cells = {key: cell for cell in work.plan.cells for key in (cell.record, cell.timing)}

    def keep(key: str, result: dict[str, Any]) -> Record:
        job, cell = jobs[key], cells[key]
        about = {"task": job.task, "dataset": work.plan.data.name, "terms": asdict(job.terms)}
        method = {"method": cell.implementation or cell.name, "params": cell.params}
        found[key] = Record(key=key, **method, **about, **result)  # type: ignore[arg-type]
        folder.save(found[key])
        return found[key]

    def phase(verb: str, todo: list[Job], *, alone: bool) -> None:
        if todo := [job for job in todo if job.key not in found]:
            # After a failure no cached fit is trusted: it may be what --force meant to replace.
            retried = [
                job for job in todo if not alone and folder.file(job.key, failed=True).exists()
            ]
            todo = [replace(job, force=True) if job in retried else job for job in todo]
            with Progress(verb, todo, 1 if alone else backend.slots) as progress:
                for key, result in backend.run(todo, progress.advance, alone=alone):
                    progress.finish(keep(key, result))

    for job in work.fits:
        if job.key in work.broken:
            keep(job.key, {"status": "failed", "reason": work.broken[job.key]})
    phase("Fitted", work.fits, alone=False)
    sound = {c.timing for c in work.plan.cells if not c.record or found[c.record].status == "ok"}
    phase("Timed", [job for job in work.timings if job.key in sound], alone=True)


def _outline(work: Work, found: dict[str, Record], folder: Folder, slots: int) -> str:
    plan = work.plan
    waiting: dict[str, int] = {}
    for cell in plan.cells:
        missing = any(key and key not in found for key in (cell.record, cell.timing))
        waiting[cell.method] = waiting.get(cell.method, 0) + missing
    lines = [
        f"Plan: {plan.suite} on {plan.data.name}, budget {plan.budget} "
        f"({plan.sequences:,} training sequences), seeds: {plan.seeds}",
        f"{len(plan.cells)} cells, {sum(waiting.values())} to run, "
        f"{slots} at a time on {plan.device}, into {folder.path}",
        *(f"  {'run   ' if count else 'cached'} {method}" for method, count in waiting.items()),
        *(f"  left for --budget full: {selector}" for selector in plan.left_out),
    ]
    return "\n".join(lines)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
