"""Consensus alone: how often a few reads of a true cluster give back its oligo exactly."""

from typing import NamedTuple

import numpy as np

from levbench.contracts.task import Context
from levbench.contracts.tool import Tool
from levbench.data.dataset import Clusters
from levbench.errors import Skip, UserError
from levbench.tasks.cluster_timing import median_job

DEPTHS = 3, 5, 10  # the numbers of reads that a consensus is taken from

_MOST_CLUSTERS = 2000


class Sample(NamedTuple):
    """The same number of reads from each of some clusters, and the oligos behind them."""

    reads: list[list[str]]
    oligos: list[str]


def measure_consensus(tool: Tool, context: Context) -> dict[str, float]:
    """Tune a tool, and score it at each depth without the oligos' length and then with it.

    Raises:
        Skip: The data has no references, or no cluster with enough reads.
    """
    data, most = context.dataset, context.subset or _MOST_CLUSTERS
    if not data.test.has_references:
        raise Skip("these data have no references to compare a consensus with")
    trials, tests = samples_of(data.validation, most), samples_of(data.test, most)
    if not (trials and tests):
        raise Skip(f"too few clusters have the {min(DEPTHS)} reads that a consensus is taken from")
    # The design's length is known before any read is, unless the oligos differ in length.
    lengths = set(data.validation.sequences.lengths[data.validation.offsets[:-1]].tolist())
    length = lengths.pop() if len(lengths) == 1 else None

    def accuracy_on_validation() -> float:
        return float(
            np.mean([_exact(tool.consensus(each.reads, length), each) for each in trials.values()])
        )

    context.tune(tool, accuracy_on_validation)
    metrics = {}
    for depth, sample in tests.items():
        metrics[f"reads{depth}_clusters"] = float(len(sample.oligos))
        for name, told in {"untold": None, **({"told": length} if length else {})}.items():
            answers, seconds = median_job(
                tool, tool.consensus, sample.reads, told, once=bool(context.subset)
            )
            metrics[f"reads{depth}_{name}_exact"] = _exact(answers, sample)
            metrics[f"reads{depth}_{name}_s"] = seconds
    return metrics


def samples_of(clusters: Clusters, most: int) -> dict[int, Sample]:
    """For each depth that any cluster reaches, random reads of up to `most` such clusters."""
    rng, samples = np.random.default_rng(0), {}
    for depth in DEPTHS:
        members = [clusters[number] for number in np.flatnonzero(clusters.sizes > depth)[:most]]
        if members:
            reads = [rng.choice(each[1:], depth, replace=False).tolist() for each in members]
            samples[depth] = Sample(reads, [each[0] for each in members])
    return samples


def _exact(answers: list[str], sample: Sample) -> float:
    if len(answers) != len(sample.oligos):
        raise UserError(f"consensus gave {len(answers)} sequences: give one for each cluster")
    return float(np.mean([a == b for a, b in zip(answers, sample.oligos, strict=True)]))
