"""Tuning a tool for a pool, running it, and scoring what it gives."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np

from levbench.contracts.tool import Tool, Tuning
from levbench.data.pairs import draw_pairs
from levbench.errors import UserError
from levbench.reads.clustering import cluster_reads
from levbench.reads.consensus import consensus
from levbench.reads.strands import turned_together
from levbench.tasks.cluster_pools import Pool, true_clusters
from levbench.tasks.cluster_scores import scores, share_recovered
from levbench.tasks.cluster_timing import median_job

Job = Callable[[list[str]], np.ndarray]  # a tool's `cluster` or `cluster_raw`

_TUNING_PAIRS = 200
_MOST_CONSENSUS_READS = 50  # more would add time and no accuracy


def accuracy_of(job: Job, pool: Pool) -> float:
    """A_0.9, which is the figure that tuning goes by."""
    _, numbers = _numbered(job(pool.reads.tolist()), pool)
    return scores(numbers, pool.truth, pool.scored)["a_0.9"]


def tune_for_raw_reads(tool: Tool, trial: Pool) -> None:
    """Let a tool choose its settings on a simulated pool that is not the one to be scored."""
    clusters = true_clusters(trial)
    pairs = draw_pairs(clusters, _TUNING_PAIRS, seed=0)
    tool.tune(Tuning(clusters, pairs, partial(accuracy_of, tool.cluster_raw, trial)))


def measure_job(
    tool: Tool, job: Job, pool: Pool, *, once: bool = False, with_recovery: bool = True
) -> dict[str, float]:
    """A tool's scores on a pool, and its costs.

    Args:
        tool: The tool, once it is tuned.
        job: Its `cluster` or its `cluster_raw`.
        pool: The reads and their truth.
        once: Whether to time only one run.
        with_recovery: Whether to count the oligos recovered exactly, if the pool has any.
    """
    tool.peak_megabytes = None  # which a trial of another setting may have set
    answer, seconds = median_job(tool, job, pool.reads.tolist(), once=once)
    labels, numbers = _numbered(answer, pool)
    metrics = scores(numbers, pool.truth, pool.scored)
    metrics |= {"cluster_s": seconds, "pool_reads": len(numbers)}
    if tool.peak_megabytes is not None:
        metrics["memory_mb"] = tool.peak_megabytes

    def consensus_of(clusters: list[int]) -> list[str]:
        if tool.consensus_of_label is None:
            return _lent_consensus(pool, numbers, clusters)
        return [tool.consensus_of_label.get(label, "") for label in labels[clusters].tolist()]

    if with_recovery and pool.oligos:
        metrics["recovered"] = share_recovered(
            numbers, pool.truth, pool.scored, pool.oligos, consensus_of
        )
    return metrics


def _numbered(answer: np.ndarray, pool: Pool) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels, and the number of each read's label among them."""
    if np.shape(answer) != pool.truth.shape:
        raise UserError(f"cluster gave {np.shape(answer)}: it must give one label for each read")
    return np.unique(answer, return_inverse=True)


def _lent_consensus(pool: Pool, numbers: np.ndarray, clusters: list[int]) -> list[str]:
    """A tool that only clusters is lent our trimming and consensus, so that its clusters decide."""
    trimmed = cluster_reads(pool.reads).reads.sequences()
    members = defaultdict(list)
    for read, number in zip(trimmed, numbers.tolist(), strict=True):
        members[number].append(read)
    return consensus([turned_together(members[each][:_MOST_CONSENSUS_READS]) for each in clusters])
