"""One run from start to end: plan, do what has no record yet, report."""

import re
import sys
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from levbench.data.dataset import Dataset
from levbench.errors import UserError
from levbench.records import Folder, Plan, Record
from levbench.report.borrowing import on_same_data, on_same_pairs, with_rows_of
from levbench.report.report import Report, name_of
from levbench.report.results import Results
from levbench.report.write import check_results_folder, write_reports
from levbench.runs.backend import Backend
from levbench.runs.data_sets import GivenData, data_files, load_data_sets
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


@dataclass
class _Part:
    """The run on one of its data sets."""

    dataset: Dataset
    execution: Execution
    plan: Plan  # with the rows that it borrows
    borrowed: dict[str, Record]

    @property
    def records(self) -> dict[str, Record]:
        return self.execution.records | self.borrowed


def run_suite(options: Options) -> Ending:
    """Run a suite and write its reports. Ctrl-C or a full disk still gives the finished cells."""
    started = datetime.now(UTC).isoformat()
    name, suite = load_suite(options.suite)
    lineup = choose(suite, options)
    stages = [Stage.of(task, lineup.index) for task in lineup.tasks]
    lenders = {Path(folder): Report.load(folder) for folder in options.with_}
    inputs = [*data_files(options, suite.data), *map(Path, [options.suite, *options.plugin])]
    if options.out:
        _check_folder(Path(options.out), inputs, options)
    from_scratch = options.force or options.debug  # a breakpoint must be reached every time
    stopped_by: BaseException | None = None

    with closing(_backend(options, lineup, stages)) as backend:
        data_sets = load_data_sets(options, suite.data)
        folder = Folder(Path(options.out or _default_out(name, list(data_sets), options)))
        _check_folder(folder.path, inputs, options)
        planner = Planner(name, suite, options, lineup, stages, backend.machines, started)
        parts = [_part(planner, each, folder, lenders) for each in data_sets.values()]
        _check_all_lend(lenders, parts)
        for part in parts:
            if not from_scratch:
                part.execution.reuse_stored()
            _say(_outline(part.plan, part.records, folder, backend.slots))
        if options.dry_run:
            return Ending(_report(parts, lineup))

        _say_what_is_replaced(folder, [part.plan for part in parts])
        folder.save_plans([part.plan for part in parts])
        try:
            for part in parts:
                _carry_out(part, backend, refit=from_scratch, live=not options.debug)
        except (KeyboardInterrupt, OSError) as error:
            stopped_by = error

    report = _report(parts, lineup)
    try:
        folder.save_plans([part.plan for part in parts])  # another run may have used the folder
        write_reports(report, folder.path)
        _say(f"Reports are in {folder.path}")
    except (OSError, UserError) as error:
        stopped_by = stopped_by or error
    return Ending(report, stopped_by)


def _part(planner: Planner, data: GivenData, folder: Folder, lenders: dict[Path, Report]) -> _Part:
    """A method of the suite that another folder has already is taken from there, and not run."""
    lent = [
        (name_of(path), results)
        for path, report in lenders.items()
        for results in on_same_data(data.dataset.digest, report.data_sets)
    ]
    work = planner.work(data, at_hand=set())
    # A smoke run is never ranked beside others, and should stay quick, so any row will do there.
    usable = [
        results
        for _, results in lent
        if work.plan.budget == "smoke" or on_same_pairs(results.plan, work.plan)
    ]
    rows = (row for results in usable for row in results.rows if row.cell.same_pairs)
    if at_hand := {row.label for row in rows if row.outcomes and not row.failed}:
        work = planner.work(data, at_hand)
    part = _Part(data.dataset, Execution(work, folder), work.plan, {})
    for source, results in lent:
        part.plan, records = with_rows_of(part.plan, results, source)
        part.borrowed |= records
    return part


def _carry_out(part: _Part, backend: Backend, *, refit: bool, live: bool) -> None:
    for record in part.borrowed.values():  # so that the folder is whole by itself
        part.execution.folder.save(record)
    if part.execution.has_jobs_left:
        backend.share(part.dataset)
    part.execution.run(backend, refit=refit, live=live)


def _report(parts: list[_Part], lineup: Lineup) -> Report:
    tasks = {task.name: task.create() for task in lineup.tasks}
    return Report([Results(part.plan, part.records, lineup.registry, tasks) for part in parts])


def _check_folder(folder: Path, inputs: list[Path], options: Options) -> None:
    if folder.exists() and any(map(folder.samefile, options.with_)):
        raise UserError(f"{folder} is given to --with, which never changes it: give another --out")
    check_results_folder(folder, inputs)


def _check_all_lend(lenders: dict[Path, Report], parts: list[_Part]) -> None:
    for path, report in lenders.items():
        if not any(on_same_data(part.dataset.digest, report.data_sets) for part in parts):
            names = ", ".join(results.plan.data.name for results in report.data_sets)
            raise UserError(
                f"{path} has results on other reads ({names}), which cannot share a table with "
                "these: give the same --data"
            )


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


def _default_out(suite: str, data_names: list[str], options: Options) -> Path:
    def safe(name: str) -> str:
        return re.sub(r"[^\w.=,-]+", "-", name).strip("-.")[:_LONGEST_FOLDER_NAME] or "unnamed"

    ending = f"{options.budget}-with" if options.with_ else options.budget
    return Path("results", safe(suite), f"{safe(','.join(data_names))}-{ending}")


def _say_what_is_replaced(folder: Folder, plans: list[Plan]) -> None:
    """Two files of one name have one default folder."""
    with suppress(UserError):
        earlier = folder.plans()
        if {plan.data.digest for plan in earlier} - {plan.data.digest for plan in plans}:
            _say(
                f"{folder.path} held reports on other reads, made by: {earlier[0].command}\n"
                "Their records stay. To write those reports again, run on those reads into it."
            )


def _outline(plan: Plan, found: dict[str, Record], folder: Folder, slots: int) -> str:
    waiting = [cell for cell in plan.cells if not set(cell.records.values()) <= found.keys()]
    states = {cell.method: "with  " if cell.borrowed_from else "cached" for cell in plan.cells}
    states |= {cell.method: "run   " for cell in waiting}
    lines = [
        f"Plan: {plan.suite} on {plan.data.name}, budget {plan.budget} "
        f"({plan.sequences:,} training sequences), seeds: {plan.seeds}",
        f"{len(plan.cells)} cells, {len(waiting)} to run, "
        f"{slots} at a time on {plan.device}, into {folder.path}",
        *(f"  {state} {label}" for label, state in states.items()),
        *(f"  left for --budget full: {selector}" for selector in plan.left_out),
    ]
    return "\n".join(lines)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
