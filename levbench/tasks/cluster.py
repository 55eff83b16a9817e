"""Cluster every read of a pool, and score the test clusters."""

from __future__ import annotations

from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, PositiveInt

from levbench.contracts.task import Context, Measurement, Task
from levbench.contracts.tool import Tool
from levbench.data.dataset import Clusters
from levbench.data.pools import KINDS, SMALLEST_SIZE
from levbench.errors import Skip
from levbench.model import Model
from levbench.tasks.cluster_consensus import measure_consensus
from levbench.tasks.cluster_pools import (
    TEST_SEED,
    VALIDATION_SEED,
    Pool,
    hard_pool,
    pool_of,
)
from levbench.tasks.cluster_scores import scores, share_recovered
from levbench.tasks.cluster_timing import median_call
from levbench.tasks.timing import peak_megabytes

if TYPE_CHECKING:
    from levbench.report.blocks import Block
    from levbench.report.results import Results

_WARM_UP_READS = 200
_PAIRS_PER_CLUSTER = 5  # by which a budget's subset of pairs becomes one of clusters
_ANY_KIND = "|".join(KINDS)


class ClusterTask(Task):
    """How well, and how fast, reads are clustered and their oligos recovered.

    Methods and tools cluster the data set's own pool. A tool is first tuned on the validation
    clusters, among the training clusters. For a rough score it may use `rough_reads` of those.

    Tools that take raw reads also cluster a simulated pool of each kind in `pools`, such as
    `plain+siblings`, with `size` oligos. At `auto` that is every kind, or none under the smoke
    budget. Tools that take a consensus do so from the true test clusters.
    """

    name = "cluster"
    timed = True
    uses_index = True
    tool_jobs = ("cluster", "cluster_raw", "consensus")

    pools: Annotated[str, Field(pattern=rf"^(auto|none|({_ANY_KIND})(\+({_ANY_KIND}))*)$")] = "auto"
    size: Annotated[int, Field(ge=SMALLEST_SIZE)] = 100
    rough_reads: PositiveInt = 10_000

    def measure(self, model: Model, context: Context) -> Measurement:
        # These import numba, which `levbench list` should not wait for.
        from levbench.reads.clustering import cluster_reads
        from levbench.reads.consensus import polish

        data = context.dataset
        pool = _pool(context, data.test, data.validation, data.train)
        cluster = partial(cluster_reads, method=model.method, new_index=context.new_index)
        cluster(pool.reads[:_WARM_UP_READS])
        found, seconds = median_call(partial(cluster, pool.reads), once=bool(context.subset))
        metrics = scores(found.labels, pool.truth, pool.scored)
        metrics |= {"cluster_s": seconds, "pool_reads": len(pool.reads)}
        metrics["memory_mb"] = peak_megabytes()
        if pool.oligos:
            polished = polish(found.reads, found.labels, found.centres)
            metrics["recovered"] = share_recovered(
                found.labels, pool.truth, pool.scored, pool.oligos, lambda c: polished[c].tolist()
            )
        return Measurement(metrics)

    def measure_tool(self, tool: Tool, context: Context) -> Measurement:
        result, untuned = Measurement(), copy(tool)
        if tool.does("cluster"):
            result.metrics |= self._on_own_pool(tool, context)
        if tool.does("consensus"):
            # The record shows what is chosen on `tool` itself, which is for its first job.
            is_first_job = not tool.does("cluster")
            try:
                result.metrics |= measure_consensus(
                    tool if is_first_job else copy(untuned), context
                )
            except Skip:
                if is_first_job:
                    raise
        for kind in self._kinds(context) if tool.does("cluster_raw") else []:
            self._add_hard_pool(result, copy(untuned), kind, context)
        return result

    def report(self, results: Results) -> list[Block]:
        from levbench.tasks.cluster_report import report

        return report(results)

    def _on_own_pool(self, tool: Tool, context: Context) -> dict[str, float]:
        from levbench.tasks.cluster_tools import measure_job, tune_on

        data = context.dataset
        # The trial pool is near the real size, since a loose setting's false merges grow with it.
        trial = _pool(context, data.validation, data.train)
        validation = data.validation, data.validation_pairs
        tune_on(tool, tool.cluster, trial, self.rough_reads, validation)
        pool = _pool(context, data.test, data.validation, data.train)
        return measure_job(tool, tool.cluster, pool, once=bool(context.subset))

    def _add_hard_pool(self, result: Measurement, tool: Tool, kind: str, context: Context) -> None:
        """Add the tool's figures for one kind of pool, and the settings that it chose for it."""
        from levbench.tasks.cluster_tools import measure_job, tune_for_raw_reads

        tune_for_raw_reads(tool, hard_pool(kind, self.size, VALIDATION_SEED), self.rough_reads)
        pool = hard_pool(kind, self.size, TEST_SEED)
        metrics = measure_job(tool, tool.cluster_raw, pool, once=bool(context.subset))
        result.metrics |= {f"{kind}:{name}": value for name, value in metrics.items()}
        result.settings[f"{kind}:tool"] = repr(tool)

    def _kinds(self, context: Context) -> list[str]:
        if self.pools == "auto":
            return [] if context.subset else list(KINDS)
        return [kind for kind in KINDS if kind in self.pools.split("+")]


def _pool(context: Context, *splits: Clusters) -> Pool:
    if context.dataset.pairing != "clusters":
        raise Skip("these data have no true clusters to score")
    return pool_of(list(splits), context.subset and context.subset // _PAIRS_PER_CLUSTER)
