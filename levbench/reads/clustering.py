"""From raw reads to clusters, step by step. docs/cluster.md describes the steps."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from levbench.contracts.index import Index
from levbench.contracts.method import Method
from levbench.reads.centres import revote
from levbench.reads.distinct import Distinct
from levbench.reads.grouping import group
from levbench.reads.merging import merge
from levbench.reads.noise import NO_THRESHOLD, RELATED_SHARE, Noise, measured_noise
from levbench.reads.orienting import strands_to_turn
from levbench.reads.partition import Partition
from levbench.reads.pool import Pool
from levbench.reads.proposing import KmerSupply, Proposer, embedding_proposer
from levbench.reads.reassigning import crowded, reassign, release
from levbench.reads.spans import Spans
from levbench.reads.splitting import split
from levbench.sequences import Sequences

Progress = Callable[[str, float], None]  # takes a step's name, and the share of it that is done

# A small cluster has up to this share of the usual coverage, or so many reads.
_SMALL_SHARE, _SMALL_READS = 0.25, 3
_VERY_NOISY_RATE = 0.18  # edits for each base between two reads
_PAIRS_PER_READ, _FEW_PAIRS = 300, 20_000_000  # comparisons that do not slow a run by much
_MOST_ROUNDS = 8
_SETTLED_SHARE = 0.01  # of the clusters: once a round merges fewer, no other follows


class Clustered(NamedTuple):
    """What clustering found.

    Attributes:
        labels: Each read's cluster, numbered from 0 in order of first appearance.
        reads: Each read, trimmed, and turned to the strand of its cluster's centre.
        centres: Each cluster's consensus by majority.
        cuts: Two rows: the bases cut from the start of each read, and those from its end.
        noise: What two reads of one oligo were taken to differ by.
        splits: How many times a cluster was found to hold two oligos.
    """

    labels: np.ndarray
    reads: Spans
    centres: Spans
    cuts: np.ndarray
    noise: Noise
    splits: int


def cluster_reads(
    sequences: Sequences,
    *,
    threshold: int | None = None,
    method: Method | None = None,
    new_index: Callable[[], Index] | None = None,
    threads: int = 1,
    progress: Progress = lambda step, share: None,
) -> Clustered:
    """Cluster raw reads that may lie on either strand. Their order makes no difference.

    Args:
        sequences: The reads, of which there is at least one.
        threshold: Reads join a centre within this many edits, whatever the evidence says.
        method: A fitted method that proposes neighbours, in place of shared k-mers.
        new_index: Makes an empty index for a method's vectors.
        threads: How many threads look for neighbours.
        progress: Is told how far the work has come.
    """
    progress("trimming", 0)
    pool = Pool.of(sequences)
    progress("grouping", 0)
    distinct = Distinct.among(pool.reads)
    supply, noise = KmerSupply.of(distinct.reads), pool.noise
    if threshold is not None:  # k-mers must then find reads that are so far apart
        threshold = min(threshold, int(distinct.reads.lengths.max()))
        rate = min(max(noise.rate, threshold / supply.length), RELATED_SHARE)
        noise = noise._replace(rate=rate, threshold=threshold)
    by_embedding = partial(embedding_proposer, distinct.reads, supply, method, new_index, threads)
    is_chosen = bool(method or new_index)
    propose = by_embedding() if is_chosen else supply.proposer(noise.rate, threads)
    partition = group(
        distinct.reads, distinct.copies, noise, propose, partial(progress, "grouping")
    )

    progress("merging", 0)
    revote(partition, np.arange(partition.centres.size))
    _merge_until_settled(partition, noise, propose)
    noise, propose_harder = measured_noise(partition, noise), propose
    if not is_chosen and _kmers_may_fail(partition, noise, supply):
        progress("embedding", 0)
        propose, propose_harder = supply.proposer(noise.rate, threads), by_embedding()
        _merge_until_settled(partition, noise, propose)
        _merge_small_clusters(partition, noise, propose_harder)

    progress("splitting", 0)
    if threshold is None:
        splits, doubtful = _split_until_settled(partition, noise, propose, propose_harder)
    else:
        splits, doubtful = 0, np.ones(partition.centres.size, bool)
    # Where oligos lie close together, a far read may be the only one of its own oligo.
    settled = np.arange(partition.centres.size)
    merge(partition, release(partition, doubtful, noise), settled, noise, propose_harder)
    partition.drop_empty()

    is_turned = distinct.turned ^ (partition.reads.turned ^ distinct.reads.turned)[distinct.of_read]
    labels = partition.labels[distinct.of_read]
    sizes = partition.sizes
    turn = strands_to_turn(partition.centres, sizes, np.bincount(labels, is_turned, len(sizes)))
    order = _by_first_appearance(labels, len(sizes))
    return Clustered(
        labels=np.argsort(order)[labels],
        reads=pool.reads.turn(is_turned ^ turn[labels]),
        centres=partition.centres.turn(turn).take(order),
        cuts=pool.cuts,
        noise=noise,
        splits=splits,
    )


def _merge_until_settled(partition: Partition, noise: Noise, propose: Proposer) -> None:
    """Clusters with several reads are the first targets, so that lone reads cannot hide them."""
    for _ in range(_MOST_ROUNDS):
        everyone = np.arange(partition.centres.size)
        merged = merge(partition, everyone, everyone[partition.sizes > 1], noise, propose)
        everyone = np.arange(partition.centres.size)
        merged += merge(partition, everyone[partition.sizes == 1], everyone, noise, propose)
        if merged <= _SETTLED_SHARE * len(everyone):
            break


def _small_clusters(partition: Partition, noise: Noise) -> np.ndarray:
    """Those whose centres may be too far from their oligo's to share a k-mer with it."""
    most = max(_SMALL_SHARE * noise.coverage, _SMALL_READS)
    return np.flatnonzero((partition.sizes <= most) | (noise.threshold != NO_THRESHOLD))


def _kmers_may_fail(partition: Partition, noise: Noise, supply: KmerSupply) -> bool:
    """An embedding compares all pairs, so for only a few reads it must also be affordable."""
    pairs = len(_small_clusters(partition, noise)) * partition.centres.size
    is_affordable = pairs <= max(_PAIRS_PER_READ * partition.reads.size, _FEW_PAIRS)
    if noise.threshold != NO_THRESHOLD:  # the edits within it may be spread evenly
        return is_affordable
    return supply.is_short(noise.rate) and (noise.rate > _VERY_NOISY_RATE or is_affordable)


def _merge_small_clusters(partition: Partition, noise: Noise, propose: Proposer) -> None:
    for _ in range(_MOST_ROUNDS):
        small, everyone = _small_clusters(partition, noise), np.arange(partition.centres.size)
        if merge(partition, small, everyone, noise, propose) <= _SETTLED_SHARE * len(everyone):
            break


def _split_until_settled(
    partition: Partition, noise: Noise, propose: Proposer, propose_harder: Proposer
) -> tuple[int, np.ndarray]:
    """Reads that move to a nearer centre may show a further split.

    Returns:
        The number of splits, and a mask of the clusters that are crowded.
    """
    splits, unsettled = 0, np.ones(partition.centres.size, bool)
    for _ in range(_MOST_ROUNDS):
        new_splits = split(partition, unsettled, noise)
        if new_splits:  # the part that left one cluster may have more reads in another
            partition.drop_empty()
            _merge_until_settled(partition, noise, propose)
        splits, is_crowded = splits + new_splits, crowded(partition, noise, propose)
        unsettled = reassign(partition, is_crowded, noise, propose, propose_harder)
        if unsettled.mean() <= _SETTLED_SHARE:
            break
    return splits, is_crowded


def _by_first_appearance(labels: np.ndarray, clusters: int) -> np.ndarray:
    first_read = np.empty(clusters, np.int64)
    first_read[labels[::-1]] = np.arange(len(labels))[::-1]  # the last write stands
    return np.argsort(first_read)
