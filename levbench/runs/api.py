"""`levbench.run`: the Python twin of `levbench run`."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from levbench.contracts.index import Index
from levbench.contracts.method import Method
from levbench.contracts.task import Task
from levbench.contracts.tool import Tool
from levbench.data.dataset import Dataset
from levbench.model import Model
from levbench.runs.options import Options
from levbench.runs.run import run_suite

AnyMethod = str | Method | type[Method] | Model | Path


def run(
    suite: str | Path,
    *,
    budget: str | int = "quick",
    method: AnyMethod | Sequence[AnyMethod] = (),
    task: str | Task | type[Task] | Sequence[str | Task | type[Task]] = (),
    tool: str | Tool | type[Tool] | Sequence[str | Tool | type[Tool]] = (),
    index: str | Index | type[Index] | None = None,
    seeds: int | None = None,
    one_seed: str | Sequence[str] = (),
    data: str | Path | Dataset | Sequence[str | Path | Dataset] | None = None,
    references: str | Path | Sequence[str | Path] | None = None,
    unclustered: bool = False,
    with_: str | Path | Sequence[str | Path] = (),
    plugin: str | Path | Sequence[str | Path] = (),
    out: str | Path | None = None,
    jobs: int | None = None,
    device: str = "auto",
    scheduler: str | None = None,
    timeout: float | None = None,
    dry_run: bool = False,
    force: bool = False,
    debug: bool = False,
) -> pd.DataFrame:
    """Run a suite, write its reports, and return its results. Stored cells are not run again.

        table = levbench.run("leaderboard", method=[Mine, Mine(k=4), "other[size=8|16]"])

    A method, task, tool or index is given as a selector, `name[key=value,...]`, or as a class or
    an instance, which may come from a script or a notebook. Your objects are copied, not fitted.

    Args:
        suite: A built-in suite's name, or the path of a TOML file.
        budget: How long to train: "smoke", "quick", "full", "paper" or a number of sequences.
        method: What to run in place of the suite's methods. In a selector, `a|b` makes a grid.
            A `Model`, or the path of a saved one, is tested as it is, with no new fit.
        task: What to measure beside the suite's tasks.
        tool: The outside programs to run in place of the suite's.
        index: What search and clustering use to find neighbours.
        seeds: Run seeds 0 to `seeds - 1`. The default is the budget's.
        one_seed: Selectors of the methods that get only seed 0.
        data: A built-in data set's name, a file or folder of reads, or a `Dataset`. With a list,
            each is run, and one report has them all.
        references: The file of references, if `data` is a file of unlabelled reads. A list has
            one for each file or folder in `data`.
        unclustered: The sequences have no clusters, as in an amplicon survey.
        with_: Results folders whose rows are shown beside this run's. They are never changed.
        plugin: Python files whose plugins are registered and join the suite.
        out: The results folder. The default is `results/SUITE/DATA-BUDGET`.
        jobs: How many cells run at once. The default is one for each core, or two on a GPU.
        device: Where networks run: "auto", "cpu", "cuda", "cuda:N" or "mps".
        scheduler: The address of a Dask scheduler that is to run the cells.
        timeout: The seconds after which one task of one cell is stopped.
        dry_run: Print the plan, and return only what is stored already.
        force: Fit and measure again what is stored.
        debug: Run every cell afresh in this process, so that `breakpoint()` works.

    Returns:
        A row for each cell, with its `method`, `dataset`, `seed` and `status`, a column for each
        metric, and the `reason` if it failed or was skipped. A failed cell raises nothing.

    Raises:
        UserError: For an unknown name, a bad option or unusable data, before any work is done.
    """
    results, stopped_by = run_suite(Options(**locals()))
    if stopped_by:
        raise stopped_by
    return results.table()
