"""From the chosen rows to cells and jobs, without running anything."""

import re
import shlex
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from levbench import records
from levbench.arrays import encode
from levbench.data.dataset import Dataset
from levbench.runs.budgets import BUDGETS, Budget
from levbench.runs.fitting import Terms, fit_key, key_of
from levbench.runs.launcher import Job
from levbench.runs.machine import Machine
from levbench.runs.options import Options
from levbench.runs.rows import Row
from levbench.runs.suite import Suite
from levbench.runs.worker import task_digest
from levbench.tasks import rivals
from levbench.tasks.error import absolute_errors, oracle


def budget_of(suite: Suite, options: Options) -> Budget:
    budget = BUDGETS[options.budget]
    return budget._replace(
        sequences=suite.sequences.get(options.budget, budget.sequences),
        seeds=options.seeds or budget.seeds,
    )


def terms_of(dataset: Dataset, budget: Budget, machine: Machine, seed: int = 0) -> Terms:
    return Terms(
        dataset.digest, seed, budget.sequences, budget.subset, machine.device, machine.torch
    )


def job_for(row: Row, terms: Terms, task: str, timed_on: list[str] | None, digest: str) -> Job:
    """A timing belongs to the hardware that it is taken on, and its key says so."""
    fit = fit_key(row.identity, terms)
    stem = re.sub(r"[^A-Za-z0-9]+", "-", row.implementation or row.name).strip("-")[:40] or "method"
    return Job(
        key=f"{'timings' if timed_on else 'records'}/{stem}-{key_of(fit, task, digest, timed_on)}",
        label=row.label,
        name=row.name,
        task=task,
        task_digest=digest,
        terms=terms,
        entry=row.entry,
        params=row.params,
        fit_key=fit if row.entry else "",
        preload=row.preload,
        plugin_files=row.plugin_files,
    )


@dataclass
class Work:
    plan: records.Plan
    fits: list[Job]  # may run side by side
    timings: list[Job]  # run one at a time, afterwards
    broken: dict[str, str]  # why a job cannot start, by key


def make_plan(
    name: str,
    suite: Suite,
    options: Options,
    chosen: tuple[list[Row], list[str]],
    dataset: Dataset,
    machines: list[Machine],
) -> Work:
    (rows, left_out), budget = chosen, budget_of(suite, options)
    hardware = sorted({machine.hardware for machine in machines})
    digest_of = cache(task_digest)
    jobs: dict[str, Job] = {}
    broken: dict[str, str] = {}

    def add(row: Row, seed: int, task: str, timed: bool) -> str:
        terms = terms_of(dataset, budget, machines[0], seed)
        job = job_for(row, terms, task, hardware if timed else None, digest_of(task))
        job = replace(job, timeout=options.timeout, force=options.force and not timed)
        if row.broken:
            broken[job.key] = row.broken
        return jobs.setdefault(job.key, job).key

    cells = [
        records.Cell(
            method=row.label,
            name=row.name,
            implementation=row.implementation,
            params=row.params,
            seed=seed,
            record=add(row, seed, suite.task, timed=False),
            timing=add(row, seed, suite.timing, timed=True) if suite.timing != "none" else "",
        )
        for seed in range(budget.seeds)
        for row in rows
        if not (seed and row.one_seed)
    ]
    for rival in rivals(suite.timing):
        timing = add(Row(rival, rival, identity=rival), 0, suite.timing, timed=True)
        cells.append(records.Cell(method=rival, name=rival, seed=0, timing=timing))

    data, arrays = _describe(dataset, budget.subset)
    plan = records.Plan(
        suite=name,
        title=suite.title or name,
        sections=suite.sections,
        command=_command(options, dataset),
        budget=options.budget,
        sequences=budget.sequences,
        seeds=budget.seeds,
        device=machines[0].device,
        hardware=hardware,
        data=data,
        cells=cells,
        left_out=left_out,
        arrays=arrays,
    )
    timings = [job for key, job in jobs.items() if key.startswith("timings/")]
    return Work(plan, [job for job in jobs.values() if job not in timings], timings, broken)


def _describe(dataset: Dataset, subset: int | None) -> tuple[records.Data, dict[str, str]]:
    validation, test = dataset.validation_pairs.head(subset), dataset.test_pairs.head(subset)
    splits = {"train": dataset.train, "validation": dataset.validation, "test": dataset.test}
    answers, cluster = oracle(validation, test), dataset.test.labels
    data = records.Data(
        name=dataset.name,
        simulated=dataset.simulated,
        origin=dataset.origin,
        digest=dataset.digest,
        clusters={name: len(split) for name, split in splits.items()},
        sequences=sum(len(split.sequences) for split in splits.values()),
        set_aside=dataset.set_aside,
        validation_pairs=len(validation),
        test_pairs=len(test),
        oracle=absolute_errors(answers, test),
    )
    arrays = {
        "distance": test.distance,
        "homologous": test.homologous,
        "left_cluster": cluster[test.left],
        "right_cluster": cluster[test.right],
        "oracle": answers,
    }
    return data, {name: encode(array) for name, array in arrays.items()}


def _command(options: Options, dataset: Dataset) -> str:
    """The command that gives these results. An absolute path is cut down to its name."""

    def shown(path: str | Path) -> str:
        # With no ./ before it, a folder named cnr would read as the built-in set.
        return f"./{Path(path).name}" if Path(path).is_absolute() else str(path)

    words = ["levbench", "run", "--suite", shown(options.suite), "--budget", options.budget]
    words += ["--data", shown(options.data or dataset.name)]
    words += ["--references", shown(options.references)] if options.references else []
    words += ["--seeds", str(options.seeds)] if options.seeds else []
    words += [word for selector in options.one_seed for word in ("--one-seed", selector)]
    words += [word for file in options.plugin for word in ("--plugin", shown(file))]
    words += [word for selector in options.method for word in ("--method", selector)]
    return shlex.join(words)
