"""A first draft of each oligo, for clusters whose reads may lie on either strand."""

import numpy as np

from levbench.compiling import compiled
from levbench.reads.centres import revote
from levbench.reads.partition import Partition
from levbench.reads.pileup import canonical_order
from levbench.reads.spans import Spans, fetch
from levbench.sequences import offsets_of

_LONGEST_K = 11
_SPARE_BASES = 3  # beyond the k at which a read could hold every k-mer, so that few match by chance
_PASSES = 2  # the first reads are turned before there are others to compare them with


def drafted(reads: Spans, labels: np.ndarray) -> Partition:
    """The clusters, each on the strand of most of its reads, with a majority vote as its centre.

    The labels are in ascending order, and leave out no number.
    """
    reads, offsets = reads.take(canonical_order(reads, labels)), offsets_of(np.bincount(labels))
    turn, typical = _turned_and_typical(reads, offsets)
    reads = reads.turn(turn)
    partition = Partition(reads, np.ones(reads.size, np.int32), labels, reads.take(typical))
    revote(partition, np.arange(len(typical)))
    return partition


@compiled()
def _turned_and_typical(reads: Spans, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which reads to turn, and the read of each cluster whose k-mers the others share the most."""
    turn, typical = np.zeros(len(reads.starts), np.bool_), offsets[:-1].copy()
    sightings = np.zeros(4**_LONGEST_K, np.int32)
    for cluster in range(len(typical)):
        first, end = offsets[cluster], offsets[cluster + 1]
        k = min(int(np.log2(reads.lengths[first:end].max() + 1) / 2) + 1 + _SPARE_BASES, _LONGEST_K)
        most_shared = -1
        for done in range(_PASSES):
            for r in range(first, end):
                kmers = _kmers(fetch(reads, r, False), k)
                if done:
                    _tally(sightings, kmers[int(turn[r])], -1)
                forward, reverse = _shared(sightings, kmers[0]), _shared(sightings, kmers[1])
                turn[r] = reverse > forward
                _tally(sightings, kmers[int(turn[r])], 1)
                if done and max(forward, reverse) > most_shared:
                    typical[cluster], most_shared = r, max(forward, reverse)
        turned = 0
        for r in range(first, end):
            _tally(sightings, _kmers(fetch(reads, r, turn[r]), k)[0], -1)
            turned += turn[r]
        for r in range(first, end):
            turn[r] ^= 2 * turned > end - first
    return turn, typical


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
