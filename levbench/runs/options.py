"""The options of a run, as the command line and `levbench.run` both take them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from levbench.errors import UserError, unknown
from levbench.runs.budgets import BUDGETS


@dataclass
class Options:
    suite: str | Path
    budget: str = "quick"
    method: Sequence[str] = ()
    seeds: int | None = None
    data: str | Path | None = None
    references: str | Path | None = None
    jobs: int | None = None
    device: str = "auto"
    scheduler: str | None = None
    timeout: float | None = None
    plugin: Sequence[str | Path] = ()
    out: str | Path | None = None
    dry_run: bool = False
    force: bool = False
    one_seed: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in ("method", "plugin", "one_seed"):
            given = getattr(self, name)
            setattr(self, name, [given] if isinstance(given, str | Path) else list(given or ()))
        if self.budget not in BUDGETS:
            raise unknown("budget", self.budget, BUDGETS)
        for name in ("seeds", "jobs", "timeout"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise UserError(f"--{name} is {value}: give a number above 0")
