"""One run from start to end: plan, do what has no record yet, report."""

import re
import sys
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from levbench.data.dataset import Dataset
from levbench.data.load import files_of, load_dataset
from levbench.data.stored import digest_of
from levbench.errors import UserError
from levbench.records import Folder, Plan, Record
from levbench.report.report import Report
from levbench.report.results import Results
from levbench.report.write import check_results_folder, write_reports
from levbench.runs.backend import Backend
from levbench.runs.execute import Execution
from levbench.runs.lineup import Lineup, choose
from levbench.runs.local import InProcess, Local
from levbench.runs.machine import probe
from levbench.runs.options import Options
from levbench.runs.plan import Planner, Stage, libraries_of
from levbench.runs.suite import load_suite

_LONGEST_FOLDER_NAME = 120


class Ending(NamedTuple):
    """The results so far, and what cut the run short if anything did."""

    report: Report
    stopped_by: BaseException | None = None


def run_suite(options: Options) -> Ending:
    """Run a suite and write its reports. Ctrl-C or a full disk still gives the finished cells."""
    name, suite = load_suite(options.suite)
    lineup = choose(suite, options)
    stages = [Stage.of(task, lineup.index) for task in lineup.tasks]
    data = options.data or suite.data
    inputs = [] if isinstance(data, Dataset) else files_of(data, options.references)
    inputs += map(Path, [options.suite, *options.plugin])
    if options.out:
        check_results_folder(Path(options.out), inputs)
    stopped_by: BaseException | None = None
    with closing(_backend(options, lineup, stages)) as backend:
        dataset = _dataset(data, options.references)
        work = Planner(name, suite, options, lineup, stages, dataset, backend.machines).work()
        plan = work.plan
        folder = Folder(Path(options.out or _default_out(name, dataset.name, options.budget)))
        check_results_folder(folder.path, inputs)
        execution = Execution(work, folder)
        from_scratch = options.force or options.debug  # a breakpoint must be reached every time
        if not from_scratch:
            execution.reuse_stored()
        _say(_outline(plan, execution.records, folder, backend.slots))
        if options.dry_run:
            return Ending(Report([Results(plan, execution.records)]))

        _say_what_is_replaced(folder, plan)
        plan.save(folder.plan_file)
        try:
            if execution.has_jobs_left:
                backend.share(dataset)
            execution.run(backend, refit=from_scratch, live=not options.debug)
        except (KeyboardInterrupt, OSError) as error:
            stopped_by = error

    tasks = {task.name: task.create() for task in lineup.tasks}
    results = Report([Results(plan, execution.records, lineup.registry, tasks)])
    try:
        plan.save(folder.plan_file)  # another run may have used the folder meanwhile
        write_reports(results, folder.path)
        _say(f"Reports are in {folder.path}")
    except (OSError, UserError) as error:
        stopped_by = stopped_by or error
    return Ending(results, stopped_by)


def _backend(options: Options, lineup: Lineup, stages: list[Stage]) -> Backend:
    methods = [each.choice for each in lineup.entrants if each.kind == "method" and each.choice]
    uses_torch = any(method.code.uses_torch for method in methods)
    machine = partial(probe, options.device, libraries_of(lineup, stages), uses_torch=uses_torch)
    backend: Backend
    if options.scheduler:
        try:
            from levbench.runs.remote import Remote
        except ImportError:
            raise UserError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
        backend = Remote(options.scheduler, machine, options.jobs, options.timeout)
    else:
        backend = InProcess(machine()) if options.debug else Local(machine(), options.jobs)
    for warning in {each.warning for each in backend.machines if each.warning}:
        _say(warning)
    return backend


def _dataset(data: str | Path | Dataset, references: str | Path | None) -> Dataset:
    if isinstance(data, Dataset):  # which may have been altered since it was given its digest
        return replace(data, digest=digest_of(data))
    return load_dataset(data, references)


def _default_out(suite: str, data: str, budget: str) -> Path:
    def safe(name: str) -> str:
        return re.sub(r"[^\w.=,-]+", "-", name).strip("-.")[:_LONGEST_FOLDER_NAME] or "unnamed"

    return Path("results", safe(suite), f"{safe(data)}-{budget}")


def _say_what_is_replaced(folder: Folder, plan: Plan) -> None:
    """Two files of one name have one default folder."""
    with suppress(UserError):
        if (earlier := folder.plan()).data.digest != plan.data.digest:
            _say(
                f"{folder.path} held reports on other reads, made by: {earlier.command}\n"
                "Their records stay. To write those reports again, run on those reads into it."
            )


def _outline(plan: Plan, found: dict[str, Record], folder: Folder, slots: int) -> str:
    waiting = [cell for cell in plan.cells if not set(cell.records.values()) <= found.keys()]
    labels, to_run = dict.fromkeys(c.method for c in plan.cells), {c.method for c in waiting}
    lines = [
        f"Plan: {plan.suite} on {plan.data.name}, budget {plan.budget} "
        f"({plan.sequences:,} training sequences), seeds: {plan.seeds}",
        f"{len(plan.cells)} cells, {len(waiting)} to run, "
        f"{slots} at a time on {plan.device}, into {folder.path}",
        *(f"  {'run   ' if label in to_run else 'cached'} {label}" for label in labels),
        *(f"  left for --budget full: {selector}" for selector in plan.left_out),
    ]
    return "\n".join(lines)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
