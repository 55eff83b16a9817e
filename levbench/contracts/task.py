"""The contract of a task, which measures something of every method and reports it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from levbench.contracts.plugin import Plugin
from levbench.contracts.tool import Tool, Tuning

if TYPE_CHECKING:
    from levbench.contracts.index import Index
    from levbench.data.dataset import Dataset
    from levbench.model import Model
    from levbench.report.blocks import Block
    from levbench.report.results import Results


@dataclass
class Measurement:
    """What a task found for one cell.

    Attributes:
        metrics: Named numbers. Each becomes a column of `results.csv`.
        arrays: Named arrays of numbers, for figures. They are stored to one part in 4,000.
        settings: Named texts, such as what validation chose. A report has them as `row.settings`.
        index: The description of the index that served, if the task tried several.
    """

    metrics: dict[str, float] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    index: str = ""


@dataclass(frozen=True)
class Context:
    """What a task is given beside the model or tool that it measures.

    Attributes:
        dataset: The data, with its test split.
        subset: None, or under the smoke budget how few pairs or reads to use.
        seed: The cell's seed. The global generators of `random`, NumPy and torch have it.
        refit: Fits the same method under the same conditions to another data set.
        new_index: Makes an empty index of the kind that the run chose. A task that calls it must
            set `uses_index`.
        sequences: The budget's number of training sequences, by which a task may scale its work.
    """

    dataset: Dataset
    subset: int | None
    seed: int
    refit: Callable[[Dataset], Model]
    new_index: Callable[[], Index]
    sequences: int = 0

    def tune(self, tool: Tool, score: Callable[[], float]) -> None:
        """Let a tool choose its settings. `score` must try it on validation reads alone."""
        tool.tune(Tuning(self.dataset.validation, self.dataset.validation_pairs, score))


class Task(Plugin):
    """Something to measure of every fitted method, with its own part of the report.

    Subclass this, give it a `name`, and write `measure`. Typed fields with defaults are its
    parameters. `--task NAME` adds it to a suite.

    Attributes:
        name: What selectors and a suite's `sections` call it.
        timed: Set this if it measures speed. Its cells then run one at a time after the fits, and
            run again on other hardware.
        uses_index: Set this if it calls `context.new_index`.
        tool_jobs: The names of the `Tool` methods that `measure_tool` can call. Every tool that
            defines one of them is a row beside the methods.
    """

    timed: ClassVar[bool] = False
    uses_index: ClassVar[bool] = False
    tool_jobs: ClassVar[tuple[str, ...]] = ()

    def measure(self, model: Model, context: Context) -> Measurement:
        """Measure one fitted method. Raise `levbench.Skip` if the task does not apply to it."""
        raise NotImplementedError(f"{self.name} must define measure(self, model, context)")

    def measure_tool(self, tool: Tool, context: Context) -> Measurement:
        """Measure one tool that does a job in `tool_jobs`."""
        raise NotImplementedError(f"{self.name} must define measure_tool(self, tool, context)")

    def report(self, results: Results) -> list[Block]:
        """The task's part of the report: a list of `Table`, `Figure` and `Note`.

        `results.rows` has a row for each method and tool of this task. The default is one table
        of every metric. Editing this method reruns nothing.
        """
        from levbench.report.formatting import metrics_table

        return [metrics_table(self.name, results)]
