"""A first draft of each oligo, for clusters whose reads may lie on either strand."""

import numpy as np

from levbench.compiling import compiled
from levbench.reads.centres import revote
from levbench.reads.partition import Partition
from levbench.reads.pileup import canonical_order, leeway
from levbench.reads.spans import Spans, fetch
from levbench.sequences import offsets_of

_LONGEST_K = 11
_SPARE_BASES = 4  # beyond the k at which a read could hold every k-mer, so few match by chance
_PASSES = 2  # the first reads are turned before there are others to compare them with


def drafted(reads: Spans, labels: np.ndarray) -> Partition:
    """The clusters, each on the strand of most of its reads, with a majority vote as its centre.

    The labels are in ascending order, and leave out no number.
    """
    reads, offsets = reads.take(canonical_order(reads, labels)), offsets_of(np.bincount(labels))
    turn, support = _turns_and_support(reads, offsets)
    reads = reads.turn(turn)
    # A read that runs on into something else has the most k-mers, and must not be the draft.
    support[~_has_usual_length(reads.lengths, labels, offsets)] = -1
    typical = np.lexsort((support, labels))[offsets[1:] - 1]
    partition = Partition(reads, np.ones(reads.size, np.int32), labels, reads.take(typical))
    revote(partition, np.arange(len(typical)))
    return partition


def _has_usual_length(lengths: np.ndarray, labels: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Marks the reads whose length is usual in the pool, or common in their cluster."""
    keys, margins = labels.astype(np.int64) << 32 | lengths, leeway.py_func(lengths).astype(int)
    ordered = np.sort(keys)
    peers = ordered.searchsorted(keys + margins, "right") - ordered.searchsorted(keys - margins)
    is_common = 2 * peers > np.maximum.reduceat(peers, offsets[:-1])[labels]
    return is_common | (abs(lengths - np.median(lengths)) <= margins)


@compiled()
def _turns_and_support(reads: Spans, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which reads to turn, and how often each one's k-mers are seen in its cluster."""
    turn, support = np.zeros(len(reads.starts), np.bool_), np.zeros(len(reads.starts), np.int64)
    sightings = np.zeros(4**_LONGEST_K, np.int32)
    for cluster in range(len(offsets) - 1):
        first, end = offsets[cluster], offsets[cluster + 1]
        k = min(int(np.log2(reads.lengths[first:end].max()) / 2) + _SPARE_BASES, _LONGEST_K)
        kmers = [_kmers(fetch(reads, r, False), k) for r in range(first, end)]
        for done in range(_PASSES):
            for r in range(first, end):
                own = kmers[r - first]
                if done:
                    _tally(sightings, own[int(turn[r])], -1)
                forward, reverse = _shared(sightings, own[0]), _shared(sightings, own[1])
                turn[r], support[r] = reverse > forward, max(forward, reverse) + own.shape[1]
                _tally(sightings, own[int(turn[r])], 1)
        turned = 0
        for r in range(first, end):
            _tally(sightings, kmers[r - first][int(turn[r])], -1)
            turned += turn[r]
        for r in range(first, end):
            turn[r] ^= 2 * turned > end - first
    return turn, support


@compiled()
def _kmers(codes: np.ndarray, k: int) -> np.ndarray:
    """Two rows: the k-mers of a read, and those of its other strand."""
    kmers, forward, reverse = np.empty((2, max(len(codes) - k + 1, 0)), np.uint32), 0, 0
    for i in range(len(codes)):
        forward = (forward << 2 | codes[i] & 3) & (1 << 2 * k) - 1
        reverse = reverse >> 2 | (3 - (codes[i] & 3)) << 2 * (k - 1)
        if i >= k - 1:
            kmers[0, i - k + 1], kmers[1, i - k + 1] = forward, reverse
    return kmers


@compiled()
def _tally(sightings: np.ndarray, kmers: np.ndarray, step: int) -> None:
    for kmer in kmers:
        sightings[kmer] += step


@compiled()
def _shared(sightings: np.ndarray, kmers: np.ndarray) -> int:
    total = 0
    for kmer in kmers:
        total += sightings[kmer]
    return total
