"""Moving each read to the nearest centre, since it may have joined before that one was known."""

import numpy as np

from levbench.compiling import compiled
from levbench.reads.alignment import edits_between, new_waves
from levbench.reads.centres import is_fragment, revote
from levbench.reads.distances import TOO_FAR, edits_in_overlap
from levbench.reads.kmers import NO_CANDIDATE
from levbench.reads.noise import Noise, is_noise, radius
from levbench.reads.partition import Partition
from levbench.reads.proposing import Proposer, renumbered
from levbench.reads.spans import Spans, fetch

_CANDIDATES = 4


def reassign(partition: Partition, noise: Noise, propose: Proposer) -> np.ndarray:
    """Move the doubtful reads that have a nearer centre, and mark the clusters that changed.

    A read is doubtful if it is unusually far from its centre, or if another centre is close by.
    """
    [settled] = (partition.sizes > 1).nonzero()
    changed = np.zeros(partition.centres.size, bool)
    if len(settled) < 2:
        return changed
    centres, is_crowded = partition.centres, changed.copy()
    targets = centres.take(settled)
    neighbours = propose(targets, targets, _CANDIDATES)
    is_crowded[settled] = _have_close_neighbour(targets, neighbours, noise)
    is_doubtful = _are_doubtful(partition.reads, partition.labels, centres, is_crowded, noise)
    [doubtful] = is_doubtful.nonzero()

    reads, labels = partition.reads.take(doubtful), partition.labels[doubtful]
    nearest = _nearest(
        reads, labels, centres, renumbered(propose(reads, targets, _CANDIDATES), settled)
    )
    has_moved = nearest // 2 != labels
    changed[labels[has_moved]] = changed[nearest[has_moved] // 2] = True
    partition.labels[doubtful] = nearest // 2
    partition.reads.turned[doubtful] ^= nearest % 2 == 1
    revote(partition, np.flatnonzero(changed))
    return changed


def release(partition: Partition, edits: int) -> np.ndarray:
    """Make a cluster of each read that is over so many edits from its centre, and give those."""
    [far] = _are_beyond(partition.reads, partition.labels, partition.centres, edits).nonzero()
    partition.labels[far] = alone = partition.centres.size + np.arange(len(far))
    partition.set_centres(alone, partition.reads.take(far).sequences())
    return alone


@compiled()
def _have_close_neighbour(centres: Spans, candidates: np.ndarray, noise: Noise) -> np.ndarray:
    has_one, waves = np.zeros(len(candidates), np.bool_), new_waves(centres.lengths.max())
    for cluster in range(len(candidates)):
        own = fetch(centres, cluster)
        reach = radius(noise, len(own))
        for candidate in candidates[cluster]:
            if candidate != NO_CANDIDATE and candidate // 2 != cluster and not has_one[cluster]:
                other = fetch(centres, candidate // 2, candidate & 1 == 1)
                has_one[cluster] = edits_in_overlap(own, other, reach, waves) != TOO_FAR
    return has_one


@compiled()
def _are_doubtful(
    reads: Spans, labels: np.ndarray, centres: Spans, is_crowded: np.ndarray, noise: Noise
) -> np.ndarray:
    doubtful, waves = np.ones(len(labels), np.bool_), new_waves(centres.lengths.max())
    for number, cluster in enumerate(labels):
        if not is_crowded[cluster]:
            read, centre = fetch(reads, number), fetch(centres, cluster)
            limit = radius(noise, len(read))
            edits = edits_between(centre, read, limit, waves)
            doubtful[number] = edits > limit or not is_noise(centre, read, edits, noise, waves)
    return doubtful


@compiled()
def _nearest(
    reads: Spans, labels: np.ndarray, centres: Spans, candidates: np.ndarray
) -> np.ndarray:
    """Each read's nearest candidate. Its present cluster wins a tie."""
    nearest = 2 * labels
    waves = new_waves(centres.lengths.max())
    for number, cluster in enumerate(labels):
        read, centre = fetch(reads, number), fetch(centres, cluster)
        fewest = edits_in_overlap(centre, read, len(read), waves)
        for candidate in candidates[number]:
            if candidate != NO_CANDIDATE and candidate // 2 != cluster and fewest:
                other = fetch(centres, candidate // 2, candidate & 1 == 1)
                if not is_fragment(other, read):
                    edits = edits_in_overlap(other, read, min(fewest - 1, len(read)), waves)
                    if edits < fewest:
                        nearest[number], fewest = candidate, edits
    return nearest


@compiled()
def _are_beyond(reads: Spans, labels: np.ndarray, centres: Spans, edits: int) -> np.ndarray:
    are_beyond, waves = np.empty(len(labels), np.bool_), new_waves(centres.lengths.max())
    for number, cluster in enumerate(labels):
        read, centre = fetch(reads, number), fetch(centres, cluster)
        are_beyond[number] = edits_between(centre, read, edits, waves) > edits
    return are_beyond
