"""Reads embedded a second: strings in, vectors out."""

from __future__ import annotations

from time import perf_counter
from typing import TYPE_CHECKING, Annotated

from annotated_types import Gt

from levbench.contracts.task import Context, Measurement, Task
from levbench.model import Model
from levbench.tasks.timing import rate, sample_reads

if TYPE_CHECKING:
    from levbench.report.blocks import Block
    from levbench.report.results import Results


class EmbeddingTask(Task):
    """How many reads a method embeds in a second."""

    name = "embedding"
    timed = True
    repeats: Annotated[int, Gt(0)] = 3

    def measure(self, model: Model, context: Context) -> Measurement:
        reads = sample_reads(context.dataset, context.subset)
        start = perf_counter()
        metrics = rate("embed_per_s", lambda n: model.embed(reads[:n]), len(reads), self.repeats)
        return Measurement(metrics | {"embed_timed_s": perf_counter() - start})

    def report(self, results: Results) -> list[Block]:
        return []  # its rate is a column of the tables of errors
