"""Everything that one report shows: the results on each of its data sets."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from levbench.records import Folder
from levbench.registry import Registry
from levbench.report.borrowing import with_rows_of
from levbench.report.results import Results

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Report:
    """The `Results` on each data set of a run, or of several folders set side by side."""

    data_sets: list[Results]

    @classmethod
    def load(cls, *folders: str | Path, plugins: Iterable[str | Path] = ()) -> Report:
        """Open results folders. Rows on the same data come together, as `--with` has them."""
        registry, by_digest = Registry(plugins), dict[str, Results]()
        for folder in map(Path, folders):
            for plan in Folder(folder).plans():
                results = Results.in_folder(folder, plan, registry)
                if first := by_digest.get(plan.data.digest):
                    plan, records = with_rows_of(first.plan, results, name_of(folder))
                    results = Results(plan, first.records | records, registry)
                by_digest[plan.data.digest] = results
        return cls(list(by_digest.values()))

    @property
    def title(self) -> str:
        return self.data_sets[0].plan.title

    @property
    def succeeded(self) -> bool:
        """Whether every cell has ended, and none has failed."""
        return all(results.succeeded for results in self.data_sets)

    @property
    def has_failure(self) -> bool:
        return any(each.failure for results in self.data_sets for each in results.outcomes)

    def table(self) -> pd.DataFrame:
        """One row for each cell that has ended, as in `results.csv`."""
        import pandas as pd  # which listing the plugins should not wait for

        table = pd.concat([results.table() for results in self.data_sets], ignore_index=True)
        return table[[*table.columns.drop("reason"), "reason"]]


def name_of(folder: Path) -> str:
    """What a report calls another results folder. It does not say where that lies."""
    return Path(os.path.normpath(folder.absolute())).name
