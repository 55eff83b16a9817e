"""What is clustered: pools of reads with their truth, for tuning on and for scoring."""

from typing import NamedTuple

import numpy as np

from levbench.data.dataset import Clusters
from levbench.data.pools import NO_OLIGO, simulate_pool
from levbench.reads.strands import turned_to
from levbench.sequences import Sequences, offsets_of

TEST_SEED, VALIDATION_SEED = 0, 1  # two simulated pools share no oligo and no primer


class Pool(NamedTuple):
    """Reads to cluster.

    Attributes:
        reads: In random order.
        truth: The number of each read's true cluster, or `NO_OLIGO`.
        scored: The true clusters numbered below this are scored. The rest are only in the way.
        oligos: The oligo of each true cluster, if the data gives them.
    """

    reads: Sequences
    truth: np.ndarray
    scored: int
    oligos: Sequences | None = None


def pool_of(splits: list[Clusters], subset: int | None = None) -> Pool:
    """The reads of up to `subset` clusters of each split. The first split is the one to score."""
    splits = [split.take(np.arange(len(split))[:subset]) for split in splits]
    sizes = np.concatenate([split.sizes for split in splits])
    members = Sequences.concatenate([split.sequences for split in splits])
    firsts, has_references = offsets_of(sizes)[:-1], splits[0].has_references
    is_read = np.ones(len(members), bool)
    is_read[firsts] = not has_references
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(is_read))
    truth = np.repeat(np.arange(len(sizes)), sizes)[chosen]
    return Pool(members[chosen], truth, len(splits[0]), members[firsts] if has_references else None)


def hard_pool(kind: str, size: int, seed: int) -> Pool:
    """A simulated pool of raw reads, in which every oligo is scored."""
    reads, truth, oligos = simulate_pool(kind, size, seed)
    return Pool(reads, truth, len(oligos), oligos)


def true_clusters(pool: Pool) -> Clusters:
    """Each oligo of a pool that has them, followed by its reads, which are turned to its strand."""
    assert pool.oligos
    clusters = [[oligo] for oligo in pool.oligos]
    for read, number in zip(pool.reads, pool.truth.tolist(), strict=True):
        if number != NO_OLIGO:
            clusters[number].append(turned_to(clusters[number][0], read))
    members = Sequences.of(member for cluster in clusters for member in cluster)
    return Clusters(members, offsets_of(list(map(len, clusters))), has_references=True)
