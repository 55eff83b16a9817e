"""Cluster every read of the pool, and score the test clusters."""

from __future__ import annotations

from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from levbench.contracts.task import Context, Measurement, Task
from levbench.contracts.tool import Tool
from levbench.data.dataset import Clusters
from levbench.errors import Skip, UserError
from levbench.model import Model
from levbench.reads.clustering import Clustering
from levbench.reads.threshold import threshold_between
from levbench.sequences import Sequences, offsets_of
from levbench.tasks.timing import peak_megabytes, timed_job

if TYPE_CHECKING:
    from levbench.report.blocks import Block
    from levbench.report.results import Results

GAMMAS = 0.6, 0.9, 1.0  # the shares of a cluster's reads that each accuracy asks for
_WARM_UP_READS = 50
_PAIRS_PER_CLUSTER = 5  # by which a budget's subset of pairs becomes one of clusters


class ClusterTask(Task):
    """How well, and how fast, the whole pool is clustered."""

    name = "cluster"
    timed = True
    uses_index = True
    tool_jobs = ("cluster",)

    def measure(self, model: Model, context: Context) -> Measurement:
        data, pairs = context.dataset, context.dataset.validation_pairs
        pool = _pool(context, data.test, data.validation, data.train)
        threshold = threshold_between(
            pairs.distance[pairs.homologous], pairs.distance[~pairs.homologous]
        )

        def clustering_of(reads: Sequences) -> Clustering:
            return Clustering(reads, model.method, context.new_index, both_strands=False)

        clustering_of(pool.reads[:_WARM_UP_READS]).labels(threshold)
        start = perf_counter()
        clustering = clustering_of(pool.reads)
        labels = clustering.labels(threshold)
        costs = {
            "cluster_s": perf_counter() - start,
            "comparisons": clustering.comparisons,
            "memory_mb": peak_megabytes(),
        }
        facts = {"threshold": int(threshold.link), "pool_reads": len(labels)}
        return Measurement(scores(labels, pool.truth, pool.scored) | costs | facts)

    def measure_tool(self, tool: Tool, context: Context) -> Measurement:
        data = context.dataset
        # The trial pool is near the real size, since a loose setting's false merges grow with it.
        trial = _pool(context, data.validation, data.train)
        context.tune(tool, lambda: cluster_with_tool(tool, trial)["a_0.9"])
        pool = _pool(context, data.test, data.validation, data.train)
        return Measurement(cluster_with_tool(tool, pool))

    def report(self, results: Results) -> list[Block]:
        from levbench.tasks.cluster_report import report

        return report(results)


class Pool(NamedTuple):
    """Reads to cluster, each with its true cluster."""

    reads: Sequences
    truth: np.ndarray
    scored: int  # the clusters numbered below this are scored


def pool_of(splits: list[Clusters], subset: int | None = None) -> Pool:
    """The reads without their references, shuffled. The first split is the one to score."""
    splits = [split.take(np.arange(len(split))[:subset]) for split in splits]
    sizes = np.concatenate([split.sizes for split in splits])
    is_read = np.ones(sizes.sum(), bool)
    is_read[offsets_of(sizes)[:-1]] = not splits[0].has_references
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(is_read))
    reads = Sequences.concatenate([split.sequences for split in splits])[chosen]
    return Pool(reads, np.repeat(np.arange(len(sizes)), sizes)[chosen], len(splits[0]))


def scores(labels: np.ndarray, truth: np.ndarray, scored: int) -> dict[str, float]:
    """A_γ is the share of true clusters with γ of their reads in an output cluster of no others."""
    (output, true), shared_reads = np.unique([labels, truth], axis=1, return_counts=True)
    is_pure = shared_reads == np.bincount(labels)[output]
    sizes = np.bincount(truth)
    largest_pure = np.zeros(len(sizes))
    np.maximum.at(largest_pure, true[is_pure], shared_reads[is_pure])
    judged = np.flatnonzero(sizes[:scored])
    share_recovered = largest_pure[judged] / sizes[judged]
    accuracy = {f"a_{gamma:g}": float(np.mean(share_recovered >= gamma)) for gamma in GAMMAS}
    return accuracy | {"clusters_per_true": len(np.unique(output[true < scored])) / len(judged)}


def cluster_with_tool(tool: Tool, pool: Pool) -> dict[str, float]:
    """A tool's accuracy on the pool, and what it cost."""
    labels, seconds = timed_job(tool, tool.cluster, pool.reads.tolist())
    if np.shape(labels) != pool.truth.shape:
        raise UserError(f"cluster gave {np.shape(labels)}: it must give one label for each read")
    numbers = np.unique(labels, return_inverse=True)[1]
    costs = {"cluster_s": seconds, "pool_reads": len(numbers)}
    if tool.peak_megabytes is not None:
        costs["memory_mb"] = tool.peak_megabytes
    return scores(numbers, pool.truth, pool.scored) | costs


def _pool(context: Context, *splits: Clusters) -> Pool:
    if context.dataset.pairing != "clusters":
        raise Skip("these data have no true clusters to score")
    return pool_of(list(splits), context.subset and context.subset // _PAIRS_PER_CLUSTER)
