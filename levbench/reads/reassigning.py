"""Moving each read to the nearest centre, since it may have joined before that one was known."""

import numpy as np

from levbench.compiling import compiled
from levbench.reads.alignment import edits_between, new_waves
from levbench.reads.centres import is_fragment, revote
from levbench.reads.distances import TOO_FAR, edits_in_overlap
from levbench.reads.kmers import NO_CANDIDATE
from levbench.reads.noise import Noise, is_noise, radius, radius_of_oligo
from levbench.reads.partition import Partition
from levbench.reads.proposing import Proposer, renumbered
from levbench.reads.spans import Spans, fetch

_CANDIDATES = 4


def reassign(
    partition: Partition,
    is_crowded: np.ndarray,
    noise: Noise,
    propose: Proposer,
    propose_harder: Proposer,
) -> np.ndarray:
    """Move the doubtful reads that have a nearer centre, and mark the clusters that changed.

    A read is doubtful if its cluster is crowded. It is more so if noise does not explain its
    edits, and then the proposer that looks harder is used.
    """
    [settled] = (partition.sizes > 1).nonzero()
    changed = np.zeros(partition.centres.size, bool)
    if len(settled) < 2:
        return changed
    centres, targets = partition.centres, partition.centres.take(settled)
    is_misfit = _are_misfits(partition.reads, partition.labels, centres, noise)

    for chosen, proposer in (is_crowded[partition.labels], propose), (is_misfit, propose_harder):
        if chosen.any():
            reads, labels = partition.reads.take(chosen), partition.labels[chosen]
            candidates = renumbered(proposer(reads, targets, _CANDIDATES), settled)
            nearest, turn = np.divmod(_nearest(reads, labels, centres, candidates), 2)
            changed[labels[nearest != labels]] = changed[nearest[nearest != labels]] = True
            partition.labels[chosen] = nearest
            partition.reads.turned[chosen] ^= turn == 1
    revote(partition, np.flatnonzero(changed))
    return changed


def crowded(partition: Partition, noise: Noise, propose: Proposer) -> np.ndarray:
    """Marks the clusters of several reads that have another such cluster close by."""
    is_crowded = partition.sizes > 1
    if is_crowded.any():
        centres = partition.centres.take(is_crowded)
        neighbours = propose(centres, centres, _CANDIDATES)
        is_crowded[is_crowded.nonzero()] = _have_close_neighbour(centres, neighbours, noise)
    return is_crowded


def release(partition: Partition, chosen: np.ndarray, noise: Noise) -> np.ndarray:
    """Make a cluster of each read that is far from its centre, among the clusters `chosen` marks.

    Returns:
        The numbers of the new clusters.
    """
    [tried] = chosen[partition.labels].nonzero()
    reads, labels = partition.reads.take(tried), partition.labels[tried]
    far = tried[_are_far(reads, labels, partition.centres, noise)]
    partition.labels[far] = alone = partition.centres.size + np.arange(len(far))
    partition.set_centres(alone, partition.reads.take(far).sequences())
    return alone


@compiled()
def _have_close_neighbour(centres: Spans, candidates: np.ndarray, noise: Noise) -> np.ndarray:
    has_one, waves = np.zeros(len(candidates), np.bool_), new_waves(centres.lengths.max())
    for cluster in range(len(candidates)):
        own = fetch(centres, cluster)
        reach = radius(noise, len(own)) + noise.ragged
        for candidate in candidates[cluster]:
            if candidate != NO_CANDIDATE and candidate // 2 != cluster and not has_one[cluster]:
                other = fetch(centres, candidate // 2, candidate & 1 == 1)
                has_one[cluster] = edits_in_overlap(own, other, reach, waves) != TOO_FAR
    return has_one


@compiled()
def _are_misfits(reads: Spans, labels: np.ndarray, centres: Spans, noise: Noise) -> np.ndarray:
    misfits, waves = np.empty(len(labels), np.bool_), new_waves(centres.lengths.max())
    for number, cluster in enumerate(labels):
        read, centre = fetch(reads, number), fetch(centres, cluster)
        limit = radius(noise, len(read))
        edits = edits_between(centre, read, limit, waves)
        misfits[number] = edits > limit or not is_noise(centre, read, edits, noise, waves)
    return misfits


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
def _are_far(reads: Spans, labels: np.ndarray, centres: Spans, noise: Noise) -> np.ndarray:
    are_far, waves = np.empty(len(labels), np.bool_), new_waves(centres.lengths.max())
    for number, cluster in enumerate(labels):
        read, centre = fetch(reads, number), fetch(centres, cluster)
        limit = radius_of_oligo(noise, len(read))
        are_far[number] = edits_between(centre, read, limit, waves) > limit
    return are_far
