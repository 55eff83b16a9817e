"""Reads embedded and pairs compared a second, beside exact distance at its best."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import numpy as np
from annotated_types import Gt

from levbench.contracts.task import Context, Measurement, Task
from levbench.contracts.tool import Tool
from levbench.model import Model
from levbench.tasks.embedding import EmbeddingTask
from levbench.tasks.timing import POOL, rate, sample_reads, seconds

if TYPE_CHECKING:
    from levbench.report.blocks import Block
    from levbench.report.results import Results

_TUNING_POOL = 256


class ThroughputTask(Task):
    """How many reads a second are embedded, and how many pairs compared."""

    name = "throughput"
    timed = True
    tool_jobs = ("compare_pairs", "compare_all")
    repeats: Annotated[int, Gt(0)] = 5

    def measure(self, model: Model, context: Context) -> Measurement:
        metrics = EmbeddingTask(repeats=self.repeats).measure(model, context).metrics
        vectors = model.embed(sample_reads(context.dataset, context.subset)[:POOL])
        others, count = vectors[::-1].copy(), len(vectors)

        def given_pairs(n: int) -> np.ndarray:
            return model.method.distance(vectors[:n], others[:n])

        metrics |= rate("paired_per_s", given_pairs, count, self.repeats)
        return Measurement(metrics)

    def measure_tool(self, tool: Tool, context: Context) -> Measurement:
        data = context.dataset
        few = data.validation.sequences[:_TUNING_POOL].tolist()
        job = tool.compare_all if tool.does("compare_all") else tool.compare_pairs
        context.tune(tool, lambda: 1 / seconds(job, few, few[::-1]))

        metrics: dict[str, float] = {}
        if tool.does("compare_pairs"):
            pairs = data.test_pairs.head(context.subset)
            a, b = (data.test.sequences[side].tolist() for side in (pairs.left, pairs.right))
            metrics |= rate(
                "paired_per_s", lambda n: tool.compare_pairs(a[:n], b[:n]), len(a), self.repeats
            )
        if tool.does("compare_all"):
            reads = sample_reads(context.dataset, context.subset)
            pool, queries = reads[:POOL], reads[::-1][:POOL]

            def all_pairs(n: int) -> np.ndarray:
                return tool.compare_all(queries[:n], pool)

            metrics |= rate("pairs_per_s", all_pairs, len(queries), self.repeats, each=len(pool))
        return Measurement(metrics | {"bytes_per_read": np.median(data.test.sequences.lengths)})

    def report(self, results: Results) -> list[Block]:
        from levbench.tasks.throughput_report import report

        return report(results)
