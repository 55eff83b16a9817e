"""A plan with its records, gathered into one row for each method or tool."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from levbench.errors import Damaged
from levbench.records import Cell, Folder, Plan, Record
from levbench.registry import Registry
from levbench.report import ranking

if TYPE_CHECKING:
    import pandas as pd

    from levbench.contracts.task import Task

_CELL_COLUMNS = ["method", "dataset", "seed", "status", "rank"]
_LAST_COLUMNS = ["chosen", "from", "times_from_another_run", "reason"]
_ERRORS = ["ae_g", "ae_h", "ae_g_cal", "ae_h_cal", "ae_graded", "rel_all"]
_USUAL_METRICS = [*_ERRORS, "fit_s", "embed_per_s", "pairs_per_s"]
_USUAL_METRICS += [f"val_{name}" for name in _ERRORS]


@dataclass
class Outcome:
    """One cell with the records that it has so far, by task, and all their metrics."""

    cell: Cell
    records: dict[str, Record]
    metrics: dict[str, float]
    from_other_run: set[str]  # the names of the metrics that were timed in another run

    @property
    def failure(self) -> Record | None:
        """The record at which it failed, if it did."""
        return next((record for record in self.records.values() if record.failed), None)

    @property
    def skip(self) -> Record | None:
        """The first record that was skipped, if any was."""
        return next((each for each in self.records.values() if each.status == "skipped"), None)

    @property
    def first(self) -> Record:
        """The record of its first task, which has the fit's time and notes."""
        return next(iter(self.records.values()))


@dataclass
class Row:
    """One method over its seeds, or one tool.

    If any seed failed, the row has no figures, so that no mean hides the failure.

    Attributes:
        label: The selector as the user wrote it.
        cell: Its first cell, which has its `name` and `params`.
        outcomes: One for each seed that has ended.
    """

    label: str
    cell: Cell
    outcomes: list[Outcome]

    @property
    def is_method(self) -> bool:
        """False for a tool."""
        return self.cell.kind == "method"

    @property
    def failed(self) -> int:
        """How many of its seeds failed."""
        return sum(outcome.failure is not None for outcome in self.outcomes)

    @property
    def skipped(self) -> bool:
        """Whether a task was skipped, as for a tool that is not installed."""
        return any(outcome.skip for outcome in self.outcomes)

    @property
    def seeds(self) -> list[int]:
        """The seeds that have ended."""
        return [outcome.cell.seed for outcome in self.outcomes]

    @property
    def indexes(self) -> list[str]:
        """The indexes that its tasks used."""
        return sorted({record.index for record in self._sound_records() if record.index})

    @property
    def chosen(self) -> dict[str, Any]:
        """The parameters that it set for itself on validation, under its first seed."""
        return {k: v for record in self._sound_records()[::-1] for k, v in record.chosen.items()}

    @property
    def settings(self) -> dict[str, str]:
        """The named texts that its tasks recorded, under its first seed."""
        return {k: v for record in self._sound_records()[::-1] for k, v in record.settings.items()}

    def values(self, metric: str) -> np.ndarray:
        """The metric for each seed that has it."""
        sound = [] if self.failed else self.outcomes
        return np.array([each.metrics[metric] for each in sound if metric in each.metrics])

    def has(self, metric: str) -> bool:
        """Whether the row has a figure for this metric."""
        return len(self.values(metric)) > 0

    def mean(self, metric: str) -> float:
        """The metric's mean over the seeds, or NaN if the row has no figure for it."""
        return float(self.values(metric).mean()) if self.has(metric) else np.nan

    def arrays(self, name: str) -> list[np.ndarray]:
        """The array of this name, for each seed that has it."""
        holders = (
            next((record for record in each.records.values() if name in record.arrays), None)
            for each in ([] if self.failed else self.outcomes)
        )
        return [record.array(name) for record in holders if record]

    def is_from_other_run(self, metric: str) -> bool:
        """Whether this time was taken in another run than the table's other times."""
        return self.has(metric) and any(metric in each.from_other_run for each in self.outcomes)

    def _sound_records(self) -> list[Record]:
        return [] if self.failed else [r for each in self.outcomes for r in each.records.values()]


class Results:
    """What a report is drawn from.

    Attributes:
        plan: What was run, and on what data.
        records: The records that its cells have so far, by key.
        rows: A `Row` for each method and tool, in the order that they were given.
        outcomes: One for each cell that has ended.
        registry: Where the plugins that lay out the report are found.
        tasks: Those of them that were handed over as objects, by name.
    """

    def __init__(
        self,
        plan: Plan,
        records: dict[str, Record],
        registry: Registry | None = None,
        tasks: dict[str, Task] | None = None,
    ) -> None:
        self.plan, self.records = plan, records
        self.registry, self.tasks = registry or Registry(), tasks or {}
        self._owners, self._timing_run = _owners(plan, records), _timing_run(plan, records)
        self.outcomes = [each for each in map(self._outcome, plan.cells) if each.records]
        rows: dict[str, Row] = {}
        for cell in plan.cells:
            rows.setdefault(cell.method, Row(cell.method, cell, []))
        for outcome in self.outcomes:
            rows[outcome.cell.method].outcomes.append(outcome)
        self.rows = list(rows.values())

    @classmethod
    def load(cls, path: str | Path, plugins: Iterable[str | Path] = ()) -> Results:
        """Open a folder's first data set. `plugins` are any files that define its tasks."""
        return cls.in_folder(Path(path), Folder(Path(path)).plans()[0], Registry(plugins))

    @classmethod
    def in_folder(cls, path: Path, plan: Plan, registry: Registry) -> Results:
        """One of a folder's plans, with the records that the folder has for it."""
        folder, records = Folder(path), {}
        for key in {key for cell in plan.cells for key in cell.records.values()}:
            try:
                if record := folder.load(key):
                    records[key] = record
            except Damaged:
                reason = f"{key}.json is damaged: `levbench run` computes it again"
                records[key] = Record.model_construct(key=key, status="failed", reason=reason)
        return cls(plan, records, registry)

    def of_task(self, task: str) -> Results:
        """Only the rows of one task. Where two tasks name a metric alike, this one's is meant."""
        cells = [cell for cell in self.plan.cells if task in cell.records]
        tasks = {task: self.plan.tasks[task]} | self.plan.tasks
        plan = self.plan.model_copy(update={"cells": cells, "tasks": tasks})
        results = Results(plan, self.records, self.registry, self.tasks)
        for outcome in results.outcomes:
            if task not in outcome.records or outcome.records[task].status != "ok":
                outcome.metrics.clear()  # or another task's figure could pass for its own
        return results

    def _outcome(self, cell: Cell) -> Outcome:
        records = {task: self.records[k] for task, k in cell.records.items() if k in self.records}
        outcome = Outcome(cell, records, {}, set())

        def add(name: str, value: float, run: str | None) -> None:
            outcome.metrics[name] = value
            if run is not None and (cell.borrowed_from or run != self._timing_run):
                outcome.from_other_run.add(name)

        for task, record in records.items():
            for name, value in record.metrics.items():
                is_its_own = self._owners[cell.kind, cell.borrowed_from].get(name) == task
                add(
                    name if is_its_own else f"{task}.{name}",
                    value,
                    record.run if record.timed else None,
                )
        # A fit from the cache may have been timed on other hardware.
        fit = next((record.fit for record in records.values()), None)
        if fit and (cell.borrowed_from or fit.hardware in self.plan.hardware):
            add("fit_s", fit.seconds, fit.run)
        return outcome

    @cached_property
    def ranks(self) -> dict[str, int]:
        """The rank of each method that has one, by label."""
        return ranking.ranks(self.rows)

    @cached_property
    def unfinished(self) -> int:
        """How many cells have yet to run some task."""
        ended = [o for o in self.outcomes if o.failure or len(o.records) == len(o.cell.records)]
        return len(self.plan.cells) - len(ended)

    @property
    def succeeded(self) -> bool:
        """Whether every cell has ended, and none has failed."""
        return not self.unfinished and not any(outcome.failure for outcome in self.outcomes)

    @cached_property
    def seed_counts(self) -> list[int]:
        """The numbers of seeds that the methods' figures rest on."""
        return sorted({len(row.seeds) for row in self.rows if row.is_method and row.seeds})

    @property
    def uneven_seeds(self) -> bool:
        """Whether some methods have more seeds than others."""
        return len(self.seed_counts) > 1

    @cached_property
    def times(self) -> dict[str, str]:
        """The heading of each time that the tables show. A suite may time no embedding."""
        embedded = any(row.has("embed_per_s") for row in self.rows)
        return {"fit_s": "fit s"} | ({"embed_per_s": "reads/s"} if embedded else {})

    def name(self, row: Row, label: str = "") -> str:
        """A row's label for a table, with a tool's settings or an uneven number of seeds."""
        settings = (
            f", {key} {value:g}" if isinstance(value, float) else f", {key} {value}"
            for key, value in row.chosen.items()
        )
        counted = self.uneven_seeds and row.is_method and row.seeds
        return "".join([label or row.label, *settings, f" (n={len(row.seeds)})" if counted else ""])

    @cached_property
    def distance(self) -> np.ndarray:
        """The exact distance of each test pair."""
        return self.plan.array("distance")

    @cached_property
    def homologous(self) -> np.ndarray:
        """Whether each test pair comes from one cluster."""
        return self.plan.array("homologous").astype(bool)

    def table(self) -> pd.DataFrame:
        """One row for each cell that has ended, as in `results.csv`."""
        import pandas as pd  # which listing the plugins should not wait for

        data = self.plan.data
        oracle = {f"oracle_{name}": value for name, value in data.oracle.items()}
        lines: list[dict[str, Any]] = []
        for each in self.outcomes:
            telling = each.failure or each.skip or each.first
            cell = {"method": each.cell.method, "dataset": data.name, "seed": each.cell.seed}
            ending = {"status": telling.status, "reason": telling.reason}
            times = sorted(name for name in each.from_other_run if name.endswith("_s"))
            facts = {
                "rank": self.ranks.get(each.cell.method, np.nan),
                "chosen": ",".join(f"{key}={value}" for key, value in each.first.chosen.items()),
                "from": each.cell.borrowed_from,
                "times_from_another_run": " ".join(times),
            }
            lines.append(cell | ending | each.metrics | oracle | facts)
        metrics = [name for each in self.outcomes for name in each.metrics]
        columns = dict.fromkeys(
            [*_CELL_COLUMNS, *_USUAL_METRICS, *metrics, *oracle, *_LAST_COLUMNS]
        )
        return pd.DataFrame(lines, columns=list(columns))


def _owners(plan: Plan, records: dict[str, Record]) -> dict[tuple[str, str], dict[str, str]]:
    """The first task that gives each name of a metric, among cells of one kind and source."""
    reserved = dict.fromkeys([*_CELL_COLUMNS, *_LAST_COLUMNS], "")
    owners = {(cell.kind, cell.borrowed_from): dict(reserved) for cell in plan.cells}
    for task in dict.fromkeys(
        [*plan.tasks, *(task for cell in plan.cells for task in cell.records)]
    ):
        for cell in plan.cells:
            record = records.get(cell.records.get(task, ""))
            for name in record.metrics if record else ():
                owners[cell.kind, cell.borrowed_from].setdefault(name, task)
    return owners  # type: ignore[return-value]


def _timing_run(plan: Plan, records: dict[str, Record]) -> str:
    """The latest run that timed any of the plan's own cells."""
    keys = (key for cell in plan.cells if not cell.borrowed_from for key in cell.records.values())
    own = [records[key] for key in keys if key in records]
    runs = [each.run for each in own if each.timed and each.status == "ok"]
    return max(runs + [each.fit.run for each in own if each.fit], default="")
