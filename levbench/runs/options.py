"""The options of a run, as the command line and `levbench.run` both take them."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

from levbench.contracts.plugin import Plugin
from levbench.data.dataset import Dataset
from levbench.errors import UserError
from levbench.model import Model
from levbench.runs.budgets import budget_name

Selection = str | Plugin | type[Plugin]  # a selector's text, or from Python an instance or a class


@dataclass(kw_only=True)
class Options:
    """`levbench.run` describes each of these."""

    suite: str | Path
    budget: str = "quick"
    method: Sequence[Selection] = ()
    task: Sequence[Selection] = ()
    tool: Sequence[Selection] = ()
    index: Selection | None = None
    seeds: int | None = None
    one_seed: Sequence[str] = ()
    data: Sequence[str | Path | Dataset] = ()
    references: Sequence[str | Path] = ()
    unclustered: bool = False
    with_: Sequence[str | Path] = ()
    plugin: Sequence[str | Path] = ()
    out: str | Path | None = None
    jobs: int | None = None
    device: str = "auto"
    scheduler: str | None = None
    timeout: float | None = None
    dry_run: bool = False
    force: bool = False
    debug: bool = False

    def __post_init__(self) -> None:
        for name in ("method", "task", "tool", "one_seed", "data", "references", "with_", "plugin"):
            setattr(self, name, _as_list(getattr(self, name)))
        self.budget = budget_name(self.budget)
        for name in ("seeds", "jobs", "timeout"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and float(value) > 0):
                raise UserError(f"--{name} is {value!r}: give a number above 0")
        if self.debug and (self.scheduler or self.timeout):
            raise UserError("--debug runs cells in this process: drop --scheduler and --timeout")
        for each in self.data:
            if not isinstance(each, str | Path | Dataset):
                raise UserError(
                    f"data holds a {type(each).__name__}: give a name, a path or a Dataset, which "
                    "levbench.data.split.make_dataset makes from clusters in memory"
                )


def _as_list(given: Any) -> list[Any]:
    is_one = isinstance(given, str | Path | Plugin | type | Dataset | Model) or callable(given)
    return [given] if is_one else list(given or ())
