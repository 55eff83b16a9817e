"""A plan with its records, gathered into one row for each method."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from levbench.records import Cell, Damaged, Folder, Plan, Record

_LEADING = ["method", "dataset", "seed", "status"]
_ERRORS = ["ae_g", "ae_h", "ae_g_cal", "ae_h_cal", "fit_s", "embed_per_s"]


@dataclass
class Outcome:
    """One cell that has ended, well or badly."""

    cell: Cell
    records: list[Record]
    metrics: dict[str, float]

    @property
    def failure(self) -> Record | None:
        return next((record for record in self.records if record.status != "ok"), None)


@dataclass
class Row:
    """One method over its seeds. If any of them failed it has no figures, so no mean hides that."""

    label: str
    cell: Cell
    outcomes: list[Outcome]

    @property
    def failed(self) -> int:
        return sum(outcome.failure is not None for outcome in self.outcomes)

    @property
    def seeds(self) -> list[int]:
        return [outcome.cell.seed for outcome in self.outcomes]

    def values(self, metric: str) -> np.ndarray:
        sound = [] if self.failed else self.outcomes
        return np.array([each.metrics[metric] for each in sound if metric in each.metrics])

    def has(self, metric: str) -> bool:
        return len(self.values(metric)) > 0

    def mean(self, metric: str) -> float:
        return float(self.values(metric).mean()) if self.has(metric) else np.nan

    def arrays(self, name: str) -> list[np.ndarray]:
        """One for each seed."""
        records = [] if self.failed else [r for each in self.outcomes for r in each.records]
        return [record.array(name) for record in records if name in record.arrays]


class Results:
    def __init__(self, plan: Plan, records: dict[str, Record]) -> None:
        self.plan = plan
        self.outcomes = [
            self._outcome(cell, found)
            for cell in plan.cells
            if (found := [records[key] for key in (cell.record, cell.timing) if key in records])
        ]
        first = {cell.method: cell for cell in reversed(plan.cells)}
        self.rows = [
            Row(label, first[label], [each for each in self.outcomes if each.cell.method == label])
            for label in dict.fromkeys(cell.method for cell in plan.cells)
        ]
        self.unfinished = sum(
            any(key and key not in records for key in (cell.record, cell.timing))
            and (cell.record not in records or records[cell.record].status == "ok")
            for cell in plan.cells
        )

    @classmethod
    def load(cls, path: Path) -> "Results":
        folder, records = Folder(path), {}
        plan = folder.plan()
        for key in filter(None, {key for c in plan.cells for key in (c.record, c.timing)}):
            try:
                if record := folder.load(key):
                    records[key] = record
            except Damaged:
                reason = f"{key}.json is damaged: `levbench run` computes it again"
                records[key] = Record.model_construct(key=key, status="failed", reason=reason)
        return cls(plan, records)

    def _outcome(self, cell: Cell, records: list[Record]) -> Outcome:
        metrics = {name: value for record in records for name, value in record.metrics.items()}
        # A fit from the cache may have been timed on other hardware.
        if (fit := records[0].fit) and fit.hardware in self.plan.hardware:
            metrics["fit_s"] = fit.seconds
        return Outcome(cell, records, metrics)

    @property
    def succeeded(self) -> bool:
        return not self.unfinished and not any(outcome.failure for outcome in self.outcomes)

    @cached_property
    def seed_counts(self) -> list[int]:
        """The numbers of seeds that the methods' figures rest on."""
        return sorted({len(row.seeds) for row in self.rows if row.cell.record and row.seeds})

    @property
    def uneven_seeds(self) -> bool:
        return len(self.seed_counts) > 1

    @cached_property
    def times(self) -> dict[str, str]:
        """The heading of each time that the tables show. A suite may time no embedding."""
        embedded = any(row.has("embed_per_s") for row in self.rows)
        return {"fit_s": "fit s"} | ({"embed_per_s": "reads/s"} if embedded else {})

    def name(self, row: Row, label: str = "") -> str:
        """A row's label in a table, with its number of seeds unless all rows have the same."""
        counted = self.uneven_seeds and row.cell.record and row.seeds
        return (label or row.label) + (f" (n={len(row.seeds)})" if counted else "")

    @cached_property
    def distance(self) -> np.ndarray:
        return self.plan.array("distance")

    @cached_property
    def homologous(self) -> np.ndarray:
        return self.plan.array("homologous").astype(bool)

    def table(self) -> pd.DataFrame:
        """One row for each cell that has ended."""
        data = self.plan.data
        oracle = {f"oracle_{name}": value for name, value in data.oracle.items()}
        rows: list[dict[str, Any]] = []
        for each in self.outcomes:
            status, reason = (
                (each.failure.status, each.failure.reason) if each.failure else ("ok", "")
            )
            leading = dict(
                zip(_LEADING, (each.cell.method, data.name, each.cell.seed, status), strict=True)
            )
            rows.append(leading | each.metrics | oracle | {"reason": reason})
        others = [name for each in self.outcomes for name in each.metrics]
        columns = list(dict.fromkeys([*_LEADING, *_ERRORS, *others, *oracle, "reason"]))
        return pd.DataFrame(rows, columns=columns)
